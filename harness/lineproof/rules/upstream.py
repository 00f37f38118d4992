"""Label the findings that a known upstream bug causes. The bugs are listed in `lineproof.model.upstream`."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace

from lineproof.captures.summary import RunSummary
from lineproof.model.findings import Finding
from lineproof.model.ledger import ScenarioRecord
from lineproof.model.upstream import BUGS
from lineproof.rules.evidence import Evidence

_PLAIN_FACET = re.compile(
    r"facets\.((my_)?custom_\w*facet|(only|sc|sf|cf|at)-(start|complete)-[a-z-]+)\._(producer|schemaURL)$"
)
_BACKOFF = "run.facets.airflow.task.retry_exponential_backoff"
_MAP_INDEX = "run.facets.airflow.taskInstance.map_index"

# The mistakes in the provider's system tests: the bug, its DAGs (``openlineage_NAME_dag``), and its sign.
_IN_THE_SUITE: tuple[tuple[str, str, Callable[[Finding, RunSummary | None], object]], ...] = (
    (
        "suite-backoff",
        "base_complex base_simple custom_operator_failure manual_lineage taskflow_simple",
        lambda f, _: (f.path, f.expected, f.actual) == (_BACKOFF, "false", "0"),
    ),
    (
        "suite-plain-facets",
        "all_facets custom_operator_failure custom_operator_ol_methods manual_lineage",
        lambda f, _: _PLAIN_FACET.search(f.path or "") and f.actual in (None, "absent"),
    ),
    # The text is the provider's log record, which the finding quotes.
    ("suite-locked-warning", "policy_conf_locked", lambda f, _: "locked by conf rule" in f.message),
    ("suite-sample-error", "all_facets", lambda f, _: f.job == "openlineage_all_facets_dag.all_facets_task"),
    (
        "suite-repeated-output",
        "manual_lineage",
        lambda f, _: f.path == "outputs[1]" and (f.job or "").endswith(".query_maximal.manual_query.1"),
    ),
    (
        "suite-group-prefix",
        "base_complex",
        lambda f, _: (f.expected, f.actual) == ('"section_1.section_1.task_5"', '"section_1.task_5"'),
    ),
    (
        "suite-one-template",
        "mapped_simple",
        lambda f, run: (
            (f.path, f.expected, f.actual) == (_MAP_INDEX, "1", "0") and run and run.position.map_index == 0
        ),
    ),
)


def known_bug(finding: Finding, evidence: Evidence, *names: str | None) -> Finding:
    """The finding, labelled with the first of these bugs that the capture's versions have."""
    for bug in (BUGS[name] for name in names if name):
        if bug.rule != finding.rule or not bug.affects(evidence.versions):
            continue
        if bug.tolerated:
            return replace(finding, severity="warning", hint=f"A known bug: {bug}")
        return replace(finding, hint=f"These versions have a known bug: {bug}")
    return finding


def suite_mistake(finding: Finding, scenario: ScenarioRecord | None, evidence: Evidence) -> Finding:
    """A mistake counts only in the DAGs known to have it, while their own test operator checks them."""
    if not (scenario and scenario.operator_checks):
        return finding
    run = evidence.index.by_id.get(finding.run_id or "")
    names = (
        name
        for name, dags, fits in _IN_THE_SUITE
        if any(scenario.dag_id == f"openlineage_{dag}_dag" for dag in dags.split()) and fits(finding, run)
    )
    return known_bug(finding, evidence, *names)
