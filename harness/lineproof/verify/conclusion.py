"""The checks of a whole run, which can be made only once every scenario has its verdict."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from lineproof.captures import Capture
from lineproof.model.findings import OTHER_JOBS, Finding, ScenarioVerdict, Verdict
from lineproof.rules import waivers
from lineproof.verify.account import Account
from lineproof.verify.lineage import check_lineage
from lineproof.verify.options import Options
from lineproof.verify.scenario import checks_of

if TYPE_CHECKING:
    from lineproof.expected import ExpectedFile, SharedFile


def conclude(
    total: Verdict,
    options: Options,
    *,
    whole: bool,
    shared: SharedFile | None = None,
    captures: Sequence[Capture] = (),
    all_files: bool = True,
) -> Verdict:
    """The verdict on the project's own checks. ``whole`` says that every scenario is in ``total``.

    ``captures`` are given for saved events, which may be of some DAGs only. Without ``all_files``, the
    expected files may be only some of the project's.
    """
    account = Account(None, options.waivers, strict=options.strict)
    check_lineage(account, total, shared.lineage if shared else (), whole=whole and all_files)
    if shared and whole and all_files and total.ok:
        from lineproof.matching import unused_blocks

        account.add(unused_blocks(shared.blocks, total.applied))
    # A project's waiver may be for a scenario that did not run.
    due = [waiver for waiver in options.waivers if whole or waiver.location is None]
    results = waivers.check_used(due, [*total.waived, *account.waived])
    for waiver, result in zip(due, results, strict=True):
        uncertain = result.findings and waiver.location and not options.expected_folder and captures
        if uncertain and not any(
            waiver.names(r.job.name) for c in captures for r in c.index().by_id.values()
        ):
            account.check(result.name, [replace(f, severity="warning") for f in result.findings])
        else:
            account.add([result])
    return account.verdict()


def not_run(name: str, files: Iterable[ExpectedFile], options: Options, cause: Finding | str) -> Verdict:
    """The verdict of a scenario that has no events: ``cause`` is its fault, or the reason to skip it."""
    account = Account(name, options.waivers, strict=options.strict)
    own = list(files)
    checks = [check for file in own for check in checks_of(file)]
    if isinstance(cause, str):
        account.skip(checks, cause, own[0].location if own else None)
        return account.verdict(ScenarioVerdict(name, "skipped", cause))
    account.check("scenario", [cause], cause.location)
    account.not_evaluated(checks, cause.message)
    return account.verdict(ScenarioVerdict(name, "skipped", cause.message))


def left_out(name: str, files: Iterable[ExpectedFile], reason: str) -> Verdict:
    """The verdict of a scenario that the user's selection leaves out, which fails no run."""
    account = Account(name)
    account.not_evaluated((check for file in files for check in checks_of(file)), reason)
    return account.verdict(ScenarioVerdict(name, "not-run", reason))


def nothing_checked(message: str, options: Options) -> Verdict:
    account = Account(strict=options.strict)
    account.check("anything checked", [Finding("nothing-checked", message)])
    return account.verdict()


def all_skipped(total: Verdict, options: Options) -> Verdict:
    """An error if there are scenarios, and each was skipped."""
    scenarios = [one for one in total.scenarios if one.name != OTHER_JOBS]
    if not scenarios or not total.ok or any(one.status != "skipped" for one in scenarios):
        return Verdict()
    first = scenarios[0]
    message = f"every scenario was skipped, so nothing was checked. {first.name}: {first.reason}"
    return nothing_checked(message, options)
