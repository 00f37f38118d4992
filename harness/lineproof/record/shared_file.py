"""A project's ``_shared.yaml`` while ``record`` works on it."""

from __future__ import annotations

import fcntl
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from lineproof.expected import ExpectedFile, loads
from lineproof.expected.document import read_text
from lineproof.expected.files import ENDINGS, find_files
from lineproof.expected.model import SharedFile
from lineproof.expected.schema import FORMAT
from lineproof.expected.shared import SHARED_NAME, find_shared, is_shared, loads_shared
from lineproof.record.facts import FactReader
from lineproof.record.inheriting import new_bases, new_operators
from lineproof.record.layout import yaml_text
from lineproof.record.sharing import Draft
from lineproof.record.update.editing import Editor
from lineproof.record.update.versions import stamp
from lineproof.record.yaml_writer import Block

# So many of a DAG's runs are enough to see what is usual.
_VOTERS = 300
_COMMENT = "# What Airflow says in every DAG. An entry `extends` a template, and says what differs.\n"


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """pytest's workers record side by side. Locking a folder leaves no file in the project."""
    above = next(parent for parent in folder.absolute().parents if parent.is_dir())
    descriptor = os.open(above, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


class SharedText:
    """``before`` is on disk, ``added`` also has the new templates, and ``text`` also has the updates."""

    def __init__(self, folder: Path, airflow: str | None, provider: str | None) -> None:
        self.airflow, self.provider = airflow, provider
        found = find_shared(folder)
        #: False where one file is recorded in a project that has no shared file: it then stands alone.
        self.wanted = bool(found) or folder.is_dir() or folder.suffix.lower() not in ENDINGS
        top = next((parent for parent in folder.parents if parent.name == "expected_events"), folder)
        self.path = found or top / SHARED_NAME
        self.before = read_text(found) if found else ""
        self._read = lru_cache(maxsize=3)(self._parsed)
        self.reset()

    def reset(self) -> None:
        self.added = self.text = self.before
        self.notes: tuple[str, ...] = ()

    def _parsed(self, text: str) -> SharedFile:
        return (
            loads_shared(text, self.path, airflow=self.airflow, provider=self.provider)
            if text
            else SharedFile()
        )

    def as_saved(self, update: bool) -> SharedFile:
        return self._read(self.text if update else self.added)

    def load(self, text: str, path: Path, shared: SharedFile | None = None) -> ExpectedFile:
        return loads(
            text, path, airflow=self.airflow, provider=self.provider, shared=shared or self._read(self.text)
        )

    def serves_only(self, paths: Sequence[Path]) -> bool:
        """Whether the project has no other expected files that could rely on it."""
        own = {path.resolve() for path in paths}
        return all(is_shared(file) or file.resolve() in own for file in find_files(self.path.parent))

    def add_templates(self, dags: Sequence[Sequence[Draft]], reader: FactReader) -> None:
        """Add the templates that the project lacks. Those that it has are never changed for a new DAG."""
        dags = [drafts[:: len(drafts) // _VOTERS + 1] for drafts in dags]
        for make in (new_bases, new_operators) if self.wanted else ():
            if not (templates := make(dags, self._read(self.text), reader)):
                continue
            versions = stamp(self.airflow, self.provider)
            head = {"recorded_with": [versions]} if versions else {}
            if not self.text:
                self.text = _COMMENT + yaml_text(
                    Block(format=FORMAT, **head), {"templates": Block(templates)}
                )
                continue
            editor = Editor(self.text, self.path)
            if head and not editor.root.get("recorded_with"):
                editor.set(editor.root, "recorded_with", head["recorded_with"])
            if known := editor.root.own("templates"):
                for name, template in templates.items():
                    editor.set(known, name, template)
            else:
                editor.set(editor.root, "templates", Block(templates))
            self.text = editor.result()
        self.added = self.text
