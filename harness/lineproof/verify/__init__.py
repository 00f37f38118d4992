"""Verifying captures: against the specification, Airflow's ledger and expected files."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from lineproof.captures import Capture
from lineproof.model.findings import Finding, Location, ScenarioVerdict, Verdict
from lineproof.rules import waivers
from lineproof.verify.options import Options, options_from
from lineproof.verify.pipeline import judge

if TYPE_CHECKING:
    from lineproof.expected import ExpectedFile

__all__ = ["Options", "options_from", "unused_waivers", "verify", "verify_all"]

_DEFAULTS = Options()


def verify(capture: Capture, expected: Sequence[ExpectedFile] = (), options: Options = _DEFAULTS) -> Verdict:
    """Judge one capture. If ``options.partial``, call `unused_waivers` once all parts are in."""
    verdict, idle = judge(capture, lambda: expected, options)
    return _concluded(verdict, idle, [capture], options)


def verify_all(captures: Sequence[Capture], expected: Path | None, options: Options = _DEFAULTS) -> Verdict:
    """Judge each capture on its own, by the files at ``expected`` that fit its versions."""
    total = Verdict()
    idle: list[ExpectedFile] | None = None
    for capture in captures:
        verdict, unanswered = judge(capture, partial(_load, expected, capture), options)
        total += verdict
        dags = {file.dag for file in unanswered}
        idle = unanswered if idle is None else [file for file in idle if file.dag in dags]
    if options.partial:
        total += unused_waivers(total, options, whole=False)
    return _concluded(total, idle or [], captures, options)


def unused_waivers(total: Verdict, options: Options, *, whole: bool = True) -> Verdict:
    """Findings for the waivers that no part needed. The project's own count only if the whole suite ran."""
    due = [waiver for waiver in options.waivers if whole or waiver.location is None]
    return Verdict(tuple(waivers.unused(due, total.waived)))


def _load(path: Path | None, capture: Capture) -> Sequence[ExpectedFile]:
    if path is None:
        return ()
    from lineproof.expected import load

    return load(path, airflow=capture.airflow, provider=capture.provider)


def _concluded(
    verdict: Verdict, idle: Sequence[ExpectedFile], captures: Iterable[Capture], options: Options
) -> Verdict:
    if options.partial:
        names = ", ".join(file.path.name for file in idle[:3]) + f" and {len(idle) - 3:,} more" * (
            len(idle) > 3
        )
        return verdict + Verdict(notes=(f"Not checked, for want of events: {names}.",) if idle else ())
    for file in idle:
        verdict += _without_events(file)
    jobs = {trace.job.name for c in captures for trace in c.index().by_id.values()} if options.waivers else ()
    for waiver in options.waivers:
        # A project's waiver for a job that these events lack may serve its other captures.
        certain = waiver.location is None or options.expected_folder or any(map(waiver.names, jobs))
        unused = waivers.unused([waiver], verdict.waived)
        verdict += Verdict(tuple(f if certain else replace(f, severity="warning") for f in unused))
    return verdict


def _without_events(file: ExpectedFile) -> Verdict:
    name = file.dag or file.path.stem
    if file.skip:
        names = [scenario.name for scenario in file.scenarios] or [name]
        return Verdict(scenarios=tuple(ScenarioVerdict(one, "skipped", file.skip) for one in names))
    finding = Finding(
        "unused-expected-file",
        "this DAG has an expected file, but no events",
        scenario=name,
        job=name,
        location=Location(str(file.path), 1),
        hint="If the DAG is gone, delete the file. If only some DAGs were run, pass --partial.",
    )
    return Verdict((finding,), (ScenarioVerdict(name, "failed"),))
