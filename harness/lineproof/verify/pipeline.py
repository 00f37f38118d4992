"""Verify one capture: apply the rules, then check each of its scenarios."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import fields, replace
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from lineproof.captures import Capture
from lineproof.captures.index import RunIndex
from lineproof.captures.secrets import Secrets
from lineproof.lineage import Graph
from lineproof.model.findings import OTHER_JOBS, CheckOutcome, CheckResult, Finding, Verdict
from lineproof.model.upstream import RunVersions
from lineproof.model.versions import release
from lineproof.rules import check_runs
from lineproof.rules.events import EventRules
from lineproof.rules.evidence import Evidence
from lineproof.rules.ledger import from_another_run
from lineproof.rules.lifecycle import executions_of
from lineproof.verify.account import Account
from lineproof.verify.options import Options
from lineproof.verify.parts import ScenarioPart, divide
from lineproof.verify.scenario import ScenarioChecker

if TYPE_CHECKING:
    from lineproof.expected import ExpectedFile

_Shown = TypeVar("_Shown", Finding, CheckOutcome)
_EMPTY_HINT = "Check that the producer's OpenLineage transport is configured, and that it is not disabled."
_NEVER_MASKED = ("rule", "severity", "status", "scenario")


class CaptureResult(NamedTuple):
    verdict: Verdict
    #: The files whose scenarios are in the capture, and the others.
    used: list[ExpectedFile]
    idle: list[ExpectedFile]


def verify_capture(
    capture: Capture, load_expected: Callable[[Capture], Sequence[ExpectedFile]], options: Options
) -> CaptureResult:
    """The files are loaded late, because which of them apply depends on the versions that the events name."""
    secrets = Secrets(capture.ledger.secrets if capture.ledger else ())
    event_rules = EventRules(options.schemas, secrets, options.max_event_bytes)
    index = capture.index(event_rules)
    outside = Account(None, options.waivers, strict=options.strict)
    if wrong_ledger := from_another_run(Evidence(index, capture.ledger)):
        outside.check("ledger", [wrong_ledger])
        event_rules = EventRules(options.schemas, secrets, options.max_event_bytes)
        capture = copy(capture)
        capture.ledger = None
        index = capture.index(event_rules)
    expected = load_expected(capture)
    parts = divide(index, capture.ledger, expected)
    used = {id(file): file for part in parts for file in (*part.files, *part.replaced, *part.ambiguous)}
    # One more pass fetches the events of every part that has a file.
    capture.load([run for part in parts if part.live_files for run in part.runs])

    evidence = _evidence(capture, index, parts)
    results = [CheckResult("events", findings=tuple(event_rules.findings())), *check_runs(evidence)]
    if not index.events and not _silent_on_purpose(parts):
        empty = Finding("no-events", f"{capture.name} holds no events", hint=_EMPTY_HINT)
        results[0] = CheckResult("events", findings=(empty,))
    verdicts = []
    if parts:
        for part, own in _by_part(results, parts, index):
            checker = ScenarioChecker(part, capture, evidence, options)
            if wrong_ledger:
                checker.account.fail("ledger", wrong_ledger.message)
            verdicts.append(checker.verify(own))
    else:
        outside.add(results)
    total = Verdict.total([outside.verdict(), *verdicts])
    verdict = replace(
        total,
        findings=_masked(total.findings, secrets),
        waived=_masked(total.waived, secrets),
        checks=_masked(total.checks, secrets),
        events=index.events,
        runs=len(index.by_id),
        graphs=(Graph.of([capture]),),
        notes=() if wrong_ledger else tuple(_notes(evidence, parts, total.findings, options)),
    )
    return CaptureResult(verdict, list(used.values()), [file for file in expected if id(file) not in used])


def _evidence(capture: Capture, index: RunIndex, parts: Sequence[ScenarioPart]) -> Evidence:
    return Evidence(
        index,
        capture.ledger,
        RunVersions(release(capture.airflow), release(capture.provider)),
        frozenset(job for part in parts for file in part.live_files for job in file.deferred_jobs),
        frozenset(part.name for part in parts if part.record and part.record.aborted),
    )


def _by_part(
    results: Sequence[CheckResult], parts: Sequence[ScenarioPart], index: RunIndex
) -> Iterator[tuple[ScenarioPart, list[CheckResult]]]:
    """Each part with its share of the rules' findings, so that a file's waivers reach no other scenario."""
    by_name = {part.name: part for part in parts if part.record}
    by_run = {run.run_id: part for part in parts if part.dag for run in part.runs}
    by_run |= {run.run_id: part for part in parts if part.dag for run in part.runs if run.job.dag == part.dag}
    others = ScenarioPart(OTHER_JOBS, None, [run for run in index.by_id.values() if run.run_id not in by_run])
    fallback = next((part for part in parts if part.dag is None), others)
    if len(parts) == 1 and parts[0].record:
        fallback = parts[0]
    shares: dict[tuple[int, str], list[Finding]] = defaultdict(list)
    for result in results:
        for finding in result.findings:
            part = by_name.get(finding.scenario or "") or by_run.get(finding.run_id or "") or fallback
            shares[id(part), result.name].append(finding)
    needed = fallback is others and (others.runs or any(owner == id(others) for owner, _ in shares))
    for part in [*parts, others] if needed else parts:
        # A file with no DAG overlaps the scenarios, which have had the rules applied already.
        applied = results if part.dag or part is fallback else ()
        yield part, [replace(result, findings=tuple(shares[id(part), result.name])) for result in applied]


def _silent_on_purpose(parts: Sequence[ScenarioPart]) -> bool:
    """No events is right only where a file expects the scenario, its tasks ran, and all were silenced."""
    return bool(parts) and all(
        part.live_files
        and part.ledger
        and all(run.silenced for run in part.ledger.dag_runs)
        and {bool(e.silenced) for e in part.ledger.executions if e.executed} == {True}
        for part in parts
    )


def _masked(items: Sequence[_Shown], secrets: Secrets) -> tuple[_Shown, ...]:
    names = [field.name for item in items[:1] for field in fields(item) if field.name not in _NEVER_MASKED]

    def masked(item: _Shown) -> _Shown:
        texts = {name: text for name in names if isinstance(text := getattr(item, name), str)}
        together = "\n".join(texts.values())
        if secrets.mask(together) == together:
            return item
        return replace(item, **{name: secrets.mask(text) for name, text in texts.items()})  # type: ignore[arg-type]

    return tuple(map(masked, items))


def _notes(
    evidence: Evidence, parts: Sequence[ScenarioPart], findings: Iterable[Finding], options: Options
) -> Iterator[str]:
    if any(finding.rule == "runid-reused" for finding in findings):
        shares = [len(executions_of(run)) for run in evidence.runs if run.job.kind == "task"]
        if sum(shares) > len(shares):
            yield f"{sum(shares):,} executions share {len(shares):,} runId{'s' * (len(shares) > 1)}."
    if not options.expected_folder and not any(part.files for part in parts):
        sources = "the OpenLineage specification" + (" and Airflow's ledger" if evidence.ledger else "")
        yield f"No expected file applies, so events were judged by {sources} alone."
    if evidence.ledger is None and any(part.dag for part in parts) and evidence.versions.provider:
        yield "There is no ledger beside the events, so an execution that emitted nothing would go unseen."
    if evidence.ledger and evidence.ledger.logs is None:
        yield "The provider's logs were out of reach, so its warnings were not checked."
