"""The files of a project, and which of them each one uses."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from lineproof.captures.ledger_file import ledger_path
from lineproof.captures.reading import LEDGER_SUFFIX
from lineproof.suite import source_file
from lineproof.suite.layout import Layout
from lineproof.suite.source_file import SOURCE_SUFFIXES, SourceFile

MOST_FILES = 100_000
# Airflow loads these packages whether or not a DAG imports them, so an import says nothing of their use.
_FRAMEWORKS = ("airflow", "openlineage")
_COMPUTED_PART = re.compile(r".*(?:[*}]|%\w|\$\w+)")


def is_generated(folder: Path) -> bool:
    """Whether it holds only what tools write: a cache, an environment, or dbt's output."""
    if folder.name in ("target", "logs", "dbt_packages"):
        return (folder.parent / "dbt_project.yml").exists()
    if folder.name.startswith(".") or folder.name in ("__pycache__", "node_modules"):
        return True
    return os.path.exists(folder / "pyvenv.cfg") or os.path.exists(folder / "conda-meta")  # noqa: PTH110


def is_output(file: Path) -> bool:
    """Whether it is a capture or its ledger."""
    return file.name.endswith(LEDGER_SUFFIX) or (file.suffix == ".jsonl" and ledger_path(file).exists())


def walk(tops: Iterable[Path]) -> tuple[set[Path], dict[Path, Path]]:
    """The folders at and below ``tops``, and their files: where each was found, and where that leads."""
    folders: set[Path] = set()
    found: dict[Path, Path] = {}
    for name, subfolders, files in chain.from_iterable(os.walk(top, followlinks=True) for top in tops):
        folder = Path(name)
        if (real := folder.resolve()) in folders or len(found) >= MOST_FILES:
            subfolders.clear()
            continue
        folders.add(real)
        subfolders[:] = sorted(child for child in subfolders if not is_generated(folder / child))
        for file in files:
            if not is_output(path := folder / file):
                found[path] = Path(os.path.realpath(path)) if path.is_symlink() else real / file
    return folders, found


@dataclass(frozen=True, slots=True)
class Uses:
    """The files that one file uses directly."""

    #: Those that it imports or names.
    certain: frozenset[Path]
    #: Those, and all that a computed name or a folder's name can stand for.
    possible: frozenset[Path]


class ProjectFiles:
    """A snapshot of the project's files. ``deleted`` ones can still be referred to.

    ``imports`` are those that parsing has shown. All paths that it returns are resolved.
    """

    def __init__(
        self,
        layout: Layout,
        deleted: Iterable[Path] = (),
        imports: Mapping[Path, frozenset[Path]] | None = None,
    ) -> None:
        self.layout = layout
        self.folders, found = walk(layout.folders)
        #: Each file by the path at which it was found, which may lead through a link.
        self.found = {**{path: path for path in deleted}, **found}
        self.complete = len(found) < MOST_FILES
        self._imports = {file.resolve(): used for file, used in (imports or {}).items()}
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        self._by_module: dict[tuple[str, ...], set[Path]] = defaultdict(set)
        self._by_folder: dict[str, set[Path]] = defaultdict(set)
        for path, file in self.found.items():
            self._index(path, file)
        self._beside_dags = {file for file in self.below(*layout.dag_folders) if self._is_data(file)}
        self._search_path = [folder.parts for folder in (*layout.folders, layout.root / "src")]
        self._sources: dict[Path, SourceFile] = {}
        self._uses: dict[Path, Uses] = {}
        self._reached: dict[tuple[Path, bool], frozenset[Path]] = {}
        self._endings: dict[str, set[Path]] = {}

    def _is_data(self, path: Path) -> bool:
        return path.suffix != ".py" and not self.layout.is_expected(path)

    def _index(self, path: Path, file: Path) -> None:
        self._by_name[path.name].append(path)
        if path.suffix == ".py":
            parts = path.parts[:-1] if path.stem == "__init__" else (*path.parts[:-1], path.stem)
            # Any folder may be on sys.path.
            for start in range(len(parts)):
                self._by_module[parts[start:]].add(file)
                self._by_module[(*parts[start:-1], "*")].add(file)
        elif self._is_data(path):
            # The name of the project's own folder, or of one above it, says nothing.
            common = os.path.commonpath([path, self.layout.root])
            for name in path.relative_to(common).parts[:-1]:
                self._by_folder[name].add(file)

    def below(self, *places: Path) -> set[Path]:
        """The files at or below these paths."""
        tops = [f"{place.resolve()}/" for place in places]
        return {file for path, file in self.found.items() if f"{path}/".startswith(tuple(tops))}

    def source(self, file: Path) -> SourceFile:
        if file not in self._sources:
            self._sources[file] = source_file.read(file)
        return self._sources[file]

    def uses(self, file: Path) -> Uses:
        if file not in self._uses:
            seen = {module.resolve() for module in self._imports.get(file, ())}
            found = self.referred_to(self.source(file))
            self._uses[file] = Uses(found.certain | seen, found.possible | seen)
        return self._uses[file]

    def reach(self, files: Iterable[Path], *, certain: bool = False) -> frozenset[Path]:
        """These files, and all that they may use (or certainly use), directly or not."""
        return frozenset().union(*(self._reach(file, certain) for file in files))

    def _reach(self, start: Path, certain: bool) -> frozenset[Path]:
        if (start, certain) not in self._reached:
            found, pending = {start}, [start]
            while pending:
                uses = self.uses(pending.pop())
                fresh = (uses.certain if certain else uses.possible) - found
                found |= fresh
                pending += fresh
            self._reached[start, certain] = frozenset(found)
        return self._reached[start, certain]

    def referred_to(self, source: SourceFile) -> Uses:
        certain = {file for name in source.imports for file in self._modules(name)}
        possible = set(self._beside_dags) if source.lists_folders else set()
        for word in source.words:
            *folders, name = word.rstrip("/").split("/")
            certain.update(self._named(folders, name))
            possible.update(self._by_folder.get(name, ()))
            if computed := _COMPUTED_PART.match(name):
                possible.update(self._ending_in(name[computed.end() :]))
            elif name.startswith((".", "_", "-")):
                possible.update(self._ending_in(name))
            elif "." in word and word[word.rindex(".") :] not in SOURCE_SUFFIXES:
                for folder in self._search_path:  # "include.callbacks.alert"
                    possible.update(self._modules((*folder, *word.split(".")), len(folder)))
        return Uses(frozenset(certain), frozenset(certain | possible))

    def _modules(self, name: tuple[str, ...], top: int = 0) -> Iterator[Path]:
        """A module, and the packages that it is in. The parts before ``top`` are those of a folder."""
        if name[top] not in _FRAMEWORKS:
            for end in range(top, len(name)):
                yield from self._by_module.get(name[: end + 1], ())

    def _named(self, folders: list[str], name: str) -> Iterator[Path]:
        paths = self._by_name.get(name, ())
        # Of files with one name, those in the folder that is named, if there are any.
        placed = [path for path in paths if folders and path.parent.name == folders[-1]]
        return (self.found[path] for path in placed or paths)

    def _ending_in(self, ending: str) -> set[Path]:
        if ending not in self._endings:
            names = (name for name in self._by_name if name.endswith(ending)) if "." in ending[:-1] else ()
            paths = (path for name in names for path in self._by_name[name])
            self._endings[ending] = {self.found[path] for path in paths if not self.layout.is_expected(path)}
        return self._endings[ending]
