"""Findings as GitHub Actions annotations, on the expected file's line."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from lineproof.model.findings import Finding
from lineproof.output.text.digest import digest
from lineproof.output.text.text import group_lines, headline, printable


def on_github() -> bool:
    return os.environ.get("GITHUB_ACTIONS", "").lower() == "true"


def github_annotations(findings: Iterable[Finding]) -> Iterator[str]:
    """One workflow command for each error and warning that the text shows."""
    for group in digest(f for f in findings if f.severity != "unchecked")[0]:
        finding = group[0]
        properties = {}
        if finding.location:
            properties["file"] = _in_workspace(finding.location.file)
            if finding.location.line:
                properties["line"] = str(finding.location.line)
        properties["title"] = f"lineproof: {finding.rule}"
        listed = ",".join(
            f"{key}={_escaped(printable(value)).replace(':', '%3A').replace(',', '%2C')}"
            for key, value in properties.items()
        )
        body = "\n".join([headline(finding), *group_lines(group)])
        yield f"::{finding.severity} {listed}::{_escaped(body)}"


def _escaped(text: str) -> str:
    return text.replace("%", "%25").replace("\n", "%0A")


def _in_workspace(file: str) -> str:
    """GitHub looks for the file from the repository's root, wherever the command ran."""
    path, root = Path(file).resolve(), Path(os.environ.get("GITHUB_WORKSPACE") or ".").resolve()
    return path.relative_to(root).as_posix() if path.is_relative_to(root) else file
