"""The rules that need no expected file. Each is a function from evidence to findings."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from lineproof.model.findings import CheckResult, Finding
from lineproof.rules import audit, datasets, dates, family, ledger, lifecycle, links
from lineproof.rules.evidence import Evidence
from lineproof.rules.upstream import known_bug


class RuleSet(NamedTuple):
    """Rules that count as one check of each scenario. A finding's ``scenario`` or ``run_id`` says which."""

    name: str
    check: Callable[[Evidence], Iterable[Finding]]
    #: Whether the capture has what these rules are about.
    applies: Callable[[Evidence], object] = lambda evidence: True


def _family(evidence: Evidence) -> Iterator[Finding]:
    return (known_bug(finding, evidence, "root-not-from-dag-run") for finding in family.check(evidence))


RULE_SETS = (
    RuleSet("lifecycle", lifecycle.check),
    RuleSet("family", _family),
    RuleSet("links", links.check),
    RuleSet("dates", dates.check),
    RuleSet("datasets", datasets.check),
    RuleSet("ledger", ledger.check, lambda evidence: evidence.ledger),
    RuleSet("audit", audit.check, audit.applies),
)


def check_runs(evidence: Evidence) -> Iterator[CheckResult]:
    """Everything that shows only across events."""
    for rules in RULE_SETS:
        if rules.applies(evidence):
            yield CheckResult(rules.name, findings=tuple(rules.check(evidence)))
