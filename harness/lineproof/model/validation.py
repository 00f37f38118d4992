"""Check lineproof's own files (settings, ledgers, mappings) against a JSON Schema, and word the problem."""

from __future__ import annotations

from contextlib import suppress
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from lineproof.model.values import KeyPath

if TYPE_CHECKING:
    from jsonschema import ValidationError


class Violation(NamedTuple):
    """The first thing that is wrong with a document."""

    kind: Literal["unknown", "missing", "invalid"]
    #: The key that is unknown or missing, or whose value is invalid.
    path: KeyPath
    #: For an invalid value, the nearest ``description`` in the schema. For an unknown key, advice.
    wanted: str = ""
    value: Any = None


def first_violation(schema: dict[str, Any], document: Any) -> Violation | None:
    # jsonschema takes longer to import than a small capture takes to verify, and is slow on a large ledger.
    # So the compiled validator, which `verify` loads anyway, lets a valid document through.
    import jsonschema_rs

    with suppress(ValueError):  # a value that JSON lacks, such as a TOML date
        if jsonschema_rs.validator_for(schema).is_valid(document):
            return None
    from jsonschema import Draft202012Validator

    error = next(Draft202012Validator(schema).iter_errors(document), None)
    return None if error is None else _violation(error, schema, document)


def _violation(error: ValidationError, schema: Any, document: Any) -> Violation:
    path: KeyPath = tuple(error.absolute_path)
    failed: Any = error.schema
    instance: Any = error.instance
    if error.validator == "additionalProperties":
        known = list(failed["properties"])
        key = str(next(key for key in instance if key not in known))
        close = get_close_matches(key.lower(), known, n=1)
        advice = f"Did you mean {close[0]!r}?" if close else f"It takes {', '.join(known)}."
        return Violation("unknown", (*path, key), advice)
    if error.validator == "required":
        return Violation("missing", (*path, next(key for key in failed["required"] if key not in instance)))
    described, depth = (0, schema.get("description", "valid")), 0
    steps = iter(list(error.absolute_schema_path)[:-1])
    for keyword in steps:
        schema = schema[keyword][next(steps)] if keyword == "properties" else schema[keyword]
        depth += keyword in ("properties", "additionalProperties", "items")
        if isinstance(schema, dict) and "description" in schema:
            described = depth, schema["description"]
    path = path[: described[0]]
    for step in path:
        document = document[step]
    return Violation("invalid", path, described[1], document)
