"""One capture's verdict: the rules, then the expected files, then the waivers."""

from __future__ import annotations

import shlex
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

from lineproof.captures import Capture
from lineproof.captures.index import RunIndex
from lineproof.captures.secrets import Secrets
from lineproof.model.findings import Finding, Location, ScenarioVerdict, Verdict
from lineproof.model.versions import release
from lineproof.rules import check_runs, provider_suite, scenarios, waivers
from lineproof.rules.events import EventRules
from lineproof.rules.evidence import Evidence
from lineproof.rules.lifecycle import executions_of
from lineproof.rules.waivers import WaiverRule
from lineproof.verify.options import Options, checked
from lineproof.verify.parts import ScenarioPart, divide

if TYPE_CHECKING:
    from lineproof.expected import ExpectedFile

_EMPTY_HINT = "Check that the producer's OpenLineage transport is configured, and that it is not disabled."
_TEXT_FIELDS = (
    "message",
    "job",
    "run_id",
    "run",
    "event_type",
    "path",
    "expected",
    "actual",
    "hint",
    "detail",
)


def judge(
    capture: Capture, load_expected: Callable[[], Sequence[ExpectedFile]], options: Options
) -> tuple[Verdict, list[ExpectedFile]]:
    """The verdict, and the files that nothing in the capture answers to.

    The files are loaded late, because which of them apply depends on the versions that the events name.
    """
    secrets = Secrets(capture.ledger.secrets if capture.ledger else ())
    event_rules = EventRules(options.schemas, secrets, options.max_event_bytes)
    traces = capture.index(event_rules)
    expected = load_expected()
    parts = divide(traces, capture.ledger, expected)
    applied = {id(file) for part in parts for file in (*part.files, *part.replaced)}
    # One more pass fetches the events of every part that has a file.
    capture.load([trace for part in parts if part.live_files for trace in part.traces])

    evidence = _evidence(capture, traces, parts)
    by_part = _assigned([*check_runs(evidence), *event_rules.findings()], parts)
    standing, waived = waivers.apply(by_part[None], options.waivers)
    if not traces.events and not _silent_on_purpose(parts):
        empty = Finding("no-events", f"{capture.name} holds no events", hint=_EMPTY_HINT)
        (by_part[id(parts[0])] if parts else standing).append(empty)
    verdicts = []
    for part in parts:
        found = [*_scenario_findings(part), *by_part[id(part)], *_file_findings(part, capture, options)]
        found = [f if f.scenario else replace(f, scenario=part.name) for f in found]
        own = list(_file_waivers(part))
        kept, set_aside = waivers.apply(found, [*own, *options.waivers])
        kept = provider_suite.soften(part.record, kept)
        if not (part.record and part.record.aborted):
            kept += waivers.unused(own, set_aside, part.name)
        standing += kept
        waived += set_aside
        verdicts.append(_scenario_verdict(part, kept, traces))
    verdict = Verdict(
        findings=_masked(standing, secrets),
        scenarios=tuple(verdicts),
        events=traces.events,
        runs=len(traces.by_id),
        notes=tuple(_notes(evidence, parts, standing, options)),
        waived=_masked(waived, secrets),
    )
    return verdict, [file for file in expected if id(file) not in applied]


def _evidence(capture: Capture, traces: RunIndex, parts: Sequence[ScenarioPart]) -> Evidence:
    return Evidence(
        traces,
        capture.ledger,
        release(capture.airflow),
        release(capture.provider),
        frozenset(job for part in parts for file in part.live_files for job in file.deferred_jobs),
        frozenset(part.name for part in parts if part.record and part.record.aborted),
    )


def _assigned(findings: Iterable[Finding], parts: Sequence[ScenarioPart]) -> dict[int | None, list[Finding]]:
    """The rules' findings by the id of their part, so that a file's waivers reach its own scenario only."""
    by_name = {part.name: id(part) for part in parts if part.record}
    by_run = {trace.run_id: id(part) for part in parts if not part.record for trace in part.traces}
    by_run |= {t.run_id: id(part) for part in parts if part.dag for t in part.traces if t.job.dag == part.dag}
    fallback = next(
        (id(part) for part in parts if part.dag is None or (part.record and len(parts) == 1)), None
    )
    assigned: dict[int | None, list[Finding]] = defaultdict(list)
    for finding in findings:
        owner = by_name.get(finding.scenario or "") or by_run.get(finding.run_id or "") or fallback
        assigned[owner].append(finding)
    return assigned


