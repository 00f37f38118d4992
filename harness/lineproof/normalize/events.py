"""Normalize an event: replace each value that varies by its relation to the run, or else by its kind."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from lineproof.model.runs import Run
from lineproof.normalize.dates import day_of
from lineproof.normalize.facets import URL_KEYS, is_usual
from lineproof.normalize.places import Keys, is_unordered, place_of
from lineproof.normalize.relations import ANCHORS, FIELDS, NamedValues, Relations
from lineproof.normalize.text import DATETIME, Span, is_near, normalize_text, pattern, port_name, wildcard
from lineproof.normalize.values import Kind, KindName, Pattern, TextSet, UnorderedItems, fingerprint
from lineproof.normalize.wildcards import VERSION, WILDCARDS

_URL = re.compile(r"https?://\S+")
_SCHEMA = re.compile(r"(https?://\S+)/\w+")
_URL_VERSION = re.compile(rf"(?<=/){VERSION.pattern}(?=/|$)")
_RAISED = re.compile(r"\n(?:[\w.<>]+\.)?(\w+)(?::|$)", re.MULTILINE)
_QUOTED_ITEMS = re.compile(r"\[('[^',\\]*'(?:, '[^',\\]*')+)\]")
# The named values that a nominal time may be, the most usual first.
_NOMINAL = {
    "nominalStartTime": ("data_interval_start", "logical_date", "run_after"),
    "nominalEndTime": ("data_interval_end", "logical_date", "run_after"),
}
# A start date this close to the day of the run is taken for today() or days_ago(), and not a fixed one.
_ROLLING_DAYS = 2
_CACHE_SIZE = 5000


class Normalizer:
    """Normalizes the events of runs. Parts that events have in common are worked out once, and shared."""

    def __init__(self, runs: Iterable[Run] = ()) -> None:
        #: To stream events, give each to ``relations.add`` first, and then to `event`.
        self.relations = Relations(runs)
        self._seen: dict[Any, Any] = {}
        self._producer: Any = None

    def values(self, run: Run) -> NamedValues:
        return self.relations.of(run)

    def events(self, run: Run) -> list[dict[str, Any]]:
        """The run's events, normalized. They share parts, so they must not be changed."""
        values = self.values(run)
        return [self.event(event.data, values) for event in run.events]

    def event(self, event: dict[str, Any], values: NamedValues) -> dict[str, Any]:
        self._producer = producer if isinstance(producer := event.get("producer"), str) else None
        return self._object(event, (), values)

    def _value(self, value: Any, keys: Keys, values: NamedValues) -> Any:
        if isinstance(value, str):
            if keys == ("eventTime",) or values.run_id in value:
                return _text(value, keys, values)
            return self._cached(value, keys, values, _text, value)
        if isinstance(value, dict):
            if not 3 <= len(keys) <= 4 or not value:
                return self._object(value, keys, values)
            text = fingerprint(value)
            if values.run_id and values.run_id.encode(errors="replace") in text:
                return self._object(value, keys, values)
            return self._cached(text, keys, values, self._object, value)
        if isinstance(value, list):
            items = [self._value(item, keys, values) for item in value]
            if len(items) > 1 and is_unordered(keys):
                return UnorderedItems(sorted(items, key=fingerprint), items)
            return items
        if type(value) in (int, float) and place_of(keys) == "measured":
            return Kind("number", value)
        if type(value) is int and keys[-1].lower().endswith("port") and (name := port_name(value, values)):
            return Pattern(f"{{{{ {name} }}}}", "", value, "number")
        return value

    def _cached(self, text: str | bytes, keys: Keys, values: NamedValues, normalize: Any, value: Any) -> Any:
        key = (text, keys, values.context, self._producer)
        if (known := self._seen.get(key)) is None:
            if len(self._seen) >= _CACHE_SIZE:
                self._seen.clear()
            known = self._seen[key] = normalize(value, keys, values)
        return known

    def _object(self, value: dict[str, Any], keys: Keys, values: NamedValues) -> dict[str, Any]:
        result = {key: self._value(inner, (*keys, key), values) for key, inner in value.items()}
        if len(keys) == 3 and keys[1].lower().endswith("facets"):
            for key in URL_KEYS:
                if is_usual(keys[0], keys[2], key, value.get(key), self._producer):
                    result[key] = Kind("url", value[key])
        # In a tag, the key says what the value is.
        name, content = value.get("key"), value.get("value")
        if isinstance(name, str) and isinstance(content, str) and place_of((*keys, name)) == "version":
            result["value"] = _text(content, (*keys, name), values)
        # BashOperator gives its command as rendered, with the day's dates in it.
        code = value.get("sourceCode")
        if keys[-1:] == ("sourceCode",) and value.get("language") == "bash" and isinstance(code, str):
            result["sourceCode"] = normalize_text(code, values)
        return result


