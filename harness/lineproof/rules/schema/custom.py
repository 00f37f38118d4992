"""The user's own facet schemas."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn
from urllib.parse import quote, unquote, urldefrag

import jsonschema_rs
import orjson

from lineproof.model.errors import LineproofError
from lineproof.model.findings import Location
from lineproof.model.values import dig


def compile_schema(schema: dict[str, Any], retriever: Any = None) -> jsonschema_rs.Validator:
    """A validator that checks formats and never fetches anything."""
    return jsonschema_rs.validator_for(schema, validate_formats=True, retriever=retriever or _refuse)


def _refuse(uri: str) -> NoReturn:
    raise LookupError(f"{uri} is not among the schemas given, and lineproof fetches nothing")


class CustomSchemas:
    """Schema files, found by their ``$id``, or else by the file name that a URL ends in."""

    def __init__(self, paths: Sequence[Path], core: dict[str, Any]) -> None:
        self._core = core
        self._by_id: dict[str, tuple[Path, dict[str, Any]]] = {}
        self._by_name: dict[str, tuple[Path, dict[str, Any]]] = {}
        for path in paths:
            files = sorted(path.rglob("*.json")) if path.is_dir() else [path]
            if not path.exists() or not files:
                problem = "holds no .json schema" if path.exists() else "no such file or folder of schemas"
                raise LineproofError(problem, Location(str(path)))
            for file in files:
                document = _read(file)
                if isinstance(document.get("$id"), str):
                    self._by_id[urldefrag(document["$id"]).url] = file, document
                else:
                    self._by_name[file.name] = file, document
        # A broken schema is the user's to fix now, whether or not an event uses it.
        for file, document in (*self._by_id.values(), *self._by_name.values()):
            self._compile(file, document)

    def validator(self, url: str, key: str) -> jsonschema_rs.Validator | None:
        """The validator for a facet stored under ``key``, if one of the files defines its URL."""
        address, _, pointer = url.partition("#")
        if not (found := self._find(address)):
            return None
        file, document = found
        if not pointer and key in document.get("properties", {}) and "$defs" in document:
            # OpenLineage's own files describe the object that holds the facet.
            pointer = f"/properties/{key}"
        if pointer and not (pointer[0] == "/" and isinstance(dig(document, *pointer.split("/")[1:]), dict)):
            return None
        known_as = address if address in self._by_id else f"file:///{quote(file.name)}"
        return self._compile(file, {"$ref": f"{known_as}#{quote(pointer, safe='/$')}"})

    def _find(self, address: str) -> tuple[Path, dict[str, Any]] | None:
        return self._by_id.get(address) or self._by_name.get(unquote(address.rpartition("/")[2]))

    def _retrieve(self, uri: str) -> dict[str, Any]:
        if found := self._find(uri):
            return found[1]
        return self._core if uri.endswith("/OpenLineage.json") else _refuse(uri)

    def _compile(self, file: Path, schema: dict[str, Any]) -> jsonschema_rs.Validator:
        try:
            return compile_schema(schema, self._retrieve)
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            problem = str(error).partition("\n")[0]
            raise LineproofError(f"is not a usable JSON Schema: {problem}", Location(str(file))) from None


def _read(file: Path) -> dict[str, Any]:
    try:
        document = orjson.loads(file.read_text(encoding="utf-8-sig"))
    except (orjson.JSONDecodeError, UnicodeDecodeError) as error:
        location = Location(str(file), getattr(error, "lineno", None))
        raise LineproofError(f"not JSON: {getattr(error, 'msg', error)}", location) from None
    if not isinstance(document, dict):
        raise LineproofError("a schema must be a JSON object", Location(str(file)))
    return document
