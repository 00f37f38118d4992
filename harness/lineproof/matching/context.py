"""What every kind of check needs: the runs in scope, a way to compare an event, and words for the result."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from lineproof.captures.secrets import Secrets
from lineproof.expected import ExpectedFile
from lineproof.expected.model import COORDINATES, Subject
from lineproof.expected.template.paths import MISSING
from lineproof.expected.template.templates import Check, Scope, Template, as_json
from lineproof.loop_facts import MARKER
from lineproof.matching.emitted import Emitted
from lineproof.matching.iterations import with_iterations
from lineproof.model.findings import Finding, Location
from lineproof.model.ledger import Ledger
from lineproof.model.runs import Event, Run, describe
from lineproof.model.values import dig, path_text

_LONGEST = 600


class Compared(NamedTuple):
    """The checks of one event."""

    event: Event
    checks: Sequence[Check]


def in_scope(
    file: ExpectedFile, runs: Sequence[Run], ledger: Ledger | None, scenario: str | None
) -> list[Run]:
    """The runs that a file answers for: all of its own scenario, or else those of the jobs that it names."""
    if scenario is not None:
        runs = [run for run in runs if run.scenario in (scenario, None)]
        if ledger and any(
            record.name == scenario and record.dag_id == file.dag for record in ledger.scenarios
        ):
            return list(runs)
    return [run for run in runs if file.dag is None or run.dag in file.dags or run.job in file.jobs]


def label(subject: Subject, coordinates: Mapping[str, Any]) -> str:
    """What an entry asks for, in the words that name a run."""
    return describe(
        subject.job, *map(coordinates.get, ("iteration", "map_index", "try_number", "trajectory"))
    )


def differences(compared: Iterable[Compared]) -> int:
    return sum(check.outcome == "differs" for _, checks in compared for check in checks)


class MatchContext:
    """One expected file, held against one set of runs."""

    def __init__(
        self,
        file: ExpectedFile,
        runs: Sequence[Run],
        ledger: Ledger | None,
        scenario: str | None,
        *,
        tracing: bool = False,
    ) -> None:
        self.file = file
        self.ledger = ledger
        self.scenario = scenario
        #: The checks that could not be made, each said once.
        self.unchecked: dict[object, Finding] = {}
        self._secrets = Secrets(ledger.secrets if ledger else ())
        self.runs = sorted(
            in_scope(file, runs, ledger, scenario), key=lambda run: (run.began or 0, run.run_id)
        )
        #: Coordinates that neither a ledger nor the events give, and that so select nothing.
        self.unknown: frozenset[str] = frozenset()
        if ledger is None:
            self.runs, self.unknown, place = with_iterations(file, self.runs)
            if place:
                how = "were not checked" if self.unknown else "were read from the order in time"
                self.needs_ledger(f"the events do not say their iterations, which {how}", place)
        self.by_job: dict[str, list[Run]] = defaultdict(list)
        for run in self.runs:
            self.by_job[run.job].append(run)
        enriched = ledger and any(r.enriched and scenario in (None, r.name) for r in ledger.scenarios)
        marked = (dig(event.data, "run", "facets", MARKER) for run in self.runs for event in run.events)
        excusing = file.not_emitted and not enriched and not any(marked)
        self.emitted = Emitted(file, self.runs) if excusing else None
        self._tracing = tracing or self.emitted is not None

    def coordinate(self, run: Run, name: str) -> Any:
        value = getattr(run, name)
        # Older providers do not say it, and a first pass is what a run is until it is cleared.
        return 0 if value is None and name == "clear_number" else value

    def selects(self, coordinates: Mapping[str, Any], run: Run) -> bool:
        return all(key in self.unknown or self.coordinate(run, key) == v for key, v in coordinates.items())

    def scope(self, subject: Subject, run: Run, variables: Mapping[str, Any]) -> Scope:
        facts = {
            "dag": subject.dag or run.dag,
            "task": subject.task or run.task,
            "job": subject.job,
            "ends": run.ends,
            "execution": run.execution,
            "dag_run": run.dag_run,
            **{name: self.coordinate(run, key) for name, key in COORDINATES.items()},
        }
        return Scope({**facts, **variables}, self._tracing)

    def compare(self, template: Template, event: Event, scope: Scope) -> Compared:
        scope.variables["event"], scope.variables["event_type"] = event.data, event.type
        checks = template.compare(event.data, scope)
        return Compared(event, self.emitted.excuse(checks, event.data) if self.emitted else checks)

    def finding(
        self, rule: str, message: str, run: Run | None = None, event: Event | None = None, /, **more: Any
    ) -> Finding:
        if run:
            more = {
                "job": run.job,
                "run_id": run.run_id,
                "run": run.label,
                "event": run.events[0].location,
                **more,
            }
        if event:
            more |= {"event_type": event.type, "event": event.location}
        return Finding(rule, message, scenario=self.scenario, **more)

    def findings(
        self, run: Run, compared: Iterable[Compared], rule: str = "field-mismatch"
    ) -> Iterator[Finding]:
        """A finding for each difference. Checks that could not be made are kept for the end."""
        for event, checks in compared:
            for check in checks:
                if check.outcome == "differs":
                    yield self.finding(
                        rule,
                        f"{_headline(check)} in the {event.type} event"
                        + (f": {check.note}" if check.note else ""),
                        run,
                        event,
                        path=path_text(check.path),
                        expected=self.cut(check.expected),
                        actual=self.shown(check.actual),
                        location=check.location,
                    )
                elif check.outcome == "excused":
                    self.not_emitted(check)
                elif check.outcome == "unsure":
                    message = "only a ledger knows what these fields should hold"
                    self.needs_ledger(message, check.location, path=path_text(check.path))

    def not_emitted(self, check: Check) -> None:
        if check.expected not in self.unchecked:
            self.unchecked[check.expected] = self.finding(
                "not-emitted",
                "not emitted by this provider",
                severity="unchecked",
                path=check.expected,
                location=check.location,
                hint=check.note,
            )

    def needs_ledger(self, message: str, location: Location, **more: Any) -> None:
        hint = "Verify a capture that `lineproof run --events-out` saved, with its ledger beside it."
        finding = self.finding(
            "needs-ledger", message, severity="unchecked", location=location, hint=hint, **more
        )
        self.unchecked.setdefault((message, location, more.get("path")), finding)

    def shown(self, value: Any) -> str:
        return self.cut(as_json(value))

    def cut(self, text: str) -> str:
        # Masked first: half of a secret would no longer be recognised.
        text = self._secrets.mask(text) if len(text) > _LONGEST else text
        return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}... ({len(text):,} characters)"


def _headline(check: Check) -> str:
    last = max((at for at, step in enumerate(check.path) if isinstance(step, str)), default=0)
    name = path_text(check.path[last:]) or "the whole"
    if check.actual is MISSING:
        return f"{name} is missing"
    return f"{name} should be absent" if check.expected == "absent" else f"{name} differs"


Judge = MatchContext
