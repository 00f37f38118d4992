"""What to run, as the command line, pytest or a program asks for it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from lineproof.model.errors import LineproofError
from lineproof.settings import Settings, load_settings

_PACKAGE = Path(__file__).resolve().parents[1]


@dataclass(frozen=True, slots=True)
class Request:
    """Whatever is left out comes from the project's settings."""

    #: DAG files and folders.
    paths: tuple[Path, ...] = ()
    #: An expected file, or a folder of them.
    expected: Path | None = None
    #: Airflow configuration by ``section.key``. A scenario's own goes before it.
    config: Mapping[str, str] = field(default_factory=dict)
    #: Scenario names or DAG ids, in which ``*`` stands for any text.
    only: tuple[str, ...] = ()
    #: Which of how many parts of the suite, counted from 1.
    shard: tuple[int, int] | None = None
    #: A git commit. The scenarios that no change since then can affect are not run.
    changed: str | None = None
    timeout: float | None = None
    cores: int | None = None
    logical_date: datetime | None = None
    #: Run every scenario with the loop-facts add-on.
    loop_facts: bool = False
    #: Whether warnings, and checks that were not evaluated, fail too.
    strict: bool = False
    #: ``local``, or ``stock`` for Airflow's own services.
    engine: str = "local"
    #: An existing Airflow to run on, and where it sends its events.
    airflow_url: str | None = None
    collector: tuple[str, int] = ("127.0.0.1", 5000)
    #: Run the suite that comes with lineproof, in place of the project's.
    examples: bool = False

    def settings(self, start: Path | None = None) -> Settings:
        """The settings of the examples, or else of the project that ``start`` lies in."""
        if not self.examples:
            return load_settings(start)
        if self.paths or self.expected or self.changed:
            raise LineproofError("the examples take no paths and no --changed; choose among them with --dag")
        # The wheel has them in the package, and a checkout at its root.
        root = _PACKAGE / "examples" if (_PACKAGE / "examples").is_dir() else _PACKAGE.parents[1]
        return Settings((root / "dags",), root / "expected_events", root / "plugins", root / "config", ())

    def inputs(self, settings: Settings) -> tuple[Path, ...]:
        """The files and folders of the project, which no output may overwrite."""
        given = (*self.paths, self.expected or settings.expected)
        return (*given, *settings.dags, settings.expected, settings.plugins, settings.local_settings)

    def expected_path(self, settings: Settings, *, must_exist: bool = True) -> Path | None:
        """None where the project has no expected files, and nobody said that it has."""
        path = self.expected or settings.expected
        if path.exists():
            return path
        if must_exist and (self.expected or path.name != Settings().expected.name):
            raise LineproofError(f"{path} does not exist; `lineproof record` writes expected files")
        return None

    def covers(self, expected: Path, settings: Settings) -> bool:
        """Whether the DAG of every file at ``expected`` has to be among this request's paths."""
        if not self.paths or self.airflow_url or expected.is_file():
            return True
        if expected.resolve() != settings.expected.resolve() or not any(map(Path.exists, settings.dags)):
            return all(path.is_dir() for path in self.paths)
        given = [path.resolve() for path in self.paths]
        return all(any(map(folder.resolve().is_relative_to, given)) for folder in settings.dags)
