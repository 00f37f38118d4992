"""The ``[tool.lineproof]`` table of the nearest ``pyproject.toml``."""

from __future__ import annotations

import json
import math
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from os.path import relpath
from pathlib import Path
from typing import Any

from lineproof.model.errors import LineproofError
from lineproof.model.findings import Location
from lineproof.model.validation import first_violation
from lineproof.model.values import dig

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_PATH = {"description": "a path", "type": "string"}
_PATHS = {
    "description": "a path or a list of paths",
    "type": ["string", "array"],
    "items": {"type": "string"},
}
_KEYS = {
    "dags": _PATHS,
    "expected": _PATH,
    "plugins": _PATH,
    "local_settings": _PATH,
    "python_path": _PATHS,
    "config": {"description": "a table", "type": "object"},
    "timeout": {"description": "a number of seconds above 0", "type": "number", "exclusiveMinimum": 0},
    "schemas": _PATHS,
    "max_event_bytes": {"description": "a whole number above 0", "type": "integer", "minimum": 1},
    "waivers": {"description": "a list of tables", "type": "array", "items": {"type": "object"}},
}
_SCHEMA = {"description": "a table", "type": "object", "properties": _KEYS, "additionalProperties": False}
_LOCAL_SETTINGS = "airflow_local_settings.py"


@dataclass(frozen=True, slots=True)
class Settings:
    """A project's defaults. Paths are relative to the folder that holds ``pyproject.toml``."""

    dags: tuple[Path, ...] = (Path("dags"),)
    expected: Path = Path("expected_events")
    #: Airflow's plugins folder. Like the next, it need not exist unless the user named it.
    plugins: Path = Path("plugins")
    #: The folder that holds ``airflow_local_settings.py``.
    local_settings: Path = Path("config")
    #: Folders from which DAGs and plugins may import.
    python_path: tuple[Path, ...] = (Path(),)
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
        table = dig(tomllib.loads(text), "tool", "lineproof")
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise LineproofError(f"is not valid TOML in UTF-8: {error}", Location(str(file))) from None
    if table is None:
        return Settings()
    values = _validated(table, file, text)

    def paths(key: str, default: list[str]) -> tuple[Path, ...]:
        given = values.get(key, default)
        return tuple(file.parent / path for path in ([given] if isinstance(given, str) else given))

    def folders(key: str, default: str) -> tuple[Path, ...]:
        found = paths(key, [default])
        for folder in found if key in values else ():
            if not folder.is_dir():
                problem = "is not a folder" if folder.exists() else "does not exist"
                raise _error(f"{key} names {folder}, which {problem}", key, file, text)
        return found

    [local_settings] = folders("local_settings", "config")
    if "local_settings" in values and not (local_settings / _LOCAL_SETTINGS).is_file():
        problem = f"local_settings names {local_settings}, which holds no {_LOCAL_SETTINGS}"
        raise _error(problem, "local_settings", file, text)
    return Settings(
        dags=paths("dags", ["dags"]),
        expected=paths("expected", ["expected_events"])[0],
        plugins=folders("plugins", "plugins")[0],
        local_settings=local_settings,
        python_path=folders("python_path", "."),
        config=_flattened(values.get("config", {})),
        timeout=values.get("timeout", Settings().timeout),
        schemas=paths("schemas", []),
        max_event_bytes=values.get("max_event_bytes"),
        waivers=tuple(values.get("waivers", ())),
        file=file,
    )


def _validated(table: Any, file: Path, text: str) -> dict[str, Any]:
    """The table, with ``_`` for each ``-`` in its keys."""
    values: Any = table
    if isinstance(table, dict):
        values = {key.replace("-", "_"): value for key, value in table.items()}
    if violation := first_violation(_SCHEMA, values):
        key = "".join(map(str, violation.path))
        if violation.kind == "unknown":
            raise _error(f"has no setting {key!r}. {violation.wanted}", key, file, text)
        raise _error(f"{key} must be {violation.wanted}, not {violation.value!r}".lstrip(), key, file, text)
    # TOML has nan and inf, which JSON Schema does not know.
    if not math.isfinite(timeout := values.get("timeout", 1)):
        raise _error(f"timeout must be a number of seconds above 0, not {timeout}", "timeout", file, text)
    return dict(values)


def _error(problem: str, key: str, file: Path, text: str) -> LineproofError:
    name = re.escape(key).replace("_", "[-_]")
    pattern = rf"""^\[tool\.lineproof(?:\.{name}\b|.*?^[ \t]*["']?{name}["']?[ \t]*[=.])"""
    found = re.search(pattern, text, re.MULTILINE | re.DOTALL)
    line = text.count("\n", 0, found.end()) + 1 if found else None
    return LineproofError(f"[tool.lineproof] {problem}", Location(str(file), line))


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
