"""Scenario by version, as text, Markdown or JSON."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from lineproof.diff.matrix import Column, Matrix
from lineproof.model.findings import UNUSABLE_INPUT
from lineproof.output.text.changes import difference_data, difference_markdown, difference_text, markdown_code
from lineproof.output.text.data import verdict_json
from lineproof.output.text.digest import counted
from lineproof.output.text.text import headline, printable

_NOT_RUN = "-"
_OVERALL = ("passed", "FAILED", "ERROR")


def _versions(column: Column) -> tuple[str, str]:
    return column.airflow or "unknown", column.provider or "unknown"


def _rows(matrix: Matrix) -> Iterator[tuple[str, list[str]]]:
    statuses = [column.statuses for column in matrix.columns]
    for name in matrix.scenarios:
        yield name, [of.get(name, _NOT_RUN).replace("failed", "FAILED") for of in statuses]
    # A column can fail with no scenario to show for it.
    if any(column.exit_status and "failed" not in column.statuses.values() for column in matrix.columns):
        yield "(overall)", [_OVERALL[column.exit_status] for column in matrix.columns]


def _failures(matrix: Matrix) -> Iterator[tuple[str, list[str]]]:
    """Each unusable input with its details, and the first failure of each scenario."""
    for column in matrix.columns:
        errors = [finding for finding in column.verdict.findings if finding.severity == "error"]
        if column.exit_status and not errors:  # --strict
            errors = list(column.verdict.findings)
        counts = Counter(finding.scenario for finding in errors if finding.rule != UNUSABLE_INPUT)
        for finding in errors:
            if finding.rule == UNUSABLE_INPUT:
                first, *rest = f"{finding.message}\n{finding.detail or ''}".splitlines()
                yield f"{column.name}: {first}", rest
            elif count := counts.pop(finding.scenario, 0):
                more = f" (and {counted(count - 1, 'other error')})" if count > 1 else ""
                yield f"{column.name}: [{finding.rule}] {headline(finding)}{more}", []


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
    failures = ["\n  ".join(map(printable, [first, *rest])) for first, rest in _failures(matrix)]
    blocks = ["\n".join(lines), "\n".join(failures)]
    for upgrade in matrix.upgrades:
        title = "== Airflow {}, provider {} -> Airflow {}, provider {}".format(
            *_versions(upgrade.old), *_versions(upgrade.new)
        )
        blocks.append(f"{printable(title)}\n{difference_text(upgrade.difference)}")
    return "\n\n".join(filter(None, blocks))


def matrix_markdown(matrix: Matrix) -> str:
    heads = ["Airflow {}<br>provider {}".format(*map(markdown_code, _versions(c))) for c in matrix.columns]
    lines = [f"| scenario | {' | '.join(heads)} |", "|---" * (len(heads) + 1) + "|"]
    lines += [f"| {markdown_code(name)} | {' | '.join(cells)} |" for name, cells in _rows(matrix)]
    failures = "\n".join(
        f"- {markdown_code(' '.join([first, *map(str.strip, rest)]))}" for first, rest in _failures(matrix)
    )
    blocks = ["\n".join(lines), failures, *(difference_markdown(one.difference) for one in matrix.upgrades)]
    return "\n\n".join(filter(None, blocks))


def matrix_data(matrix: Matrix) -> dict[str, Any]:
    findings = [
        {**finding, "capture": column.name}
        for column in matrix.columns
        for finding in json.loads(verdict_json(column.verdict))["findings"]
    ]
    captures = [
        {
            "name": c.name,
            "airflow": c.airflow,
            "provider": c.provider,
            "ok": not c.exit_status,
            "scenarios": c.statuses,
        }
        for c in matrix.columns
    ]
    upgrades = [difference_data(upgrade.difference) for upgrade in matrix.upgrades]
    return {"ok": not matrix.exit_status, "findings": findings, "captures": captures, "upgrades": upgrades}
