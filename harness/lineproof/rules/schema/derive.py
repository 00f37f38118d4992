"""Derive JSON Schemas from openlineage-python's generated classes.

``python -m lineproof.rules.schema.derive`` rewrites ``derived.json``. That file is shipped, so that a verdict
does not depend on which client is installed, and ``verify`` need not spend its start-up importing one.
"""

from __future__ import annotations

import json
import pkgutil
import types
from enum import Enum
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal, Union, cast, get_args, get_origin, get_type_hints

import attrs

from lineproof.rules.schema import registry

_PACKAGE = "openlineage.client.generated"
_SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean"}
# The classes check a format in a validator, which gives itself away by the function it calls.
_FORMATS = {"UUID": "uuid", "isoparse": "date-time", "urlparse": "uri"}
# Required by the specification, though the client fills them in.
_FILLED_IN = frozenset({"producer", "schemaURL", "_producer", "_schemaURL"})
_NAMED_IN_FULL = {"dependentRequired": {"name": ["namespace"], "namespace": ["name"]}}
# What the specification demands and the classes do not express.
_BEYOND_THE_CLASSES: dict[str, dict[str, Any]] = {
    "base.JobEvent": {"not": {"required": ["run"]}},
    "base.DatasetEvent": {"not": {"required": ["job", "run"]}},
    "execution_parameters_run.ExecutionParameter": {"additionalProperties": False},
    "job_type_job.EmissionPattern": {"allOf": [{"properties": {"windowDuration": {"minimum": 1}}}]},
    "lineage.LineageJobEntry": _NAMED_IN_FULL,
    "lineage.LineageJobInput": _NAMED_IN_FULL,
}


def derive() -> dict[str, Any]:
    """A schema for each class under ``$defs``, and under ``facets`` the definition for each facet's URL."""
    base = import_module(f"{_PACKAGE}.base")
    definitions, facets = {}, {}
    for found in pkgutil.iter_modules(import_module(_PACKAGE).__path__):
        module = import_module(f"{_PACKAGE}.{found.name}")
        for cls in vars(module).values():
            if isinstance(cls, type) and attrs.has(cls) and cls.__module__ == module.__name__:
                definitions[_name(cls)] = _object(cls)
                if issubclass(cls, base.BaseFacet) and module is not base:
                    facets[cast(Any, cls)._get_schema()] = _name(cls)
    for name, (newest, schema) in registry.FACETS.items():
        definitions[f"registry.{name}"] = schema | {"allOf": [{"$ref": "#/$defs/base.BaseFacet"}]}
        facets[f"https://openlineage.io/spec/facets/{newest}/{name}.json#/$defs/{name}"] = f"registry.{name}"
    return {"openlineage-python": version("openlineage-python"), "facets": facets, "$defs": definitions}


def _name(cls: type) -> str:
    return f"{cls.__module__.rpartition('.')[2]}.{cls.__name__}"


def _object(cls: type) -> dict[str, Any]:
    hints = get_type_hints(cls)
    schema: dict[str, Any] = {"type": "object", "properties": {}, "required": []}
    for field in attrs.fields(cls):
        hint = hints[field.name]
        schema["properties"][field.name] = _schema(hint)
        if field.default is attrs.NOTHING or field.name in _FILLED_IN or get_origin(hint) is Literal:
            schema["required"].append(field.name)
        for validator in filter(None, getattr(field.validator, "_validators", [field.validator])):
            for called in _FORMATS.keys() & validator.__code__.co_names:
                schema["properties"][field.name]["format"] = _FORMATS[called]
    return schema | _BEYOND_THE_CLASSES.get(_name(cls), {})


def _schema(hint: Any) -> dict[str, Any]:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, types.UnionType):
        # None means that the key may be left out. The specification never allows null.
        options = [_schema(argument) for argument in arguments if argument is not type(None)]
        return options[0] if len(options) == 1 else {"anyOf": options}
    if origin is list:
        return {"type": "array", "items": _schema(arguments[0])}
    if origin is dict:
        return {"type": "object", "additionalProperties": _schema(arguments[1])}
    if origin is Literal:
        return {"enum": list(arguments)}
    if hint is Any:
        return {}
    if hint in _SCALARS:
        return {"type": _SCALARS[hint]}
    if issubclass(hint, Enum):
        return {"enum": [member.value for member in hint]}
    return {"$ref": f"#/$defs/{_name(hint)}"}


def as_text(derived: dict[str, Any]) -> str:
    """One definition a line, so that an upgrade of the client reads well as a diff."""

    def table(rows: dict[str, Any]) -> str:
        return (
            "{\n"
            + ",\n".join(f"  {json.dumps(key)}: {json.dumps(rows[key])}" for key in sorted(rows))
            + "\n }"
        )

    parts = (f' "{key}": {table(v) if isinstance(v, dict) else json.dumps(v)}' for key, v in derived.items())
    return "{\n" + ",\n".join(parts) + "\n}\n"


if __name__ == "__main__":
    Path(__file__).with_name("derived.json").write_text(as_text(derive()), encoding="utf-8")
