"""Mistakes in the provider's own system tests, which its checker lets pass and lineproof's would not.

Each is recognised only in the DAGs that are known to have it, and only while such a DAG is checked by its
own ``OpenLineageTestOperator``. It then becomes one warning, so that the suite runs as it is.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from lineproof.model.findings import Finding
from lineproof.model.ledger import ScenarioRecord

_HAND_MADE_FACET = re.compile(
    r"facets\.((my_)?custom_\w*facet|(only|sc|sf|cf|at)-(start|complete)-[a-z-]+)\._(producer|schemaURL)$"
)


@dataclass(frozen=True, slots=True)
class _Mistake:
    rule: str
    #: Their ids, between ``openlineage_`` and ``_dag``.
    dags: tuple[str, ...]
    fits: Callable[[Finding], object]
    fix: str


_MISTAKES = (
    _Mistake(
        "field-mismatch",
        ("base_complex", "base_simple", "custom_operator_failure", "manual_lineage", "taskflow_simple"),
        lambda f: (
            (f.path, f.expected, f.actual)
            == ("run.facets.airflow.task.retry_exponential_backoff", "false", "0")
        ),
        "the file expects false, and this Airflow has made the setting a number. Expect 0.",
    ),
    _Mistake(
        "invalid-event",
        ("all_facets", "custom_operator_failure", "custom_operator_ol_methods", "manual_lineage"),
        lambda f: _HAND_MADE_FACET.search(f.path or "") and f.message.endswith("is missing"),
        "the DAG makes facets from plain dicts. Give each a _producer and a _schemaURL.",
    ),
    _Mistake(
        "provider-warning",
        ("policy_conf_locked",),
        lambda f: "locked by conf rule" in f.message,
        "the DAG is meant to cause this, which a flat file cannot say. Convert it, and add `logs`.",
    ),
    # These two are in release 2.6.1.
    _Mistake(
        "field-mismatch",
        ("base_complex",),
        lambda f: (f.expected, f.actual) == ('"section_1.section_1.task_5"', '"section_1.task_5"'),
        "the file expects the group's prefix twice, a bug that Airflow 3.0.6 no longer has. Expect it once.",
    ),
    _Mistake(
        "field-mismatch",
        ("mapped_simple",),
        lambda f: (
            (f.path, f.expected, f.actual) == ("run.facets.airflow.taskInstance.map_index", "1", "0")
            and ", map index 0," in (f.run or "")
        ),
        "one template stands for two events, and fits only the last. Write one for each.",
    ),
)


def soften(scenario: ScenarioRecord | None, findings: Iterable[Finding]) -> list[Finding]:
    """The findings, with all that one known mistake causes folded into a warning."""
    dag = scenario.dag_id if scenario and scenario.operator_checks else None
    known = [
        mistake for mistake in _MISTAKES if any(dag == f"openlineage_{name}_dag" for name in mistake.dags)
    ]
    standing = []
    first: dict[_Mistake, Finding] = {}
    times: Counter[_Mistake] = Counter()
    for finding in findings:
        if mistake := next((m for m in known if m.rule == finding.rule and m.fits(finding)), None):
            first.setdefault(mistake, finding)
            times[mistake] += 1
        else:
            standing.append(finding)
    for mistake, finding in first.items():
        more = f" (and {times[mistake] - 1} more like it)" if times[mistake] > 1 else ""
        hint = f"A known mistake in the provider's suite: {mistake.fix}"
        standing.append(replace(finding, severity="warning", message=finding.message + more, hint=hint))
    return standing
