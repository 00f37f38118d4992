"""What an expected file says, in either spelling, once its version conditions are resolved."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from lineproof.expected.template.limits import limited
from lineproof.model.assertions import Assertion
from lineproof.model.findings import Location
from lineproof.model.ledger import LogRecord
from lineproof.model.runs import TERMINAL
from lineproof.model.scenario import Scenario, Setup

if TYPE_CHECKING:
    from lineproof.expected.document import Table
    from lineproof.expected.template.counts import Count
    from lineproof.expected.template.paths import FieldPath
    from lineproof.expected.template.templates import Template

EVENT_TYPES = ("START", "RUNNING", "COMPLETE", "FAIL", "ABORT", "OTHER")
#: A run's coordinates: the name in a file, and the attribute of ``Run`` and of ``Execution``.
COORDINATES = {
    "trajectory": "trajectory",
    "iteration": "iteration",
    "map_index": "map_index",
    "try": "try_number",
    "clear_number": "clear_number",
}
#: The event types that each block of an entry checks; none stands for every event.
BLOCKS: dict[str, frozenset[str] | None] = {
    "every_event": None,
    "start_and_end": TERMINAL | {"START"},
    "end": TERMINAL,
    **{name.lower(): frozenset({name}) for name in EVENT_TYPES},
}
#: The part of a scenario's name that marks its second run, with loop facts added.
LOOP_FACTS = "loop-facts"


def scenario_name(dag: str, *labels: str | None) -> str:
    """``dag``, ``dag[label]`` or ``dag[label,loop-facts]``."""
    given = ",".join(filter(None, labels))
    return f"{dag}[{given}]" if given else dag


def scenario_label(name: str) -> str | None:
    """The value of ``scenario`` in the file that a scenario of this name comes from."""
    label = name.partition("[")[2].removesuffix("]").partition(",")[0]
    return label if label and label != LOOP_FACTS else None


@dataclass(frozen=True, slots=True)
class Subject:
    """The job that an entry names. ``dag`` and ``task`` are none for another producer's job."""

    job: str
    dag: str | None = None
    task: str | None = None


@dataclass(frozen=True, slots=True)
class EventTemplate:
    """A template for some of a run's events."""

    types: frozenset[str] | None
    template: Template
    #: The key that it is written under, such as ``start``.
    key: str = field(compare=False)
    #: Whether it comes by ``extends``, so that the entry can replace its checks.
    inherited: bool = field(default=False, compare=False)


@dataclass(frozen=True, slots=True)
class EventCount:
    """How many events of one type a run has."""

    type: str
    count: Count
    location: Location


@dataclass(frozen=True, slots=True)
class CheckSet:
    """The checks of an entry, of a section such as ``all_tasks``, or of a named template."""

    blocks: tuple[EventTemplate, ...] = ()
    counts: tuple[EventCount, ...] = ()
    variables: Mapping[str, Any] = field(default_factory=dict)
    #: Each variable that the templates read, and the first place that does.
    used: Mapping[str, Location] = field(default_factory=dict)
    #: The blocks of each template that it extends. A later one's checks replace an earlier one's.
    inherited: tuple[tuple[EventTemplate, ...], ...] = ()

    def __add__(self, other: CheckSet) -> CheckSet:
        return CheckSet(
            tuple({id(block): block for block in self.blocks + other.blocks}.values()),
            tuple(dict.fromkeys(self.counts + other.counts)),
            {**self.variables, **other.variables},
            {**other.used, **self.used},
            tuple({id(layer): layer for layer in self.inherited + other.inherited}.values()),
        )


@dataclass(frozen=True, slots=True)
class RunExpectation:
    """One row of an entry of ``runs``."""

    subject: Subject
    location: Location
    count: Count
    #: Those that the file gives, by attribute of ``Run``. ``namespace`` is one of them.
    coordinates: Mapping[str, Any] = field(default_factory=dict)
    #: A terminal event type, ``never`` or ``any``.
    ends: str = "COMPLETE"
    deferred: bool | None = None
    blocks: tuple[EventTemplate, ...] = ()
    counts: tuple[EventCount, ...] = ()
    variables: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Silence:
    """A job that emits nothing."""

    subject: Subject
    location: Location
    reason: str
    #: True for ``absent``, false for ``never_runs``.
    executes: bool
    coordinates: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class EventExpectation:
    """The events of one job and type, pooled over its runs."""

    subject: Subject
    location: Location
    type: str
    count: Count
    #: One that every event must match, or several that each need an event of their own.
    templates: tuple[Template, ...] = ()
    #: Why there is no such event.
    reason: str | None = None
    deferred: bool = False


