"""The template for a normalized value: what is stable is pinned, and what varies gets its relation."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from lineproof.captures.secrets import Secrets
from lineproof.expected.template.naming import NAME_KEYS
from lineproof.normalize import Kind, Pattern, TextSet, UnorderedItems, fingerprint
from lineproof.normalize.facets import URL_KEYS
from lineproof.normalize.places import holds_facets, holds_names
from lineproof.normalize.relations import NAMES
from lineproof.normalize.text import quoted
from lineproof.record.repeats import REPEAT

Steps = tuple[str | int, ...]

# These depend on where the DAGs are kept, and a deployment may not give them at all.
_OF_THE_DEPLOYMENT = frozenset({"dag_bundle_name", "dag_bundle_version"})
#: What ``--lineage-only`` keeps of a dataset's facets.
_LINEAGE_FACETS = ("schema", "columnLineage")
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
_NAME = rf"(?:{'|'.join(sorted(NAMES))})(?: \| add_days\(-?\d+\))?"
_RELATION = re.compile(
    rf"\{{\{{ (?:(?:{_NAME}|\[{_NAME}(?:, {_NAME})+\])(?: \| date\('[^']*'\)| \| urlencode)?|ports\.\w+"
    r"|run_ids\['[^']*'\]|wildcard\('[^']*'\)|"
    f"{REPEAT}"
    r"|result in \['cli', 'rest_api', 'ui'\]) \}\}"
)
# What may stand beside a relation in recorded text.
_BESIDE = re.compile(r"\{\{ (?:dag|'(?:\{|\\r|\\n)') \}\}")
_SENSITIVE_KEY = re.compile(
    r"(passw(or)?d|passphrase|secret|token|(api|access|private)_?key)$", re.IGNORECASE
)
_SIMPLE_KEY = re.compile(r"[\w-]+(\.[\w-]+)*")


def is_recorded(expression: str) -> bool:
    """Whether an expression has one of the few forms that ``record`` itself writes."""
    rest, relations = _RELATION.subn("", expression)
    if relations and "{{" not in _BESIDE.sub("", rest):
        return True
    return _RECORDED.fullmatch(expression) is not None and " or " not in re.sub(r"'.*'", "", expression)


def key_text(steps: Sequence[str | int]) -> str:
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


def _readable(regex: str) -> str:
    """The same pattern with few backslashes, each of which Jinja and then YAML would double."""
    return re.sub(r"\\(.)", lambda found: f"[{found[1]}]" if found[1] in ".$*+?(){}|" else found[0], regex)


@dataclass(frozen=True, slots=True)
class Writer:
    """Makes templates in lineproof's format, or in the provider's flat one."""

    secrets: Secrets
    flat: bool = False
    lineage_only: bool = False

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
                name not in _OF_THE_DEPLOYMENT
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

    def members(self, value: dict[str, Any], steps: Steps) -> dict[str, Any]:
        """What is recorded of an object."""
        kept = {
            key: inner
            for key, inner in value.items()
            if key not in _OF_THE_DEPLOYMENT and not self._is_implied(key, inner) and not self.is_secret(key)
        }
        if self.lineage_only and len(steps) <= 3 and (wanted := _lineage_keys(steps)):
            kept = {key: inner for key, inner in kept.items() if key in wanted}
            if isinstance(facets := kept.get("facets"), dict) and facets.keys().isdisjoint(_LINEAGE_FACETS):
                del kept["facets"]
        if self._names_a_secret(kept):
            kept["value"] = Kind("text", "")
        return kept

    def _is_implied(self, key: str, value: Any) -> bool:
        """``$facet_urls`` checks the usual URLs of all facets at once."""
        return key in URL_KEYS and (isinstance(value, Kind) or self.lineage_only)

    def template(self, value: Any, steps: Steps) -> Any:
        key = next((step for step in reversed(steps) if isinstance(step, str)), None)
        if self.is_secret(value, None if holds_names(_keys(steps[:-1])) else key):
            value = Kind("text", "")
        match value:
            case Kind(name):
                return f"{{{{ {_FLAT_KINDS[name] if self.flat else f'is_{name}(result)'} }}}}"
            case Pattern() if not self.flat:
                return value.shown
            case Pattern(kind=str(name)):
                return f"{{{{ {_FLAT_KINDS[name]} }}}}"
            case Pattern(regex=regex):
                return f"{{{{ regex_match(result, {quoted(_readable(regex))}) }}}}"
            case TextSet():
                return self._set(value)
            case UnorderedItems() if self.flat:
                return self.template(value.as_sent, steps)
            case UnorderedItems():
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
        members = self.members(value, steps)
        made = {
            key if self.flat else key_text([key]): self.template(inner, (*steps, key))
            for key, inner in members.items()
            if not (self.flat and key.startswith("$"))
        }
        if self.flat:
            return made
        made = {key: made[key] for key in sorted(made, key=lambda key: key not in NAME_KEYS)}
        whole = members.keys() >= value.keys() - set(URL_KEYS)
        if not made:
            return {"$length": len(value)}
        if whole and holds_names(_keys(steps)):
            return _by_names(made, list(members))
        return {"$exact": True, **made} if whole and holds_facets(steps) and not self.lineage_only else made


def _lineage_keys(steps: Steps) -> tuple[str, ...]:
    if not steps:
        return "inputs", "outputs"
    if steps[0] not in ("inputs", "outputs"):
        return ()
    return (
        ("namespace", "name", "facets")
        if len(steps) == 2
        else _LINEAGE_FACETS
        if steps[-1] == "facets"
        else ()
    )


def _keys(steps: Steps) -> tuple[str, ...]:
    return tuple(step for step in steps if isinstance(step, str))


def _by_name(item: Any) -> bytes:
    return fingerprint([item.get(key) for key in NAME_KEYS] if isinstance(item, dict) else item)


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
