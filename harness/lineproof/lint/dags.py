"""Whether a DAG id can come from some DAG file, judged from the source alone."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from lineproof.expected.document import did_you_mean
from lineproof.model.errors import LineproofError
from lineproof.model.findings import Finding, Location

_ID = re.compile(r"[\w.-]+")
_ANY = "[\\w.-]*"


def python_files(paths: Sequence[Path]) -> Iterator[Path]:
    for path in paths:
        if not path.exists():
            raise LineproofError("no such file or folder", Location(str(path)))
        yield from sorted(path.rglob("*.py")) if path.is_dir() else [path]


class DagNames:
    """Every text that the DAG files spell out or could build. It errs towards finding the DAG."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths = paths
        self._words: set[str] = set()
        self._patterns: set[str] = set()
        for file in python_files(paths):
            self._words.add(file.stem)
            try:
                tree = ast.parse(file.read_bytes())
            except (SyntaxError, ValueError):
                self._words.update(_ID.findall(file.read_text(encoding="utf-8", errors="replace")))
                continue
            for node in ast.walk(tree):
                if isinstance(node, ast.FunctionDef):
                    self._words.add(node.name)
                elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                    self._words.update([node.value] if _ID.fullmatch(node.value) else [])
                elif isinstance(node, ast.JoinedStr | ast.BinOp) and re.search(
                    r"[A-Za-z]{2}", built := _pattern(node)
                ):
                    self._patterns.add(re.sub(f"({re.escape(_ANY)})+", lambda _: _ANY, built))

    def check(self, dag: str, file: Path) -> Iterator[Finding]:
        if dag not in self._words and not any(re.fullmatch(pattern, dag) for pattern in self._patterns):
            yield Finding(
                "no-such-dag",
                f"no file in {', '.join(map(str, self._paths))} names the DAG {dag!r}",
                location=Location(str(file), 1),
                hint=did_you_mean(dag, self._words) or "Add the DAG, or delete this file.",
            )


def _pattern(node: ast.expr) -> str:
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return re.escape(node.value)
    if isinstance(node, ast.JoinedStr):
        return "".join(map(_pattern, node.values))
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        return _pattern(node.left) + _pattern(node.right)
    return _ANY
