"""The state that the checks of one file share, and the wording of a difference."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from lineproof.captures.secrets import Secrets
from lineproof.expected import ExpectedFile
from lineproof.expected.model import COORDINATES, Subject
from lineproof.expected.template.evaluating import Variables
from lineproof.expected.template.naming import subject_at
from lineproof.expected.template.paths import MISSING
from lineproof.expected.template.templates import Check, Scope, Template, as_json
from lineproof.loop_facts import MARKER
from lineproof.matching.emitted import Emitted, field_text
from lineproof.matching.iterations import with_iterations
from lineproof.model.findings import Finding, Location
from lineproof.model.ledger import Execution, Ledger
from lineproof.model.runs import Event, Run, describe
from lineproof.model.values import dig, dig_dict, path_text
from lineproof.normalize import Relations

if TYPE_CHECKING:
    from lineproof.catalog import Asset

_LONGEST = 600
_NO_RECORD = "Airflow has no such record for this run; `execution` exists for a task's run only"


class Compared(NamedTuple):
    """The checks of one event."""

    event: Event
    checks: Sequence[Check]


def in_scope(
    file: ExpectedFile, runs: Sequence[Run], ledger: Ledger | None, scenario: str | None
) -> list[Run]:
    """The runs that a file applies to: all of its own scenario, or else those of the jobs that it names."""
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
    """One expected file and the runs that it is matched against."""

    def __init__(
        self,
        file: ExpectedFile,
        runs: Sequence[Run],
        ledger: Ledger | None,
        scenario: str | None,
        *,
        tracing: bool = False,
        project_jobs: frozenset[str] | None = None,
    ) -> None:
        self.file = file
        self.ledger = ledger
        self.scenario = scenario
        self.project_jobs = project_jobs
        #: The places of the blocks that were compared with an event.
        self.applied: set[Location] = set()
        #: What each catalog reads from the runs, by the name of its mapping.
        self.assets: dict[str, list[Asset]] = {}
        #: The fields that could not be compared, each once.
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
                message = f"the events do not say their iterations, which {how}"
                self.skip_field(self.needs_ledger(message, place))
        self.by_job: dict[str, list[Run]] = defaultdict(list)
        for run in self.runs:
            self.by_job[run.job].append(run)
        enriched = ledger and any(r.enriched and scenario in (None, r.name) for r in ledger.scenarios)
        marked = (dig(event.data, "run", "facets", MARKER) for run in self.runs for event in run.events)
        excusing = file.not_emitted and not enriched and not any(marked)
        self.emitted = Emitted(file, self.runs) if excusing else None
        self._tracing = tracing or self.emitted is not None

    @cached_property
    def executions(self) -> dict[str, dict[str, list[Execution]]]:
        """The scenario's executions, by DAG and task. Each DAG that ran is a key."""
        if self.ledger is None:
            return {}
        dag_runs = [run for run in self.ledger.dag_runs if self.scenario in (None, run.scenario)]
        ours = {(run.dag_id, run.dag_run_id) for run in dag_runs}
        found: dict[str, dict[str, list[Execution]]] = {run.dag_id: {} for run in dag_runs}
        for one in self.ledger.executions:
            if self.scenario is None or (one.dag_id, one.dag_run_id) in ours:
                found.setdefault(one.dag_id, {}).setdefault(one.task_id, []).append(one)
        return found

    @cached_property
    def tasks(self) -> dict[str, set[str]]:
        """The ids of all tasks of each DAG for which the ledger, or else the DAG's own events, list them."""
        found = {dag: set(tasks) for dag, tasks in self.executions.items()}
        for record in self.ledger.scenarios if self.ledger else ():
            for dag, tasks in found.items():
                tasks.update(job.removeprefix(f"{dag}.") for job in record.tasks if job.startswith(f"{dag}."))
        for run in self.runs:
            if run.kind == "dag" and run.job not in self.executions:
                for event in run.events:
                    listed = dig_dict(event.data, "job", "facets", "airflow", "tasks")
                    if listed := listed or dig_dict(
                        event.data, "run", "facets", "airflowState", "tasksState"
                    ):
                        found.setdefault(run.job, set()).update(listed)
        return found

    @cached_property
    def relations(self) -> Relations:
        return Relations(self.runs)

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
        return Scope(Variables(lambda: self.relations.of(run), **{**facts, **variables}), self._tracing)

    def compare(self, template: Template, event: Event, scope: Scope) -> Compared:
        scope.variables["event"], scope.variables["event_type"] = event.data, event.type
        checks = self.decided(template.compare(event.data, scope))
        return Compared(event, self.emitted.excuse(checks, event.data) if self.emitted else checks)

    def decided(self, checks: Sequence[Check]) -> Sequence[Check]:
        """With a ledger, an expression that lacks its record is a mistake in the file."""
        if self.ledger is None or not checks:
            return checks
        return [
            c._replace(outcome="differs", note=_NO_RECORD) if c.outcome == "unsure" else c for c in checks
        ]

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
        """A finding for each difference. Fields that could not be compared go to `unchecked`."""
        for event, checks in compared:
            for check in checks:
                if check.outcome == "differs":
                    yield self.finding(
                        rule,
                        f"{_headline(check, event)} in the {event.type} event"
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
                    self.skip_field(self.needs_ledger(message, check.location, path=path_text(check.path)))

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

    def stale_entries(self) -> Iterator[Finding]:
        """A warning for each field of ``not_emitted`` that the provider does emit."""
        for entry in self.emitted.stale() if self.emitted else ():
            yield self.finding(
                "stale-not-emitted",
                "the provider emits this field, which `not_emitted` lists",
                severity="warning",
                job=self.file.dag,
                path=field_text(entry.path.steps),
                location=entry.location,
                hint="Remove it from the list, or say with `emitted_by` which releases emit it.",
            )

    def needs_ledger(self, message: str, location: Location, **more: Any) -> Finding:
        hint = "Verify a capture that `lineproof run --events-out` saved, with its ledger beside it."
        more["hint"] = None if self.ledger else hint
        return self.finding("needs-ledger", message, severity="unchecked", location=location, **more)

    def skip_field(self, finding: Finding) -> None:
        self.unchecked.setdefault((finding.message, finding.location, finding.path), finding)

    def shown(self, value: Any) -> str:
        return self.cut(as_json(value))

    def cut(self, text: str) -> str:
        # Masked first: half of a secret would no longer be recognised.
        text = self._secrets.mask(text) if len(text) > _LONGEST else text
        return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}... ({len(text):,} characters)"


def _headline(check: Check, event: Event) -> str:
    last = max((at for at, step in enumerate(check.path) if isinstance(step, str)), default=0)
    name = path_text(check.path[last:]) or "the whole"
    if subject := subject_at(event.data, check.path):
        name = f"{subject}: {name}"
    if check.actual is MISSING:
        return f"{name} is missing"
    return f"{name} should be absent" if check.expected == "absent" else f"{name} differs"