@dataclass(frozen=True, slots=True)
class Selector:
    """Picks runs for a binding. The names in ``subjects`` may hold ``*``."""

    subjects: tuple[Subject, ...]
    location: Location
    #: The values allowed, by attribute of ``Run``.
    coordinates: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)
    path: FieldPath | None = None


@dataclass(frozen=True, slots=True)
class Binding:
    """A check across runs."""

    kind: Literal["same", "distinct", "parent", "ends_before"]
    location: Location
    runs: tuple[Selector, ...]
    #: The parents, or the runs that come later.
    others: tuple[Selector, ...] = ()
    event: str | None = None
    #: Attributes of ``Run`` whose groups are judged apart.
    per: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class LogExpectation:
    """Log records that the scenario must have."""

    #: What the message must hold, in words.
    wording: str
    pattern: re.Pattern[str]
    count: Count
    location: Location
    level: str | None = None
    logger: str | None = None
    dag: str | None = None
    task: str | None = None

    def is_in(self, message: str) -> bool:
        return limited(self.pattern.pattern, self.location, self.pattern.search, message) is not None

    def accepts(self, record: LogRecord) -> bool:
        return (
            self.level in (None, record.level)
            and self.logger in (None, record.logger)
            and self.dag in (None, record.dag_id)
            and self.task in (None, record.task_id)
            and self.is_in(record.message)
        )


@dataclass(frozen=True, slots=True)
class CatalogExpectation:
    """Properties of the assets that a catalog reads. The subject's task may hold ``*``."""

    #: The name of a bundled mapping, or the path of one.
    consumer: str
    subject: Subject
    location: Location
    required: tuple[str, ...] = ()
    values: Mapping[str, Template] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class NotEmitted:
    """A field that this provider is not expected to emit. A step of ``*`` stands for any key."""

    path: FieldPath
    reason: str | None
    location: Location


@dataclass(frozen=True, slots=True)
class Waiver:
    """Findings of one rule, for one job, that are accepted."""

    rule: str
    job: str
    reason: str
    location: Location


@dataclass(frozen=True, slots=True)
class KnownBug:
    """Findings that the versions at hand are known to cause, and so must."""

    rule: str
    reason: str
    #: The range in words: ``provider <2.4``.
    versions: str
    location: Location
    #: None stands for any.
    job: str | None = None
    #: The finding's path is this one, or lies below it.
    path: str | None = None


@dataclass(frozen=True)
class SharedFile:
    """A project's ``_shared.yaml``, read for one Airflow and one provider version."""

    #: None if the project has no such file.
    path: Path | None = None
    #: Not expanded: see `lineproof.expected.expand`.
    setup: Setup = field(default_factory=Setup)
    setup_source: Table | None = field(default=None, compare=False, repr=False)
    #: ``all_runs``, ``all_tasks`` and ``all_dags``, where they are given.
    sections: Mapping[str, CheckSet] = field(default_factory=dict)
    templates: Mapping[str, CheckSet] = field(default_factory=dict)
    variables: Mapping[str, Any] = field(default_factory=dict)
    #: Every word of its expressions, so that a file's variable does not count as unused.
    words: frozenset[str] = frozenset()
    #: The fields that its checks expect to be there, each after the name of its parent.
    demanded: frozenset[tuple[str, str]] = frozenset()
    not_emitted: tuple[NotEmitted, ...] = ()
    lineage: tuple[Assertion, ...] = ()
    #: As in `ExpectedFile`.
    undecided: tuple[tuple[str, Location], ...] = ()

    def is_in(self, expected: Path | None) -> bool:
        """Whether ``expected`` is its folder. One file, or a folder below, is only a part of the project."""
        return bool(self.path and expected and self.path.parent.resolve() == expected.resolve())

    @property
    def blocks(self) -> tuple[tuple[str, Location], ...]:
        """The name, such as ``all_tasks.fail``, and the place of each event template in its sections."""
        return tuple(
            (f"{section}.{block.key}", block.template.location)
            for section, checks in self.sections.items()
            for block in checks.blocks
        )


