"""Steadying an event: replacing whatever varies in it with a stand-in."""

from __future__ import annotations

import re
from pathlib import PurePosixPath
from typing import Any

from lineproof.model.runs import Run
from lineproof.normalize.places import Keys, Place, is_unordered, place_of
from lineproof.normalize.text import DATETIME, Surroundings, day_of, escaped, is_near, steady_text
from lineproof.normalize.values import Kind, Pattern, TextSet, Unordered, fingerprint

_URL = re.compile(r"https?://\S+")
_VERSION = re.compile(r"\d+(\.\d+)+[\w.+-]*")
_SCHEMA = re.compile(r"https?://\S+/(\w+)")
_RAISED = re.compile(r"\n(?:[\w.<>]+\.)?(\w+)(?::|$)", re.MULTILINE)
_QUOTED_ITEMS = re.compile(r"\[('[^',\\]*'(?:, '[^',\\]*')+)\]")
# A start date this close to the day of the run is taken for today() or days_ago(), and not a fixed one.
_ROLLING_DAYS = 2
_CACHE_SIZE = 20_000


class Steadier:
    """Steadies the events of runs. Parts that events have in common are worked out once, and shared."""

    def __init__(self) -> None:
        self._seen: dict[tuple[Keys, Surroundings, bytes], Any] = {}

    def events(self, run: Run) -> list[dict[str, Any]]:
        """The run's events, steadied. They share parts, so they must not be changed."""
        around = _surroundings(run)
        return [self._steady(event.data, (), around) for event in run.events]

    def _steady(self, value: Any, keys: Keys, around: Surroundings) -> Any:
        if isinstance(value, dict):
            if not 3 <= len(keys) <= 4 or not value:
                return self._object(value, keys, around)
            key = (keys, around, fingerprint(value))
            if (known := self._seen.get(key)) is None:
                if len(self._seen) >= _CACHE_SIZE:
                    self._seen.clear()
                known = self._seen[key] = self._object(value, keys, around)
            return known
        if isinstance(value, str):
            return _text(value, place_of(keys), around)
        if isinstance(value, list):
            items = [self._steady(item, keys, around) for item in value]
            if len(items) > 1 and is_unordered(keys):
                return Unordered(sorted(items, key=fingerprint), items)
            return items
        if type(value) in (int, float) and place_of(keys) == "measured":
            return Kind("number", value)
        return value

    def _object(self, value: dict[str, Any], keys: Keys, around: Surroundings) -> dict[str, Any]:
        steadied = {key: self._steady(inner, (*keys, key), around) for key, inner in value.items()}
        # In a tag, the key says what the value is.
        name, content = value.get("key"), value.get("value")
        if isinstance(name, str) and isinstance(content, str) and place_of((*keys, name)) == "version":
            steadied["value"] = _text(content, "version", around)
        # BashOperator gives its command as rendered, with the day's dates in it.
        code = value.get("sourceCode")
        if keys[-1:] == ("sourceCode",) and value.get("language") == "bash" and isinstance(code, str):
            steadied["sourceCode"] = steady_text(code, around)
        return steadied


def _text(text: str, place: Place | None, around: Surroundings) -> Any:
    match place:
        case "verbatim":
            return text
        case "opaque" if text:
            return Kind("text", text)
        case "origin" if text in ("cli", "rest_api", "ui"):
            return Pattern("(cli|rest_api|ui)$", "<cli, rest_api or ui>", text)
        case "url" if _URL.fullmatch(text):
            return Kind("url", text)
        case "version" if _VERSION.fullmatch(text):
            return Kind("version", text)
        case "clocked" | "measured" if DATETIME.fullmatch(text):
            return Kind("datetime", text)
        case "declared" if DATETIME.fullmatch(text):
            return Kind("datetime", text) if is_near(text, around.ran_on, _ROLLING_DAYS) else text
        case "schema" if found := _SCHEMA.fullmatch(text):
            return Pattern(f"http.*/{found[1]}$", f"<url>/{found[1]}", text)
        case "file" if "/" in text:
            name = text.rpartition("/")[2]
            return Pattern(f".*/{escaped(name)}$", f"<folder>/{name}", text)
        case "trace" if text.startswith("Traceback"):
            raised = _RAISED.search(text, text.rfind("\n  File ") + 1)
            name = raised[1] if raised else ""
            return Pattern(f"(?s)Traceback.*{name}", f"Traceback <frames> {name}", text)
        case "trace" if text:
            return Kind("text", text)
        case "set" if found := _QUOTED_ITEMS.fullmatch(text):
            return TextSet(tuple(sorted(found[1].split(", "))), True, text)
        case "set" if ", " in text and not text.startswith("["):
            return TextSet(tuple(sorted(text.split(", "))), False, text)
    return steady_text(text, around)


def _member(value: Any, *keys: str) -> dict[str, Any]:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def _surroundings(run: Run) -> Surroundings:
    ran_on, ran_for, file = set[str](), set[str](), None
    for event in run.events:
        ran_on.add(str(event.data.get("eventTime")))
        facets = _member(event.data, "run", "facets")
        airflow = _member(facets, "airflow") or _member(facets, "airflowDagRun")
        dag_run, nominal = _member(airflow, "dagRun"), _member(facets, "nominalTime")
        dates = [dag_run.get(key) for key in ("logical_date", "execution_date", "run_after")]
        dates += [nominal.get("nominalStartTime"), nominal.get("nominalEndTime")]
        ran_for.update(day for day in dates if isinstance(day, str))
        file = file or _member(airflow, "dag").get("fileloc")
    folders = PurePosixPath(file).parent.parts if isinstance(file, str) and file.startswith("/") else ()
    # These hold much that has nothing to do with the project, so its tree begins one level down.
    depth = 3 if folders[1:2] in (("opt",), ("usr",), ("var",), ("mnt",), ("srv",), ("data",)) else 2
    return Surroundings(
        ran_on=frozenset(filter(None, map(day_of, ran_on))),
        ran_for=frozenset(filter(None, map(day_of, ran_for))),
        project=f"/{'/'.join(folders[1:depth])}/" if len(folders) > 1 else None,
        dag_run_id=run.dag_run_id,
    )
