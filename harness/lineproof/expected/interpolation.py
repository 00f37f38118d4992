"""Expand ``${NAME}`` and ``${NAME:-default}`` from the environment."""

from __future__ import annotations

import os
import re
from typing import Any

from lineproof.expected.document import Items, Table
from lineproof.model.errors import LineproofError
from lineproof.model.findings import Location

#: Only the engine knows this folder, so it expands this name itself.
_ENGINE_VARIABLE = "AIRFLOW_HOME"
_REFERENCE = re.compile(
    r"""
      (?P<escape> \$\$\{ )
    | \$\{ (?P<name> [A-Za-z_]\w* ) (?: :- (?P<default> (?: [^{}] | \{[^{}]*\} )* ) )? \}
    | (?P<invalid> \$\{ \s* [A-Za-z_]\w* \s* (?: [-:?+=}] | $ ) )
    """,
    re.VERBOSE | re.ASCII,
)


def has_reference(text: str) -> bool:
    return _REFERENCE.search(text) is not None


def interpolate(value: Any, place: Location, *, missing_ok: bool = False) -> Any:
    """Return a copy with every string value expanded. With ``missing_ok``, an unset name is left as it is."""
    if isinstance(value, Table):
        table = Table(value.place)
        for key, child in value.items():
            table.put(key, interpolate(child, value.at(key), missing_ok=missing_ok), value.at(key))
        return table
    if isinstance(value, Items):
        items = Items(value.place)
        for child, at in zip(value, value.places, strict=True):
            items.add(interpolate(child, at, missing_ok=missing_ok), at)
        return items
    if isinstance(value, str):
        return _REFERENCE.sub(lambda found: _replacement(found, place, missing_ok), value)
    return value


def _replacement(found: re.Match[str], place: Location, missing_ok: bool) -> str:
    name, default = found["name"], found["default"]
    if found["escape"]:
        return "${"
    if found["invalid"]:
        advice = "Write ${NAME} or ${NAME:-default}, or $${ for a literal ${"
        raise LineproofError(f"{found['invalid']!r} does not start a valid reference. {advice}", place)
    if name == _ENGINE_VARIABLE:
        return f"${{{name}}}"
    value = os.environ.get(name)
    # As in a shell, the default also replaces an empty value.
    if default is not None and not value:
        return str(interpolate(default, place, missing_ok=missing_ok))
    if value is None and not missing_ok:
        raise LineproofError(
            f"the environment variable {name} is not set. Export it, give a default as in "
            f"${{{name}:-default}}, or write $${{{name}}} to keep this text",
            place,
        )
    return found[0] if value is None else value
