"""Scenario by version, as text, Markdown or JSON."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from lineproof.diff.matrix import Column, Matrix
from lineproof.output.text.changes import difference_data, difference_markdown, difference_text, markdown_code
from lineproof.output.text.data import verdict_json
from lineproof.output.text.digest import counted
from lineproof.output.text.text import headline, printable

_NOT_RUN = "-"


def _versions(column: Column) -> tuple[str, str]:
    return column.airflow or "unknown", column.provider or "unknown"


def _rows(matrix: Matrix) -> Iterator[tuple[str, list[str]]]:
    statuses = [column.statuses for column in matrix.columns]
    for name in matrix.scenarios:
        yield name, [of.get(name, _NOT_RUN).replace("failed", "FAILED") for of in statuses]


def _failures(matrix: Matrix) -> Iterator[str]:
    """The first error of each scenario that failed. `verify` tells the rest."""
    for column in matrix.columns:
        errors = [finding for finding in column.verdict.findings if finding.severity == "error"]
        counts = Counter(finding.scenario for finding in errors)
        for finding in errors:
            if count := counts.pop(finding.scenario, 0):
                more = f" (and {counted(count - 1, 'other error')})" if count > 1 else ""
                yield f"{column.name}: [{finding.rule}] {headline(finding)}{more}"


def matrix_text(matrix: Matrix) -> str:
    airflows, providers = zip(*map(_versions, matrix.columns), strict=True)
    table = [
        ["Airflow", *airflows],
        ["provider", *providers],
        *([name, *cells] for name, cells in _rows(matrix)),
    ]
    table = [[printable(cell) for cell in row] for row in table]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table]
    lines.insert(2, "  ".join("-" * width for width in widths))
    blocks = ["\n".join(lines), "\n".join(map(printable, _failures(matrix)))]
    for old, new, upgrade in zip(matrix.columns, matrix.columns[1:], matrix.upgrades, strict=False):
        title = "== Airflow {}, provider {} -> Airflow {}, provider {}".format(
            *_versions(old), *_versions(new)
        )
        blocks.append(f"{printable(title)}\n{difference_text(upgrade)}")
    return "\n\n".join(filter(None, blocks))


def matrix_markdown(matrix: Matrix) -> str:
    heads = ["Airflow {}<br>provider {}".format(*map(markdown_code, _versions(c))) for c in matrix.columns]
    lines = [f"| scenario | {' | '.join(heads)} |", "|---" * (len(heads) + 1) + "|"]
    lines += [f"| {markdown_code(name)} | {' | '.join(cells)} |" for name, cells in _rows(matrix)]
    failures = "\n".join(f"- {markdown_code(line)}" for line in _failures(matrix))
    blocks = ["\n".join(lines), failures, *map(difference_markdown, matrix.upgrades)]
    return "\n\n".join(filter(None, blocks))


def matrix_data(matrix: Matrix) -> dict[str, Any]:
    findings = [
        {**finding, "capture": column.name}
        for column in matrix.columns
        for finding in json.loads(verdict_json(column.verdict))["findings"]
    ]
    captures = [
        {"name": c.name, "airflow": c.airflow, "provider": c.provider, "scenarios": c.statuses}
        for c in matrix.columns
    ]
    upgrades = list(map(difference_data, matrix.upgrades))
    return {"ok": matrix.ok, "findings": findings, "captures": captures, "upgrades": upgrades}
