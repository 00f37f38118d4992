"""Validate each event, and each facet by its ``_schemaURL``, against the OpenLineage schemas."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, lru_cache
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import orjson

from lineproof.model.findings import Finding, Severity
from lineproof.model.values import KeyPath, dig, path_text
from lineproof.rules.schema.custom import CustomSchemas, compile_schema
from lineproof.rules.schema.history import EARLIER, Version, as_of

if TYPE_CHECKING:
    from jsonschema_rs import ValidationError, Validator

_FACET_URL = re.compile(
    r"https?://openlineage\.io/spec/facets/(\d{1,9})-(\d{1,9})-(\d{1,9})/(\w+)\.json(?:#/(?:\$defs|definitions)/(\w+))?"
)
# The first two versions of the core schema defined the facets, as version 1-0-0 of their own files does.
_CORE_FACET_URL = re.compile(r"https?://openlineage\.io/spec/1-0-[01]/OpenLineage\.json#/definitions/(\w+)")
_STORE_NAME = re.compile(r"[A-Za-z][\w+.-]*")
_DEMANDS = frozenset({"required", "dependentRequired", "enum", "format", "allOf"})
_PER_OBJECT = 20
_LONGEST = 120


class _Schema(NamedTuple):
    validator: Validator
    name: str
    severity: Severity = "error"


class Schemas:
    """The derived schemas and the user's own, each compiled when an event first needs it."""

    def __init__(self, custom: tuple[Path, ...] = ()) -> None:
        derived = orjson.loads(Path(__file__).with_name("derived.json").read_bytes())
        self._definitions: dict[str, Any] = derived["$defs"]
        # By the name of a schema's file, its versions, and in each the definition of each facet.
        self._known: dict[str, dict[Version, dict[str, str]]] = {}
        for url, definition in derived["facets"].items():
            if parts := _FACET_URL.fullmatch(url):
                self._known.setdefault(parts[4], {}).setdefault(_version(parts), {})[parts[5]] = definition
        for file, earlier in EARLIER.items():
            self._known[file] |= dict.fromkeys(earlier, self._known[file][max(self._known[file])])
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
            findings += _violations("invalid-event", _Schema(validator, kind), data, (), mask)
        for path, facets in _facet_maps(data):
            for key, facet in facets.items():
                url = facet.get("_schemaURL") if type(facet) is dict else None
                schema = self._for_facet(url, key) if type(url) is str else None
                if schema and not schema.validator.is_valid(facet) and not _is_deleted(facet, path):
                    said = {finding.path for finding in findings}
                    found = _violations("invalid-facet", schema, facet, (*path, key), mask)
                    found = (finding for finding in found if finding.path not in said)
                    names_store = key == "dataSource" and _names_store(facet, data, path)
                    findings += map(_tolerated, found) if names_store else found
        return findings

    def _choose(self, url: str, key: str) -> _Schema | None:
        if not url.partition("#")[0].endswith("/OpenLineage.json") and (
            own := self._custom.validator(url, key)
        ):
            return _Schema(own, url.rpartition("/")[2])
        if core := _CORE_FACET_URL.fullmatch(url):
            url = f"https://openlineage.io/spec/facets/1-0-0/{core[1]}.json"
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
            return _Schema(self._compiled(*definitions, version=known), label)
        if version[0] != known[0]:
            return None
        # Only the last number promises that fields keep their types. What they require may always differ.
        severity: Severity = "error" if version[:2] == known[:2] else "warning"
        return _Schema(self._compiled(*definitions, version=known, types_only=True), label, severity)

    def _compile(self, *names: str, version: Version = (), types_only: bool = False) -> Validator:
        options = [{"$ref": f"#/$defs/{name}"} for name in names]
        definitions = {
            name: _types_only(schema) if types_only else schema
            for name, schema in as_of(version, names[0], self._reachable(names)).items()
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


def _version(parts: re.Match[str]) -> Version:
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


def _is_deleted(facet: dict[str, Any], path: KeyPath) -> bool:
    """``_deleted`` stands in for the fields of a job's or a dataset's facet, and of no other."""
    return facet.get("_deleted") is True and path[-1] == "facets" and path[0] != "run"


def _names_store(facet: dict[str, Any], data: dict[str, Any], path: KeyPath) -> bool:
    """dbt and Spark put the dataset's namespace in ``dataSource.uri``, and ``bigquery`` is no URI."""
    uri, dataset = facet.get("uri"), data
    for step in path[:-1]:
        dataset = dataset[step]  # type: ignore[index]
    return isinstance(uri, str) and (uri == dataset.get("namespace") or bool(_STORE_NAME.fullmatch(uri)))


def _tolerated(finding: Finding) -> Finding:
    if not (finding.path or "").endswith(".dataSource.uri"):
        return finding
    hint = "dbt and Spark send the store's name here. Only a consumer that checks formats refuses it."
    return replace(finding, severity="warning", hint=hint)


def _violations(
    rule: str, schema: _Schema, value: Any, path: KeyPath, mask: Callable[[str], str]
) -> Iterator[Finding]:
    for error in islice(schema.validator.iter_errors(value), _PER_OBJECT):
        where = (*path, *error.instance_path)
        if error.schema_path[-1:] in (["required"], ["dependentRequired"]):
            missing = getattr(error.kind, "property", "")
            where, problem, actual = (*where, missing), f"{missing} is missing", None
        else:
            actual = mask(json.dumps(error.instance, ensure_ascii=False))
            actual = actual if len(actual) <= _LONGEST else actual[:_LONGEST] + "..."
            problem = _problem(error)
        message = f"not a valid {schema.name}: {problem}"
        yield Finding(rule, message, schema.severity, path=path_text(where) or None, actual=actual)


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
