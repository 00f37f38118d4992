"""What the engine's processes tell each other, and where they keep their files."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from lineproof.model.scenario import Scenario, Setup


@dataclass(frozen=True, slots=True)
class Plan:
    """What a host is started with."""

    #: DAG files and folders, absolute.
    paths: tuple[Path, ...]
    work: Path
    cache: Path
    #: How many scenarios may compute at once.
    cores: int
    #: The project's other folders that hold Python files.
    python_path: tuple[Path, ...] = ()

    @property
    def roots(self) -> tuple[Path, ...]:
        return tuple(dict.fromkeys(path if path.is_dir() else path.parent for path in self.paths))

    @property
    def database(self) -> Path:
        """Migrated, with every DAG in it and no run. Each scenario starts from a copy."""
        return self.work / "parsed.db"

    @property
    def records(self) -> Path:
        """What the provider logged while Airflow started, which it would log in each scenario."""
        return self.work / "records.jsonl"


@dataclass(frozen=True, slots=True)
class DagFacts:
    """What parsing a DAG showed."""

    dag_id: str
    file: Path
    root: Path
    #: The DAGs that its tasks name as ``trigger_dag_id``.
    triggers: tuple[str, ...] = ()
    #: Whether it may also start a DAG whose id is computed.
    triggers_any: bool = False
    waits_for_assets: bool = False
    #: Whether the DAG processor calls something once a DAG run has ended.
    has_callbacks: bool = False
    #: A guess, from the words in its file, at how long it will only wait. It orders the queue, and no more.
    idle_seconds: int = 0
    dagrun_timeout: float | None = None
    #: Why a task is meant to emit nothing, by task id; the DAG itself is under None.
    silenced: Mapping[str | None, str] = field(default_factory=dict)
    operator_checks: tuple[str, ...] = ()
    #: False for a DAG outside the given paths, which was parsed only because another triggers it.
    listed: bool = True
    #: For each task id, the names and import paths of its operator's class and base classes.
    tasks: Mapping[str, frozenset[str]] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Discovery:
    """The DAGs under a plan's paths."""

    dags: Mapping[str, DagFacts]
    #: Import errors, by file.
    errors: Mapping[Path, str]
    #: The modules that each DAG file imports from outside the installed packages, by DAG file.
    imports: Mapping[Path, frozenset[Path]]
    #: Airflow's modules that the DAG files import.
    preload: tuple[str, ...]
    #: Files that the host itself has imported from outside the installed packages.
    pinned: frozenset[Path] = frozenset()
    #: The DAG files that were left unparsed on request.
    skipped: frozenset[Path] = frozenset()


@dataclass(frozen=True, slots=True)
class Job:
    """One scenario, ready to run."""

    id: int
    scenario: Scenario
    logical_date: datetime
    timeout: float
    #: Holds its Airflow home, events, logs and outcome.
    folder: Path
    #: Whether it goes before the jobs that are already waiting.
    urgent: bool = False

    @property
    def events(self) -> Path:
        return self.folder / "events.jsonl"

    @property
    def records(self) -> Path:
        return self.folder / "records.jsonl"

    @property
    def refused(self) -> Path:
        """Why the collector refused each event that it did."""
        return self.folder / "refused.jsonl"

    @property
    def logs(self) -> Path:
        return self.folder / "logs"

    @property
    def output(self) -> Path:
        return self.folder / "airflow.log"

    @property
    def outcome(self) -> Path:
        return self.folder / "outcome.pickle"


@dataclass(frozen=True, slots=True)
class Discover:
    """Parse the DAG files."""

    #: Setups to try on a file that does not import without one.
    setups: tuple[Setup, ...] = ()
    #: The files that may have changed since the last time.
    changed: frozenset[Path] = frozenset()
    #: DAG files that need not be parsed.
    skip: frozenset[Path] = frozenset()
    #: Another host's database and what it found, to copy. A lane parses a scenario's DAGs under its setup.
    known: tuple[Path, Discovery] | None = None


@dataclass(frozen=True, slots=True)
class Finished:
    """A job's outcome is in its folder."""

    job: int


@dataclass(frozen=True, slots=True)
class Failure:
    """Why something could not be done, in words for the user."""

    message: str