def _text(text: str, keys: Keys, values: NamedValues) -> Any:
    if keys == ("run", "runId") and isinstance(found_id := normalize_text(text, values), Pattern):
        return Kind(found_id.kind or "text", text)
    place, end = place_of(keys), len(text)
    kind: KindName | None = None
    match place:
        case "verbatim":
            return text
        case "opaque" if text:
            kind = "text"
        case "version" if VERSION.fullmatch(text):
            kind = "version"
        case "clocked" | "measured" if DATETIME.fullmatch(text):
            kind = "datetime"
        case "url" if _URL.fullmatch(text):
            return Kind("url", text)
        case "origin" if text in ("cli", "rest_api", "ui"):
            return Pattern("{{ result in ['cli', 'rest_api', 'ui'] }}", "(cli|rest_api|ui)$", text)
        case "producer":
            return pattern(text, spans) if (spans := list(_releases(text, values))) else text
        case "declared" if DATETIME.fullmatch(text):
            return (
                Kind("datetime", text) if is_near(day_of(text), values.context.days, _ROLLING_DAYS) else text
            )
        case "schema" if found := _SCHEMA.fullmatch(text):
            return pattern(text, [wildcard(*found.span(1), "url")])
        case "schema":
            return text
        case "file" if (slash := text.rfind("/")) > 0:
            spans = [wildcard(0, slash, "folder" if text[0] == "/" else "text")]
            if text[slash + 1 : -3] == values.context.dag and text.endswith(".py"):
                spans.append(Span(slash + 1, end - 3, "dag", re.escape(text[slash + 1 : -3])))
            return pattern(text, spans)
        case "trace" if text.startswith("Traceback"):
            raised = _RAISED.search(text, text.rfind("\n  File ") + 1)
            start, stop = raised.span(1) if raised else (end, end)
            spans = [wildcard(len("Traceback"), start, "text"), wildcard(stop, end, "text")]
            return pattern(text, spans[: 1 + bool(raised)])
        case "trace" if text:
            return Kind("text", text)
        case "set" if found := _QUOTED_ITEMS.fullmatch(text):
            return TextSet(tuple(sorted(found[1].split(", "))), True, text)
        case "set" if ", " in text and not text.startswith("["):
            return TextSet(tuple(sorted(text.split(", "))), False, text)
    if kind is None:
        return normalize_text(text, values)
    name = next((name for name in _names(keys) if values.get(name) == text), None)
    return Pattern(f"{{{{ {name} }}}}", "", text, kind) if name else Kind(kind, text)


def _names(keys: Keys) -> tuple[str, ...]:
    """The named values that the field at these keys may repeat."""
    if keys[-2:-1] in (("dagRun",), ("processing_engine",)) and keys[-1] in FIELDS:
        return (FIELDS[keys[-1]],)
    return _NOMINAL.get(keys[-1], ANCHORS if keys[-1] in ANCHORS else ())


def _releases(url: str, values: NamedValues) -> Iterable[Span]:
    for found in _URL_VERSION.finditer(url):
        if found[0] == values.get("provider_version"):
            yield Span(*found.span(), "provider_version", WILDCARDS["version"])
        else:
            yield wildcard(*found.span(), "version")
