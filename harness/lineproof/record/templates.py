"""The template for a steadied value: what is stable is pinned, and what varies is checked by its kind."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from lineproof.captures.secrets import Secrets
from lineproof.normalize import Kind, Pattern, TextSet, Unordered, fingerprint
from lineproof.normalize.places import holds_facets, holds_names

Steps = tuple[str | int, ...]

# The schema rule checks these in every facet, and they change with each release.
BOILERPLATE = frozenset({"_producer", "_schemaURL"})
# These depend on where the DAGs are kept, and a deployment may not give them at all.
_OF_THE_DEPLOYMENT = frozenset({"dag_bundle_name", "dag_bundle_version"})
_NOT_RECORDED = BOILERPLATE | _OF_THE_DEPLOYMENT
_HELPERS = ("uuid", "datetime", "number", "url", "version", "text")
# The provider's checker has fewer helpers, but all of Jinja.
_FLAT_KINDS = {
    "uuid": "is_uuid(result)",
    "datetime": "is_datetime(result)",
    "number": "result is number",
    "url": "regex_match(result, 'https?://')",
    "version": "regex_match(result, '[0-9]+[.][0-9]')",
    "text": "result is string",
}
_RECORDED = re.compile(
    rf"\{{\{{ (is_({'|'.join(_HELPERS)})\(result\)|has_items\(result, (\[.*\]|\w+)\)"
    rf"|{'|'.join(map(re.escape, _FLAT_KINDS.values()))}|result is none|result == (\{{\}}|'.*')"
    r"|regex_match\(result, '(\(\?s\)Traceback\.\*\w*|.*\$)'\)|result is string and result.*\|sort\(.*) \}\}",
    re.DOTALL,
)
_SENSITIVE_KEY = re.compile(
    r"(passw(or)?d|passphrase|secret|token|(api|access|private)_?key)$", re.IGNORECASE
)
_SIMPLE_KEY = re.compile(r"[\w-]+(\.[\w-]+)*")


def is_recorded(expression: str) -> bool:
    """Whether an expression has one of the few forms that ``record`` itself writes."""
    return _RECORDED.fullmatch(expression) is not None and " or " not in re.sub(r"'.*'", "", expression)


def spell(steps: Sequence[str | int]) -> str:
    """Steps as the key of a template."""
    parts = (
        f".{step}" if isinstance(step, str) and _SIMPLE_KEY.fullmatch(step) else f"[{json.dumps(step)}]"
        for step in steps
    )
    return "".join(parts).removeprefix(".")


def set_items(value: Any) -> list[str] | None:
    """The items of a set of names that was printed as a Python list."""
    if isinstance(value, TextSet):
        return [item.strip("'") for item in value.items] if value.bracketed else None
    found = re.fullmatch(r"\[(?:'([\w.-]+)')?\]", value) if isinstance(value, str) else None
    return None if found is None else [found[1]] if found[1] else []


def quoted(text: str) -> str:
    """Text as a Jinja string."""
    body = json.dumps(text, ensure_ascii=False)[1:-1].replace('\\"', '"').replace("'", "\\'")
    return f"'{body}'"


def _readable(regex: str) -> str:
    """The same pattern with few backslashes, each of which Jinja and then YAML would double."""
    return re.sub(r"\\(.)", lambda found: f"[{found[1]}]" if found[1] in ".$*+?(){}|" else found[0], regex)


@dataclass(frozen=True, slots=True)
class Writer:
    """Makes templates in lineproof's spelling, or in the provider's flat one."""

    secrets: Secrets
    flat: bool = False

    def is_secret(self, value: Any, key: object = None) -> bool:
        if isinstance(value, Pattern | TextSet):
            value = value.sample
        if not isinstance(value, str):
            return False
        named = isinstance(key, str) and _SENSITIVE_KEY.search(key) is not None
        return (named and value.strip("*") != "") or self.secrets.mask(value) != value

    def holds_a_secret(self, value: Any, key: object = None) -> bool:
        if isinstance(value, dict):
            return self._names_a_secret(value) or any(
                self.is_secret(name) or self.holds_a_secret(inner, name) for name, inner in value.items()
            )
        if isinstance(value, list):
            return any(self.holds_a_secret(item, key) for item in value)
        return self.is_secret(value, key)

    def _names_a_secret(self, value: dict[str, Any]) -> bool:
        """An environment variable or a tag has its name beside its value."""
        return self.is_secret(value.get("value"), value.get("name", value.get("key")))

    def is_plain(self, value: Any, key: object = None) -> bool:
        """Whether a value can stand in a file as plain data."""
        if isinstance(value, dict):
            return not self._names_a_secret(value) and all(
                name not in _NOT_RECORDED
                and name[:1] != "$"
                and self.is_plain(name)
                and self.is_plain(v, name)
                for name, v in value.items()
            )
        if isinstance(value, list):
            return all(self.is_plain(item, key) for item in value)
        if isinstance(value, str):
            return "{{" not in value and not self.is_secret(value, key)
        return isinstance(value, int | float)

    def members(self, value: dict[str, Any]) -> dict[str, Any]:
        """What is recorded of an object."""
        kept = {
            key: inner for key, inner in value.items() if key not in _NOT_RECORDED and not self.is_secret(key)
        }
        if self._names_a_secret(kept):
            kept["value"] = Kind("text", "")
        return kept

    def template(self, value: Any, steps: Steps) -> Any:
        key = next((step for step in reversed(steps) if isinstance(step, str)), None)
        if self.is_secret(value, None if holds_names(_keys(steps[:-1])) else key):
            value = Kind("text", "")
        match value:
            case Kind(name):
                return f"{{{{ {_FLAT_KINDS[name] if self.flat else f'is_{name}(result)'} }}}}"
            case Pattern(regex):
                return f"{{{{ regex_match(result, {quoted(_readable(regex))}) }}}}"
            case TextSet():
                return self._set(value)
            case Unordered() if self.flat:
                return self.template(value.as_sent, steps)
            case Unordered():
                return {"$unordered": self.template(sorted(value.items, key=_by_name), steps)}
            case list():
                return [self.template(item, (*steps, index)) for index, item in enumerate(value)]
            case dict():
                return self._object(value, steps)
            case None:
                return "{{ result is none }}" if self.flat else {"$literal": None}
            case str() if "{{" in value:
                return f"{{{{ result == {quoted(value)} }}}}" if self.flat else {"$literal": value}
        return value

    def _set(self, value: TextSet) -> str:
        if not self.flat:
            items = ", ".join(map(quoted, set_items(value) or value.items))
            return f"{{{{ has_items(result, [{items}]) }}}}"
        items, text = ", ".join(map(quoted, value.items)), "result[1:-1]" if value.bracketed else "result"
        return f"{{{{ result is string and {text}.split(', ')|sort(case_sensitive=true) == [{items}] }}}}"

    def _object(self, value: dict[str, Any], steps: Steps) -> Any:
        if not value:
            return "{{ result == {} }}" if self.flat else {"$keys": []}
        members = self.members(value)
        made = {
            key if self.flat else spell([key]): self.template(inner, (*steps, key))
            for key, inner in members.items()
            if not (self.flat and key.startswith("$"))
        }
        if self.flat:
            return made
        whole = members.keys() >= value.keys() - BOILERPLATE
        if not made:
            return {"$length": len(value)}
        if whole and holds_names(_keys(steps)):
            return _by_names(made, list(members))
        return {"$exact": True, **made} if whole and holds_facets(steps) else made


def _keys(steps: Steps) -> tuple[str, ...]:
    return tuple(step for step in steps if isinstance(step, str))


def _by_name(item: Any) -> bytes:
    return fingerprint(
        [item.get(key) for key in ("namespace", "name", "key")] if isinstance(item, dict) else item
    )


def _by_names(made: dict[str, Any], names: list[str]) -> dict[str, Any]:
    """An object that is keyed by task or column, with what all its values share said once."""
    first, *others = made.values()
    if len(others) >= 2 and all(fingerprint(first) == fingerprint(other) for other in others):
        return {"$keys": names, "$every": first}
    if not others or not all(isinstance(inner, dict) for inner in made.values()):
        return {"$exact": True, **made}
    common = {
        key: inner
        for key, inner in first.items()
        if all(key in other and fingerprint(other[key]) == fingerprint(inner) for other in others)
    }
    rest = {name: {k: v for k, v in inner.items() if k not in common} for name, inner in made.items()}
    return (
        {"$exact": True, "$every": common, **rest}
        if common and all(rest.values())
        else {"$exact": True, **made}
    )
