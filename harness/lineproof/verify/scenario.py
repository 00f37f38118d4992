"""The checks of one scenario: how its DAG run went, its expected files, and their waivers."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from lineproof.captures import Capture
from lineproof.model.findings import CheckOutcome, CheckResult, Finding, Location, ScenarioVerdict, Verdict
from lineproof.model.runs import Run
from lineproof.rules import scenarios, waivers
from lineproof.rules.evidence import Evidence
from lineproof.rules.upstream import suite_mistake
from lineproof.rules.waivers import WaiverRule
from lineproof.verify.account import Account
from lineproof.verify.options import Options, checked
from lineproof.verify.parts import ScenarioPart

if TYPE_CHECKING:
    from lineproof.expected import ExpectedFile


def checks_of(file: ExpectedFile) -> list[CheckResult]:
    """The file's checks, not evaluated. The template language is imported only where there is a file."""
    from lineproof.matching import list_checks

    return list_checks(file) or [CheckResult(f"file: {file.path.name}", file.location)]


class ScenarioChecker:
    def __init__(self, part: ScenarioPart, capture: Capture, evidence: Evidence, options: Options) -> None:
        self._part = part
        self._capture = capture
        self._evidence = evidence
        self._options = options
        self._waivers = [waiver for file in part.live_files for waiver in _waivers_of(file)]
        self._applied: set[Location] = set()
        self.account = Account(part.name, [*self._waivers, *options.waivers], strict=options.strict)

    def verify(self, rule_results: Iterable[CheckResult]) -> Verdict:
        part, account = self._part, self.account
        cut_short = self._check_dag_run()
        if part.record:
            account.add(self._options.setup_checks)
        for result in rule_results:
            # A scenario that was cut short before its first event has one cause, which is reported.
            self._check(
                result.name, (f for f in result.findings if not (cut_short and f.rule == "no-events"))
            )
        if part.ambiguous:
            self._check_ambiguous()
        elif self._options.expected_folder and part.dag and not part.files:
            account.check("expected file", [self._no_file()])
        evaluated = []
        for file in part.files:
            if file.skip:
                account.skip(checks_of(file), file.skip, file.location)
            elif cut_short:  # every run that did not happen would be reported as missing
                account.not_evaluated(checks_of(file), "the scenario was cut short")
            else:
                evaluated.append(self._check_file(file))
        if not cut_short and all(evaluated):
            account.add(waivers.check_used(self._waivers, account.waived))
        return account.verdict(self._facts()) + Verdict(applied=frozenset(self._applied))

    def _check(self, name: str, findings: Iterable[Finding], place: Location | None = None) -> CheckOutcome:
        labelled = (suite_mistake(finding, self._part.record, self._evidence) for finding in findings)
        return self.account.check(name, labelled, place)

    def _check_dag_run(self) -> bool:
        """Return whether the scenario was cut short, with no waiver for that."""
        part, record = self._part, self._part.record
        if not (record and part.ledger) or part.skip:
            return False
        own = next((file for file in part.live_files if file.dag == part.dag), None)
        state, place = (own.state, own.location) if own else ("success", None)
        ending = self._check("DAG run", scenarios.ended_as_expected(record, part.ledger, state, place), place)
        self._check("delivery", scenarios.refused_events(record))
        if part.ledger.logs is not None:
            files = part.live_files
            unexpected = (log for log in part.ledger.logs if not any(file.expects(log) for file in files))
            self._check("provider's log", scenarios.provider_warnings(record, unexpected))
        return bool(record.aborted) and ending.status == "failed"

    @cached_property
    def _runs(self) -> list[Run]:
        return self._capture.load_apart(self._part.runs)

    def _check_file(self, file: ExpectedFile) -> bool:
        """Return whether it could be evaluated."""
        from lineproof import matching

        part = self._part
        for message, place in file.unsupported:
            finding = Finding("unsupported-operator", message, job=part.dag, location=place)
            self._check("test operator", [finding], place)
        if file.undecided:
            self._check("versions", matching.unknown_versions(file), file.location)
            self.account.not_evaluated(checks_of(file), "the capture does not give the versions")
            return False
        scenario = part.name if part.record else None
        found = matching.evaluate(file, self._runs, part.ledger, scenario, self._options.project_jobs)
        for result in found.results:
            self._check(result.name, result.findings, result.location)
        self._applied |= found.applied
        return True

    def _check_ambiguous(self) -> None:
        files = self._part.ambiguous
        names = ", ".join(repr(file.scenario) for file in files)
        message = f"only a ledger can show which of the scenarios {names} these events are of"
        hint = "Keep the ledger beside the events, or name one scenario's file with --expected."
        self.account.check("scenario", [Finding("not-evaluated", message, job=self._part.dag, hint=hint)])
        self.account.not_evaluated((check for file in files for check in checks_of(file)), message)

    def _no_file(self) -> Finding:
        folder = str(self._options.expected_folder)
        source = self._options.record_from or [self._capture.name.replace("<stdin>", "-")]
        return Finding(
            "no-expected-file",
            f"this DAG has no expected file in {folder}",
            job=self._part.dag,
            hint=f"Write one with: {shlex.join(['lineproof', 'record', *source, '--expected', folder])}",
        )

    def _facts(self) -> ScenarioVerdict:
        part, record = self._part, self._part.record
        enriched = any(run.run_id in self._evidence.index.enriched for run in part.runs)
        executions = part.ledger.executions if record and part.ledger else ()
        return ScenarioVerdict(
            part.name,
            "skipped" if part.skip else "passed",
            part.skip,
            len(part.runs),
            enriched or bool(record and record.enriched),
            tuple(sorted({f"{e.dag_id}.{e.task_id}" for e in executions if e.stubbed})),
        )


def _waivers_of(file: ExpectedFile) -> Iterator[WaiverRule]:
    for waiver in file.waivers:
        yield checked(WaiverRule(waiver.rule, waiver.job, waiver.reason, waiver.location))
    for bug in file.known_bugs:
        reason = f"{bug.reason} ({bug.versions})"
        yield checked(WaiverRule(bug.rule, bug.job or "*", reason, bug.location, bug.path, known_bug=True))
