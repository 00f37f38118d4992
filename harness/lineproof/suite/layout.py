"""Where a project keeps its DAGs, expected files and plugins."""

from __future__ import annotations

from pathlib import Path

from lineproof.expected.shared import is_shared
from lineproof.expected.variants import ENDINGS
from lineproof.settings import Settings
from lineproof.suite.request import Request


class Layout:
    """All paths are resolved."""

    def __init__(self, request: Request, settings: Settings) -> None:
        paths = [path.resolve() for path in request.paths or settings.dags]
        self.dag_folders = [path.parent if path.is_file() else path for path in paths]
        self.expected = (request.expected or settings.expected).resolve()
        self.plugins = settings.plugins.resolve()
        self.local_settings = settings.local_settings.resolve() / "airflow_local_settings.py"
        self.root = (settings.file.parent if settings.file else Path()).resolve()
        self.config = [*settings.config.values(), *request.config.values()]
        expected = self.expected.parent if self.expected.is_file() else self.expected
        #: The folders that hold nothing but the project's sources.
        self.own = [*self.dag_folders, expected, self.plugins, self.local_settings.parent]
        self.own += map(Path.resolve, settings.schemas)
        self.folders = [*self.own, *map(Path.resolve, settings.python_path), self.root]

    def is_expected(self, file: Path) -> bool:
        return is_shared(file) or (file.suffix.lower() in ENDINGS and file.is_relative_to(self.expected))
