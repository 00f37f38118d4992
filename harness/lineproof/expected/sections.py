"""The sections of a file other than its runs. Each function reads one item, whose form is already checked."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from pathlib import Path

from lineproof.expected.checks import BUILT_IN
from lineproof.expected.document import Table, listed
from lineproof.expected.entries import positions, subjects
from lineproof.expected.model import (
    COORDINATES,
    Binding,
    CatalogExpectation,
    KnownBug,
    LogExpectation,
    NotEmitted,
    Selector,
    Waiver,
)
from lineproof.expected.schema import one_of, reject_keys
from lineproof.expected.template.compiling import check_variables, compile_template, variables_used
from lineproof.expected.template.counts import SOME, parse_count
from lineproof.expected.template.paths import FieldPath, parse_path
from lineproof.expected.versions import PRODUCTS, Versions, in_words
from lineproof.model.errors import LineproofError
from lineproof.model.values import path_text


def binding(table: Table, dag: str | None) -> Binding:
    kind = one_of(table, "same", "distinct", "parent", "ends_before")
    of_values = kind in ("same", "distinct")
    path = parse_path(table[kind], table.at(kind)) if of_values else None
    others = [] if of_values else listed(table[kind])
    for part in [] if of_values else [table, *listed(table["runs"]), *others]:
        reject_keys(part, kind, "event", "path")
    return Binding(
        kind,
        table.place,
        tuple(_selector(selector, dag, path) for selector in listed(table["runs"])),
        tuple(_selector(selector, dag, None) for selector in others),
        table.get("event"),
        tuple(COORDINATES.get(name, name) for name in listed(table.get("per", []))),
    )


def _selector(table: Table, dag: str | None, path: FieldPath | None) -> Selector:
    if not any(key in table for key in ("task", "dag", "job")):
        raise LineproofError('a selector needs a `task`, a `dag` or a `job`; "*" is any', table.place)
    wanted = {
        key: tuple(positions(table[name], table.place)) for name, key in COORDINATES.items() if name in table
    }
    wanted |= {key: tuple(listed(table[key])) for key in ("ends", "namespace") if key in table}
    path = parse_path(table["path"], table.at("path")) if "path" in table else path
    return Selector(tuple(subjects(table, dag, table.place)), table.place, wanted, path)


def log(table: Table) -> LogExpectation:
    key = one_of(table, "contains", "matches")
    try:
        pattern = re.compile(re.escape(table[key]) if key == "contains" else table[key])
    except (re.error, OverflowError, RecursionError) as error:
        raise LineproofError(f"`matches` is not a regular expression: {error}", table.at(key)) from None
    count = parse_count(table["count"], table.at("count")) if "count" in table else SOME
    narrowing = (table.get(name) for name in ("level", "logger", "dag", "task"))
    return LogExpectation(
        f"{key} {json.dumps(table[key], ensure_ascii=False)}", pattern, count, table.place, *narrowing
    )


def catalog(table: Table, dag: str | None, file: Path) -> Iterator[CatalogExpectation]:
    given = table.get("values", {})
    if "require" not in table and "values" not in table:
        raise LineproofError("this entry needs `require` or `values`", table.place)
    values = {name: compile_template(value, given.at(name)) for name, value in given.items()}
    check_variables(variables_used(values.values()), BUILT_IN)
    consumer = table.get("consumer", "atlan")
    consumer = str(file.parent / consumer) if Path(consumer).suffix else consumer
    for subject in subjects(table, dag, table.place):
        yield CatalogExpectation(
            consumer, subject, table.place, tuple(listed(table.get("require", []))), values
        )


def not_emitted(table: Table, versions: Versions) -> list[NotEmitted]:
    paths = [parse_path(text, table.at("fields")) for text in listed(table["fields"])]
    if "emitted_by" in table and versions.holds(table["emitted_by"], table.at("emitted_by")):
        return []
    return [NotEmitted(path, table.get("reason"), table.place) for path in paths]


def waivers(table: Table, dag: str | None) -> Iterator[Waiver]:
    if not any(key in table for key in ("task", "dag", "job")):
        raise LineproofError("a waiver needs the `task`, `dag` or `job` that it is for", table.place)
    for subject in subjects(table, dag, table.place):
        yield Waiver(table["rule"], subject.job, table["reason"], table.place)


def known_bugs(table: Table, dag: str | None, versions: Versions) -> list[KnownBug]:
    condition = table.without(*(key for key in table if key not in PRODUCTS))
    if not condition:
        raise LineproofError("a known bug needs its range of `airflow` or `provider` versions", table.place)
    named = any(key in table for key in ("task", "dag", "job"))
    jobs = [subject.job for subject in subjects(table, dag, table.place)] if named else [None]
    path = path_text(parse_path(table["path"], table.at("path")).steps) if "path" in table else None
    if not versions.holds(condition, table.place):
        return []
    return [
        KnownBug(table["rule"], table["reason"], in_words(condition), table.place, job, path) for job in jobs
    ]
