"""The ``[tool.lineproof]`` table of the nearest ``pyproject.toml``."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from os.path import relpath
from pathlib import Path
from typing import Any

from lineproof.model.errors import LineproofError
from lineproof.model.findings import Location

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_PATHS = ("a path or a list of paths", (str, list), str)
# For each key: what it must be in words, its types, and the type of its items.
_KEYS: dict[str, tuple[str, tuple[type, ...], type]] = {
    "dags": _PATHS,
    "expected": ("a path", (str,), object),
    "config": ("a table", (dict,), object),
    "timeout": ("a number of seconds above 0", (int, float), object),
    "schemas": _PATHS,
    "max_event_bytes": ("a whole number above 0", (int,), object),
    "waivers": ("a list of tables", (list,), dict),
}


@dataclass(frozen=True, slots=True)
class Settings:
    """A project's defaults. Paths are relative to the folder that holds ``pyproject.toml``."""

    dags: tuple[Path, ...] = (Path("dags"),)
    expected: Path = Path("expected_events")
    #: Airflow configuration for every scenario, by ``section.key``.
    config: Mapping[str, str] = field(default_factory=dict)
    timeout: float = 300
    schemas: tuple[Path, ...] = ()
    max_event_bytes: int | None = None
    waivers: tuple[Mapping[str, Any], ...] = ()
    #: None when no file has a ``[tool.lineproof]`` table.
    file: Path | None = None


def load_settings(start: Path | None = None) -> Settings:
    """Read the settings of the project that ``start``, by default the working directory, lies in."""
    start = (start or Path.cwd()).resolve()
    file = next((f for folder in (start, *start.parents) if (f := folder / "pyproject.toml").is_file()), None)
    if file is None:
        return Settings()
    file = Path(relpath(file))
    try:
        text = file.read_text(encoding="utf-8-sig")
        table = tomllib.loads(text).get("tool", {}).get("lineproof")
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise LineproofError(f"is not valid TOML in UTF-8: {error}", Location(str(file))) from None
    if table is None:
        return Settings()
    values = {_checked(key, value, file, text): value for key, value in table.items()}

    def paths(key: str, default: list[str]) -> tuple[Path, ...]:
        given = values.get(key, default)
        return tuple(file.parent / path for path in ([given] if isinstance(given, str) else given))

    return Settings(
        dags=paths("dags", ["dags"]),
        expected=paths("expected", ["expected_events"])[0],
        config=_flattened(values.get("config", {})),
        timeout=values.get("timeout", Settings().timeout),
        schemas=paths("schemas", []),
        max_event_bytes=values.get("max_event_bytes"),
        waivers=tuple(values.get("waivers", ())),
        file=file,
    )


def _checked(key: str, value: Any, file: Path, text: str) -> str:
    """Return the key's proper spelling, or say what is wrong with it or its value."""
    name = key.replace("-", "_")
    found = re.search(rf"^\[tool\.lineproof.*?\b{re.escape(key)}\b", text, re.MULTILINE | re.DOTALL)
    location = Location(str(file), text.count("\n", 0, found.end()) + 1 if found else None)
    if name not in _KEYS:
        close = get_close_matches(name.lower(), _KEYS, n=1)
        advice = f"Did you mean {close[0]!r}?" if close else f"It takes {', '.join(_KEYS)}."
        raise LineproofError(f"[tool.lineproof] has no setting {key!r}. {advice}", location)
    words, types, item_type = _KEYS[name]
    items = value if isinstance(value, list) else ()
    positive = not isinstance(value, int | float) or value > 0
    if type(value) not in types or not positive or not all(isinstance(item, item_type) for item in items):
        raise LineproofError(f"[tool.lineproof] {key} must be {words}, not {value!r}", location)
    return name


def _flattened(config: Mapping[str, Any]) -> dict[str, str]:
    """TOML reads ``core.parallelism = 4`` as a nested table, and ``"core.parallelism" = 4`` as one key."""
    flat: dict[str, Any] = {}
    for name, value in config.items():
        nested = isinstance(value, dict) and "." not in name
        flat.update({f"{name}.{key}": inner for key, inner in value.items()} if nested else {name: value})
    return {key: as_text(value) for key, value in flat.items()}


def as_text(value: object) -> str:
    """A setting's value as airflow.cfg would hold it."""
    return value if isinstance(value, str) else json.dumps(value, default=str)
