"""The provider's flat files, written in lineproof's spelling with the same verdicts."""

from __future__ import annotations

import ast
from collections.abc import Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import Any

from lineproof.expected import loads
from lineproof.expected.document import Items, parse, plain, read_text
from lineproof.expected.flat import translate
from lineproof.expected.schema import FORMAT
from lineproof.expected.template.expressions import is_expression
from lineproof.expected.template.helpers import same
from lineproof.lint.dags import python_files
from lineproof.model.errors import LineproofError
from lineproof.model.findings import Location
from lineproof.record.yaml_writer import Block, Lines, block

Data = dict[str, Any]
_STOCK_ENV = ("None", "setup_jinja()")
#: An operator's ``event_count_assertions``, and where the DAG makes it.
Counts = tuple[Mapping[str, Any], Location]
_ENDS = ("complete", "fail", "abort")
_BLOCKS = ("start_and_end", "start", "running", "other", "end", *_ENDS)


def convert(path: Path, counts: Counts | None = None) -> str | None:
    """The YAML for a flat file; None if the file is not one."""
    events = parse(read_text(path), str(path))
    if not isinstance(events, Items):
        return None
    loads(read_text(path), path)  # Mistakes are reported at their lines in the flat file.
    document = plain(translate(events, path, *(counts or ())))
    runs, pooled = document.pop("runs", []), document.pop("events", [])
    sections: Data = {}
    if shared := _take_shared([entry for entry in runs if "task" in entry]):
        sections["all_tasks"] = _tidied(shared)
    for entry in runs:
        _take_both(entry)
    if runs:
        sections["runs"] = Lines(map(_tidied, runs))
    if pooled:
        sections["events"] = Lines(map(_tidied, pooled))
    parts = [{"format": FORMAT, **document}, *({key: value} for key, value in sections.items())]
    return "\n\n".join("\n".join(block(part)) for part in parts) + "\n"


def _take_shared(entries: Sequence[Data]) -> Data:
    """Move what all these runs' STARTs, ends and counts have in common out of them."""
    if len(entries) < 2:
        return {}
    shared = {
        name: _take([(entry, next(key for key in keys if key in entry)) for entry in entries])
        for name, keys in (("counts", ["counts"]), ("start", ["start"]), ("end", _ENDS))
    }
    _take_both(shared)
    return {name: value for name, value in shared.items() if value}


def _take_both(entry: Data) -> None:
    end = next(key for key in ("end", *_ENDS) if key in entry)
    entry["start_and_end"] = _take([(entry, "start"), (entry, end)])


def _take(places: Sequence[tuple[Data, str]]) -> Data:
    if not all(_is_plain(entry[key]) for entry, key in places):
        return {}
    common: Data = reduce(_common, [entry[key] for entry, key in places])
    for entry, key in places:
        entry[key] = _without(entry[key], common)
    return common


def _is_plain(value: Any) -> bool:
    return isinstance(value, dict) and not any(key.startswith("$") for key in value)


def _common(one: Data, other: Data) -> Data:
    common = {}
    for key, value in one.items():
        if key in other and same(value, other[key]):
            common[key] = value
        elif _is_plain(value) and _is_plain(other.get(key)) and (inner := _common(value, other[key])):
            common[key] = inner
    return common


def _without(template: Data, common: Data) -> Data:
    return {
        key: _without(value, common[key]) if key in common else value
        for key, value in template.items()
        if key not in common or not same(value, common[key])
    }


def _tidied(entry: Data) -> Block:
    tidy = Block(
        {key: value for key, value in entry.items() if key not in (*_BLOCKS, "match") and value != {}}
    )
    for key in (*_BLOCKS, "match"):
        if template := entry.get(key):
            tidy[key] = _dotted(template)
    return tidy


def _dotted(template: Any) -> Any:
    """Write an object that holds one key as a path, where that demands as much."""
    if isinstance(template, list):
        return list(map(_dotted, template))
    if not isinstance(template, dict):
        return template
    result = {}
    for key, given in template.items():
        value = given if key == "$literal" else _dotted(given)
        if not key.startswith("$") and _is_plain(value) and len(value) == 1:
            ((inner, leaf),) = value.items()
            if _demands_presence(leaf):
                result[f"{key}{'' if inner.startswith('[') else '.'}{inner}"] = leaf
                continue
        result[key] = value
    return result


def _demands_presence(template: Any) -> bool:
    if isinstance(template, dict):
        return _is_plain(template)
    return template is not None and (
        not is_expression(template) or "(result" in template or "{{ result" in template
    )


def operator_counts(dags: Sequence[Path]) -> dict[str, Counts]:
    """Each DAG's ``event_count_assertions`` by its id, read from the source without importing it."""
    found: dict[str, Counts] = {}
    for file in python_files(dags):
        try:
            tree = ast.parse(file.read_bytes(), str(file))
        except (SyntaxError, ValueError) as error:
            place = Location(str(file), getattr(error, "lineno", None))
            raise LineproofError(f"is not valid Python: {getattr(error, 'msg', error)}", place) from None
        names = {
            target.id: node.value
            for node in tree.body
            if isinstance(node, ast.Assign)
            for target in node.targets
            if isinstance(target, ast.Name)
        }
        for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
            given = {keyword.arg: keyword.value for keyword in call.keywords}
            if {"env", "file_path"} <= given.keys() and ast.unparse(given["env"]) not in _STOCK_ENV:
                message = (
                    "the operator has an `env` of its own, which no expected file can carry. Remove it first"
                )
                raise LineproofError(message, Location(str(file), call.lineno))
            if "event_count_assertions" in given and "file_path" in given:
                place, source = Location(str(file), call.lineno), given["file_path"]
                source = source.args[0] if isinstance(source, ast.Call) and len(source.args) == 1 else source
                try:
                    dag = str(_constant(source, names)).rpartition("/")[2].removesuffix(".json")
                    found[dag] = dict(_constant(given["event_count_assertions"], names)), place
                except (ValueError, TypeError, RecursionError):
                    message = (
                        "cannot read these counts from the source. Write them as $count in the flat file"
                    )
                    raise LineproofError(message, place) from None
    return found


def _constant(node: ast.expr | None, names: Mapping[str, ast.expr]) -> Any:
    if isinstance(node, ast.Constant):
        return node.value
    if isinstance(node, ast.Name) and node.id in names:
        return _constant(names[node.id], names)
    if isinstance(node, ast.JoinedStr):
        return "".join(str(_constant(part, names)) for part in node.values)
    if isinstance(node, ast.FormattedValue) and node.conversion == -1 and node.format_spec is None:
        return _constant(node.value, names)
    if isinstance(node, ast.Dict):
        return {_constant(k, names): _constant(v, names) for k, v in zip(node.keys, node.values, strict=True)}
    raise ValueError