@dataclass(frozen=True)
class ExpectedFile:
    """One expected file, as it reads under one Airflow and one provider."""

    path: Path
    dag: str | None = None
    #: Whether it was written in the provider's flat spelling.
    flat: bool = False
    #: The versions that its conditions were resolved for.
    airflow: str | None = None
    provider: str | None = None
    #: Why the scenario is skipped under these versions.
    skip: str | None = None
    #: Conditions that need a version which is not known: the name of that version, and the place.
    undecided: tuple[tuple[str, Location], ...] = ()
    #: The file's setup over the project's. Not expanded: see `lineproof.expected.expand`.
    setup: Setup = field(default_factory=Setup)
    #: Whether the scenario also runs a second time, with loop facts added.
    twin: bool = False
    state: str = "success"
    closed: bool = True
    runs: tuple[RunExpectation, ...] = ()
    silences: tuple[Silence, ...] = ()
    events: tuple[EventExpectation, ...] = ()
    bindings: tuple[Binding, ...] = ()
    logs: tuple[LogExpectation, ...] = ()
    catalog: tuple[CatalogExpectation, ...] = ()
    not_emitted: tuple[NotEmitted, ...] = ()
    waivers: tuple[Waiver, ...] = ()
    #: Only those whose range holds the versions at hand.
    known_bugs: tuple[KnownBug, ...] = ()
    #: The value of ``scenario``, which tells a DAG's files apart.
    scenario: str | None = None
    #: How much ``record --update`` writes.
    record_mode: Literal["full", "lineage-only"] = "full"
    #: What an ``OpenLineageTestOperator`` asks for that lineproof cannot check, and where.
    unsupported: tuple[tuple[str, Location], ...] = ()
    shared: SharedFile = field(default_factory=SharedFile, compare=False, repr=False)
    #: The YAML of ``setup``, with its lines.
    setup_source: Table | None = field(default=None, compare=False, repr=False)

    @property
    def name(self) -> str:
        """The scenario's name. For a file without a DAG, the file's own name."""
        return scenario_name(self.dag, self.scenario) if self.dag else self.path.stem

    @property
    def location(self) -> Location:
        return Location(str(self.path), 1)

    @property
    def scenarios(self) -> tuple[Scenario, ...]:
        if self.dag is None:
            return ()
        plain = Scenario(self.name, self.dag, self.setup)
        if not self.twin:
            return (plain,)
        name = scenario_name(self.dag, self.scenario, LOOP_FACTS)
        return plain, Scenario(name, self.dag, replace(self.setup, loop_facts=True))

    def applies_to(self, name: str) -> bool:
        """Whether the scenario of this name, with or without loop facts, is this file's."""
        return name.partition("[")[0] == self.dag and scenario_label(name) == self.scenario

    @cached_property
    def subjects(self) -> frozenset[Subject]:
        entries: tuple[RunExpectation | Silence | EventExpectation, ...]
        entries = (*self.runs, *self.silences, *self.events)
        return frozenset(entry.subject for entry in entries)

    @cached_property
    def jobs(self) -> frozenset[str]:
        """The names of all jobs that it speaks of."""
        return frozenset(subject.job for subject in self.subjects)

    @cached_property
    def dags(self) -> frozenset[str]:
        """The ids of all DAGs that it speaks of."""
        return frozenset(filter(None, [self.dag, *(subject.dag for subject in self.subjects)]))

    @cached_property
    def deferred_jobs(self) -> frozenset[str]:
        """The jobs that it says defer, and so may send START again."""
        entries: tuple[RunExpectation | EventExpectation, ...] = (*self.runs, *self.events)
        return frozenset(entry.subject.job for entry in entries if entry.deferred)

    def expects(self, record: LogRecord) -> bool:
        """Whether an entry of ``logs`` asks for this record, so that it is no finding."""
        return any(entry.count.most != 0 and entry.accepts(record) for entry in self.logs)
