"""Track which of the user's Python files are imported, and never load one from stale bytecode."""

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

from lineproof.engine import patches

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

    @patches.wrap(SourceFileLoader, "path_stats")
    def no_stats_for_own_files(path_stats: Any, self: SourceFileLoader, path: str) -> Any:
        if path.startswith(prefixes) and not path.startswith(_INSTALLED) and "/airflow/" not in path:
            raise OSError  # the loader then neither reads nor writes bytecode
        return path_stats(self, path)


def compile_ahead(files: Iterable[Path]) -> None:
    """Compile these files once for all tasks. A file whose text has changed is compiled again."""
    compiled = {}
    for file in files:
        with suppress(OSError, SyntaxError, ValueError), warnings.catch_warnings():
            warnings.simplefilter("error")  # a file that warns is left to warn in the task
            text = file.read_bytes()
            compiled[str(file), text] = compile(text, str(file), "exec", dont_inherit=True)

    def source_to_code(self: SourceFileLoader, data: Any, path: Any, *args: Any, **options: Any) -> Any:
        return compiled.get((path, data)) or _compile(self, data, path, *args, **options)

    patches.replace(SourceFileLoader, "source_to_code", source_to_code)


def without_our_frames(traceback: str) -> str:
    """Remove the frames of `ImportGraph` from an import error."""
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

        with patches.replaced(builtins, "__import__", note):
            yield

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
