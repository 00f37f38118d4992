"""Verify captures against the specification, Airflow's ledger and expected files."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from lineproof.captures import Capture
from lineproof.model.findings import OTHER_JOBS, Finding, Verdict
from lineproof.verify.account import Account
from lineproof.verify.conclusion import all_skipped, conclude, not_run, nothing_checked
from lineproof.verify.options import Options, options_from
from lineproof.verify.pipeline import verify_capture
from lineproof.verify.scenario import checks_of

if TYPE_CHECKING:
    from lineproof.expected import ExpectedFile, SharedFile

__all__ = ["Options", "conclude", "options_from", "unused_waivers", "verify", "verify_all"]

_DEFAULTS = Options()


def verify(capture: Capture, expected: Sequence[ExpectedFile] = (), options: Options = _DEFAULTS) -> Verdict:
    """Verify one capture. If ``options.partial``, call `conclude` once all parts are in."""
    verdict, idle = verify_capture(capture, lambda: expected, options)
    verdict += _without_events(idle, options)
    if options.partial:
        return verdict
    shared = expected[0].shared if expected else None
    all_files = options.expected_folder is not None
    verdict += conclude(verdict, options, whole=True, shared=shared, captures=[capture], all_files=all_files)
    return verdict + all_skipped(verdict, options)


def verify_all(captures: Sequence[Capture], expected: Path | None, options: Options = _DEFAULTS) -> Verdict:
    """Verify each capture on its own, by the files at ``expected`` that fit its versions."""
    verdicts = []
    unused: dict[str, ExpectedFile] = {}
    used: dict[str, bool] = {}
    for capture in captures:
        files: list[ExpectedFile] = []

        def load(capture: Capture = capture, files: list[ExpectedFile] = files) -> list[ExpectedFile]:
            if expected is not None:
                from lineproof.expected import load

                files += load(expected, airflow=capture.airflow, provider=capture.provider)
            return files

        verdict, idle = verify_capture(capture, load, options)
        verdicts.append(verdict)
        idle_ids = set(map(id, idle))
        for file in files:
            if id(file) not in idle_ids:
                used[file.name] = used.get(file.name) or not file.skip
            elif file.name not in unused or unused[file.name].skip:
                unused[file.name] = file
    idle = [file for name, file in unused.items() if name not in used]
    total = Verdict.total([*verdicts, _without_events(idle, options)])
    shared = _shared(expected, captures) if expected and captures else None
    all_files = bool(shared and shared.is_in(expected))
    total += conclude(
        total, options, whole=not options.partial, shared=shared, captures=captures, all_files=all_files
    )
    declared = any(finding.rule == "no-expected-file" for finding in total.waived)
    operators = any(one.operator_checks for c in captures if c.ledger for one in c.ledger.scenarios)
    if expected and total.ok and not (any(used.values()) or operators or declared):
        skipped = [one for one in total.scenarios if one.name != OTHER_JOBS]
        found = all_skipped(replace(total, scenarios=tuple(skipped)), options)
        why = "applies to these events" if unused else "was found"
        total += (
            found if found.findings else nothing_checked(f"no expected file at {expected} {why}", options)
        )
    return total


def unused_waivers(total: Verdict, options: Options, *, whole: bool = True) -> Verdict:
    return conclude(total, options, whole=whole)


def _shared(expected: Path, captures: Sequence[Capture]) -> SharedFile:
    from lineproof.expected import load_shared

    capture = next((one for one in captures if one.airflow), captures[0])
    return load_shared(expected, airflow=capture.airflow, provider=capture.provider)


def _without_events(files: Sequence[ExpectedFile], options: Options) -> Verdict:
    """The outcomes of the files whose scenarios are in no capture."""
    if options.partial and files:
        account = Account(strict=options.strict)
        names = ", ".join(file.path.name for file in files[:3])
        names += f" and {len(files) - 3:,} more" * (len(files) > 3)
        reason = f"Not checked, for want of events: {names}."
        account.skip((check for file in files for check in checks_of(file)), reason)
        return account.verdict() + Verdict(notes=(reason,))
    verdicts = []
    for file in files:
        if file.skip:
            names_ = [scenario.name for scenario in file.scenarios] or [file.name]
            verdicts += [not_run(name, [file], options, file.skip) for name in names_]
            continue
        finding = Finding(
            "unused-expected-file",
            f"this {'scenario' if file.scenario else 'DAG'} has an expected file, but no events",
            job=file.dag,
            location=file.location,
            hint="If the DAG is gone, delete the file. If only some DAGs were run, pass --partial.",
        )
        verdicts.append(not_run(file.name, [file], options, finding))
    return Verdict.total(verdicts)
