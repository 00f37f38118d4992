"""The checks that need the lineage of all scenarios together."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from lineproof.lineage import Graph, check, check_of, split_identities
from lineproof.model.assertions import Assertion
from lineproof.model.findings import Verdict
from lineproof.verify.account import Account

_PARTIAL = "only some scenarios were verified, and a lineage assertion needs all of them"


def check_lineage(account: Account, total: Verdict, assertions: Sequence[Assertion], *, whole: bool) -> None:
    """Add their outcomes to the account. ``whole`` says that every scenario is in ``total``."""
    graph = Graph()
    for part in total.graphs:
        graph.merge(part)
    if graph.datasets:
        account.check("dataset identities", split_identities(graph))
    if assertions and (not whole or any(one.status == "not-run" for one in total.scenarios)):
        account.skip(map(check_of, assertions), _PARTIAL, assertions[0].location)
        return
    skipped = [one.name for one in total.scenarios if one.status == "skipped"]
    names = ", ".join(skipped[:3]) + f" and {len(skipped) - 3:,} more" * (len(skipped) > 3)
    advice = f"If it needs a scenario that was skipped ({names}), give it a `when`." if skipped else None
    for result in check(graph, assertions):
        findings = [
            replace(f, hint=" ".join(filter(None, (f.hint, advice))) or None) for f in result.findings
        ]
        account.check(result.name, findings, result.location)