def _silent_on_purpose(parts: Sequence[ScenarioPart]) -> bool:
    """No events is right only where a file expects the scenario, its tasks ran, and all were silenced."""
    return bool(parts) and all(
        part.live_files
        and part.ledger
        and all(run.silenced for run in part.ledger.dag_runs)
        and {bool(e.silenced) for e in part.ledger.executions if e.executed} == {True}
        for part in parts
    )


def _scenario_findings(part: ScenarioPart) -> Iterator[Finding]:
    if not (part.record and part.ledger) or part.skip:
        return
    own = next((file for file in part.files if file.dag == part.dag), None)
    state, location = (own.state, Location(str(own.path), 1)) if own else ("success", None)
    yield from scenarios.ended_as_expected(part.record, part.ledger, state, location)
    yield from scenarios.refused_events(part.record)
    logs = part.ledger.logs or ()
    unexpected = (record for record in logs if not any(file.expects(record) for file in part.live_files))
    yield from scenarios.provider_warnings(part.record, unexpected)


def _file_findings(part: ScenarioPart, capture: Capture, options: Options) -> Iterator[Finding]:
    if options.expected_folder and not part.files:
        source = "PATH_OF_THE_DAG" if part.record else shlex.quote(capture.name.replace("<stdin>", "-"))
        folder = shlex.quote(str(options.expected_folder))
        yield Finding(
            "no-expected-file",
            f"this DAG has no expected file in {options.expected_folder}",
            job=part.dag,
            hint=f"Write one with: lineproof record {source} --expected {folder}",
        )
    # After a hang, every run that did not happen would be reported as missing.
    if part.live_files and not (part.record and part.record.aborted):
        from lineproof.matching import match

        runs = capture.load_apart(part.traces)
        for file in part.live_files:
            yield from match(file, runs, part.ledger, part.name if part.record else None)


def _file_waivers(part: ScenarioPart) -> Iterator[WaiverRule]:
    for file in part.live_files:
        for waiver in file.waivers:
            yield checked(WaiverRule(waiver.rule, waiver.job, waiver.reason, waiver.location))
        for bug in file.known_bugs:
            reason = f"{bug.reason} ({bug.versions})"
            yield checked(
                WaiverRule(bug.rule, bug.job or "*", reason, bug.location, bug.path, known_bug=True)
            )


def _scenario_verdict(part: ScenarioPart, findings: Sequence[Finding], traces: RunIndex) -> ScenarioVerdict:
    failed = any(finding.severity == "error" for finding in findings)
    status: Literal["passed", "failed", "skipped"] = (
        "failed" if failed else "skipped" if part.skip else "passed"
    )
    reason = part.skip if status == "skipped" else None
    told = any(trace.run_id in traces.enriched for trace in part.traces)
    enriched = told or bool(part.record and part.record.enriched)
    return ScenarioVerdict(part.name, status, reason, len(part.traces), enriched)


def _masked(findings: Iterable[Finding], secrets: Secrets) -> tuple[Finding, ...]:
    def masked(finding: Finding) -> Finding:
        texts = {name: text for name in _TEXT_FIELDS if (text := getattr(finding, name))}
        together = "\n".join(texts.values())
        if secrets.mask(together) == together:
            return finding
        return replace(finding, **{name: secrets.mask(text) for name, text in texts.items()})  # type: ignore[arg-type]

    return tuple(map(masked, findings))


def _notes(
    evidence: Evidence, parts: Sequence[ScenarioPart], findings: Sequence[Finding], options: Options
) -> Iterator[str]:
    if any(finding.rule == "runid-reused" for finding in findings):
        shares = [len(executions_of(trace)) for trace in evidence.runs if trace.job.kind == "task"]
        if sum(shares) > len(shares):
            yield f"{sum(shares):,} executions share {len(shares):,} runId{'s' * (len(shares) > 1)}."
    if not options.expected_folder and not any(part.files for part in parts):
        judges = "the OpenLineage specification" + (" and Airflow's ledger" if evidence.ledger else "")
        yield f"No expected file applies, so events were judged by {judges} alone."
    if evidence.ledger is None and any(part.dag for part in parts) and evidence.provider:
        yield "There is no ledger beside the events, so an execution that emitted nothing would go unseen."
    if evidence.ledger and evidence.ledger.logs is None:
        yield "The provider's logs were out of reach, so its warnings were not checked."
