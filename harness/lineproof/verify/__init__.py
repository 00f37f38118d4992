"""Verify captures against the specification, Airflow's ledger and expected files."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from lineproof.captures import Capture, separate
from lineproof.model.findings import Finding, Verdict
from lineproof.verify.account import Account
from lineproof.verify.conclusion import all_skipped, conclude, not_run, nothing_checked
from lineproof.verify.options import Options, options_from
from lineproof.verify.pipeline import verify_capture
from lineproof.verify.scenario import checks_of

if TYPE_CHECKING:
    from lineproof.expected import ExpectedFile, SharedFile

__all__ = ["Options", "conclude", "options_from", "verify", "verify_all"]

_DEFAULTS = Options()


def verify(capture: Capture, expected: Sequence[ExpectedFile] = (), options: Options = _DEFAULTS) -> Verdict:
    """Verify one capture. If ``options.partial``, call `conclude` once all parts are in."""
    parts = separate(capture)
    verdict, _ = _verify_each(parts, lambda _: expected, options)
    if options.partial:
        return verdict
    shared = expected[0].shared if expected else None
    all_files = options.expected_folder is not None
    verdict += conclude(verdict, options, whole=True, shared=shared, captures=parts, all_files=all_files)
    return verdict + all_skipped(verdict, options)


def verify_all(captures: Sequence[Capture], expected: Path | None, options: Options = _DEFAULTS) -> Verdict:
    """Verify each capture on its own, by the files at ``expected`` that fit its versions."""
    parts = separate(*captures)
    total, applied = _verify_each(parts, partial(_load, expected), options)
    if not options.partial:
        total += _missing_twins(applied, total, options)
    shared = _shared(expected, parts) if expected and parts else None
    all_files = bool(shared and shared.is_in(expected))
    total += conclude(
        total, options, whole=not options.partial, shared=shared, captures=parts, all_files=all_files
    )
    declared = any(finding.rule == "no-expected-file" for finding in total.waived)
    if expected and total.ok and not (applied or declared):
        skipped = all_skipped(total, options)
        none = f"no expected file at {expected} applies to these events"
        total += skipped if skipped.findings else nothing_checked(none, options)
    return total


def _verify_each(
    captures: Sequence[Capture], load: Callable[[Capture], Sequence[ExpectedFile]], options: Options
) -> tuple[Verdict, list[ExpectedFile]]:
    """The verdict on the captures and on the files that fit none, and the files that were applied."""
    results = [verify_capture(capture, load, options) for capture in captures]
    used = {file.name for result in results for file in result.used}
    # Of a scenario's files for several versions, one that is not skipped stands for all.
    idle = sorted((file for result in results for file in result.idle), key=lambda file: not file.skip)
    unused = {file.name: file for file in idle if file.name not in used}
    missing = _without_events(sorted(unused.values(), key=lambda file: file.path), options)
    applied = [file for result in results for file in result.used if not file.skip]
    return Verdict.total([*(result.verdict for result in results), missing]), applied


def _load(expected: Path | None, capture: Capture) -> Sequence[ExpectedFile]:
    if expected is None:
        return ()
    from lineproof.expected import load

    return load(expected, airflow=capture.airflow, provider=capture.provider)


def _shared(expected: Path, captures: Sequence[Capture]) -> SharedFile:
    from lineproof.expected import load_shared

    capture = next((one for one in captures if one.airflow), captures[0])
    return load_shared(expected, airflow=capture.airflow, provider=capture.provider)


def _without_events(files: Sequence[ExpectedFile], options: Options) -> Verdict:
    """The outcomes of the files whose scenarios are in no capture."""
    if options.partial and files:
        names = ", ".join(file.path.name for file in files[:3])
        more = f" and {len(files) - 3:,} more" * (len(files) > 3)
        reason = f"Not checked, for want of events: {names}{more}."
        account = Account(strict=options.strict)
        account.skip((check for file in files for check in checks_of(file)), reason)
        return account.verdict() + Verdict(notes=(reason,))
    return Verdict.total(
        not_run(name, [file], options, file.skip or _no_events(file))
        for file in files
        for name in ([scenario.name for scenario in file.scenarios] if file.skip else []) or [file.name]
    )


def _missing_twins(files: Sequence[ExpectedFile], total: Verdict, options: Options) -> Verdict:
    """``loop_facts: both`` stands for two scenarios, of which the captures may hold only one."""
    present = {scenario.name for scenario in total.scenarios}
    missing = {
        one.name: file for file in files if file.twin for one in file.scenarios if one.name not in present
    }
    reason = "the captures hold only the other scenario of `loop_facts: both`"
    return Verdict.total(not_run(name, [file], options, reason) for name, file in missing.items())


def _no_events(file: ExpectedFile) -> Finding:
    return Finding(
        "unused-expected-file",
        f"this {'scenario' if file.scenario else 'DAG'} has an expected file, but no events",
        job=file.dag,
        location=file.location,
        hint="If the DAG is gone, delete the file. If only some DAGs were run, pass --partial.",
    )
