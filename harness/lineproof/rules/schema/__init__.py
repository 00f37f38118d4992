"""Each event, and each facet by its ``_schemaURL``, against the OpenLineage schemas."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import orjson

from lineproof.model.findings import Finding, Severity
from lineproof.model.values import KeyPath, dig, path_text
from lineproof.rules.schema.custom import CustomSchemas, compile_schema

if TYPE_CHECKING:
    from jsonschema_rs import ValidationError, Validator

_FACET_URL = re.compile(
    r"https?://openlineage\.io/spec/facets/(\d{1,9})-(\d{1,9})-(\d{1,9})/(\w+)\.json(?:#/(?:\$defs|definitions)/(\w+))?"
)
_DEMANDS = frozenset({"required", "dependentRequired", "enum", "format", "allOf"})
_PER_OBJECT = 20
_LONGEST = 120


class _Standard(NamedTuple):
    validator: Validator
    name: str
    severity: Severity = "error"


class Schemas:
    """The derived schemas and the user's own, each compiled when an event first needs it."""

    def __init__(self, custom: tuple[Path, ...] = ()) -> None:
        derived = orjson.loads(Path(__file__).with_name("derived.json").read_bytes())
        self._definitions: dict[str, Any] = derived["$defs"]
        # By the name of a schema's file, its versions, and in each the definition of each facet.
        self._known: dict[str, dict[tuple[int, ...], dict[str, str]]] = {}
        for url, definition in derived["facets"].items():
            if parts := _FACET_URL.fullmatch(url):
                self._known.setdefault(parts[4], {}).setdefault(_version(parts), {})[parts[5]] = definition
        names = {
            n.removeprefix("base."): {"$ref": f"#/$defs/{n}"} for n in self._definitions if n[:5] == "base."
        }
        self._custom = CustomSchemas(custom, {"$defs": self._definitions | names})
        self._compiled = cache(self._compile)
        self._for_facet = lru_cache(maxsize=4096)(self._choose)

    @staticmethod
    def of(custom: tuple[Path, ...]) -> Schemas:
        """The user's files are read anew each time, since they may have been edited."""
        return Schemas(custom) if custom else _built_in()

    def check(self, data: dict[str, Any], mask: Callable[[str], str] = str) -> list[Finding]:
        kind = _kind(data)
        findings: list[Finding] = []
        if not (validator := self._compiled(f"base.{kind}")).is_valid(data):
            findings += _violations("invalid-event", _Standard(validator, kind), data, (), mask)
        for path, facets in _facet_maps(data):
            for key, facet in facets.items():
                url = facet.get("_schemaURL") if type(facet) is dict else None
                standard = self._for_facet(url, key) if type(url) is str else None
                if standard and not standard.validator.is_valid(facet):
                    said = {finding.path for finding in findings}
                    found = _violations("invalid-facet", standard, facet, (*path, key), mask)
                    findings += [finding for finding in found if finding.path not in said]
        return findings

    def _choose(self, url: str, key: str) -> _Standard | None:
        if not url.partition("#")[0].endswith("/OpenLineage.json") and (
            own := self._custom.validator(url, key)
        ):
            return _Standard(own, url.rpartition("/")[2])
        if not (parts := _FACET_URL.fullmatch(url)):
            return None
        version, versions, name = _version(parts), self._known.get(parts[4], {}), parts[5] or parts[4]
        known = min((v for v in versions if v >= version), default=max(versions, default=version))
        in_file = versions.get(known, {})
        definitions = (
            [in_file[name]] if name in in_file else list(in_file.values()) if name == parts[4] else []
        )
        if not definitions:
            return None
        label = f"{name} {'-'.join(map(str, known))}"
        if version == known:
            return _Standard(self._compiled(*definitions), label)
        if version[0] != known[0]:
            return None
        # Only the last number promises that fields keep their types. What they require may always differ.
        severity: Severity = "error" if version[:2] == known[:2] else "warning"
        return _Standard(self._compiled(*definitions, types_only=True), label, severity)

    def _compile(self, *names: str, types_only: bool = False) -> Validator:
        options = [{"$ref": f"#/$defs/{name}"} for name in names]
        definitions = {
            name: _types_only(schema) if types_only else schema
            for name, schema in self._reachable(names).items()
        }
        return compile_schema(
            {"$defs": definitions, **(options[0] if len(options) == 1 else {"anyOf": options})}
        )

    def _reachable(self, names: tuple[str, ...]) -> dict[str, Any]:
        """Compiling only what a schema refers to keeps start-up short."""
        found, waiting = {}, list(names)
        while waiting:
            if (name := waiting.pop()) not in found:
                found[name] = self._definitions[name]
                waiting += re.findall(r'"#/\$defs/([\w.]+)"', json.dumps(found[name]))
        return found


@cache
def _built_in() -> Schemas:
    return Schemas()


def _version(parts: re.Match[str]) -> tuple[int, ...]:
    return tuple(map(int, parts.group(1, 2, 3)))


def _types_only(schema: Any) -> Any:
    if isinstance(schema, list):
        return [_types_only(option) for option in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: {name: _types_only(s) for name, s in value.items()}
        if key == "properties"
        else _types_only(value)
        for key, value in schema.items()
        if key not in _DEMANDS and value is not False
    }


def _kind(data: dict[str, Any]) -> str:
    """An event that lost its run would pass as a job event, so what it calls itself counts too."""
    if "run" in data and ("job" in data or "dataset" not in data):
        return "RunEvent"
    if "eventType" in data and str(data.get("schemaURL")).endswith("RunEvent"):
        return "RunEvent"
    return "JobEvent" if "job" in data else "DatasetEvent" if "dataset" in data else "RunEvent"


def _facet_maps(data: dict[str, Any]) -> Iterator[tuple[KeyPath, dict[str, Any]]]:
    for owner in ("run", "job", "dataset"):
        if owner in data and type(facets := dig(data, owner, "facets")) is dict:
            yield (owner, "facets"), facets
    for side, own in (("inputs", "inputFacets"), ("outputs", "outputFacets")):
        datasets = data.get(side)
        for index, dataset in enumerate(datasets if type(datasets) is list else ()):
            for key in ("facets", own):
                if type(facets := dig(dataset, key)) is dict:
                    yield (side, index, key), facets


def _violations(
    rule: str, standard: _Standard, value: Any, path: KeyPath, mask: Callable[[str], str]
) -> Iterator[Finding]:
    for error in islice(standard.validator.iter_errors(value), _PER_OBJECT):
        where = (*path, *error.instance_path)
        if error.schema_path[-1:] in (["required"], ["dependentRequired"]):
            missing = getattr(error.kind, "property", "")
            where, problem, actual = (*where, missing), f"{missing} is missing", None
        else:
            actual = mask(json.dumps(error.instance, ensure_ascii=False))
            actual = actual if len(actual) <= _LONGEST else actual[:_LONGEST] + "..."
            problem = _problem(error)
        message = f"not a valid {standard.name}: {problem}"
        yield Finding(rule, message, standard.severity, path=path_text(where) or None, actual=actual)


def _problem(error: ValidationError) -> str:
    """The library's message without the value, which may be huge or secret."""
    text = error.message
    quoted = orjson.dumps(error.instance).decode()
    if text.startswith(quoted):
        return f"the value{text.removeprefix(quoted)}"
    _, verb, rest = max(
        (text.rpartition(verb) for verb in (" is not ", " does not ", " has ")), key=lambda p: len(p[0])
    )
    return f"the value{verb}{rest}" if verb else text
