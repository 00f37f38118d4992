"""The user's own Python files: which are imported, and that none is ever served stale."""

from __future__ import annotations

import builtins
import re
import site
import sys
import sysconfig
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib.machinery import SourceFileLoader
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

_INSTALLED = (
    *site.getsitepackages(),
    site.getusersitepackages(),
    sysconfig.get_path("stdlib"),
    str(Path(__file__).parents[1]),
)
_compile = SourceFileLoader.source_to_code


def own_file(module: object) -> Path | None:
    """A module's file, unless it belongs to an installed package."""
    file = getattr(module, "__dict__", {}).get("__file__")
    return Path(file) if isinstance(file, str) and not file.startswith(_INSTALLED) else None


def loaded_own_files() -> frozenset[Path]:
    return frozenset(filter(None, map(own_file, list(sys.modules.values()))))


def distrust_bytecode(folders: Iterable[Path]) -> None:
    """Always compile the files under ``folders``: a .pyc survives an edit made within the same second."""
    prefixes = tuple(f"{folder}/" for folder in folders)
    path_stats = SourceFileLoader.path_stats

    def no_stats_for_own_files(self: SourceFileLoader, path: str) -> Any:
        if path.startswith(prefixes) and not path.startswith(_INSTALLED) and "/airflow/" not in path:
            raise OSError  # the loader then neither reads nor writes bytecode
        return path_stats(self, path)

    setattr(SourceFileLoader, "path_stats", no_stats_for_own_files)  # noqa: B010


def compile_ahead(files: Iterable[Path]) -> None:
    """Spare each task the compiling of these files, for as long as their text stays the same."""
    compiled = {}
    for file in files:
        with suppress(OSError, SyntaxError, ValueError), warnings.catch_warnings():
            warnings.simplefilter("error")  # a file that warns is left to warn in the task
            text = file.read_bytes()
            compiled[str(file), text] = compile(text, str(file), "exec", dont_inherit=True)

    def source_to_code(self: SourceFileLoader, data: Any, path: Any, *args: Any, **options: Any) -> Any:
        return compiled.get((path, data)) or _compile(self, data, path, *args, **options)

    setattr(SourceFileLoader, "source_to_code", source_to_code)  # noqa: B010


def without_our_frames(traceback: str) -> str:
    """An import error as it would read had no one been watching the imports."""
    return re.sub(rf'  File "{re.escape(__file__)}", .*\n(?:    .*\n)*', "", traceback)


class ImportGraph:
    """Which of the user's files import which."""

    def __init__(self) -> None:
        self._edges: dict[str, set[str]] = defaultdict(set)

    @contextmanager
    def watching(self) -> Iterator[None]:
        original = builtins.__import__

        def note(
            name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
        ) -> Any:
            importer = (globals or {}).get("__file__")
            if isinstance(importer, str) and not importer.startswith(_INSTALLED):
                target = resolve_name("." * level + name, globals.get("__package__")) if level else name
                parts = target.split(".")
                self._edges[importer].update(".".join(parts[: n + 1]) for n in range(len(parts)))
                self._edges[importer].update(f"{target}.{member}" for member in fromlist or ())
            return original(name, globals, locals, fromlist, level)

        setattr(builtins, "__import__", note)  # noqa: B010
        try:
            yield
        finally:
            builtins.__import__ = original

    def reach(self, file: Path) -> frozenset[Path]:
        """The user's files that ``file`` imports, directly or not."""
        found: set[Path] = set()
        waiting = [file]
        while waiting:
            imported = (own_file(sys.modules.get(name)) for name in self._edges[str(waiting.pop())])
            fresh = set(filter(None, imported)) - found
            found |= fresh
            waiting.extend(fresh)
        return frozenset(found)
