"""Find the parts of a text that vary, and write each as the expression that gives it."""

from __future__ import annotations

import json
import re
import tempfile
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from urllib.parse import quote

from lineproof.normalize.dates import FoundDate, add_days, day_of, find_dates, format_time, layout_regex
from lineproof.normalize.ports import FIRST_RANDOM
from lineproof.normalize.relations import ANCHORS, NamedValues
from lineproof.normalize.values import Kind, KindName, Pattern
from lineproof.normalize.wildcards import UUID, WILDCARDS

# Templates reach a week back or ahead from the logical date; a date further off was typed.
NEAR_DAYS = 8
# A short id, such as "1", would be found in text that has nothing to do with it.
_SHORTEST_ID = 8
DATETIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?")

# Parts that are random: how each is found, and its wildcard.
_RANDOM = (
    (re.compile(r"\b(?:manual|scheduled|backfill|[a-z]+_triggered)__\d{4}-[\w:.+%-]*\w"), "name"),
    (re.compile(r"(?<=unusual_prefix_)[0-9a-f]{40}"), "hex"),
    (re.compile(r"(?<= at 0x)[0-9a-f]{6,}"), "hex"),
    (re.compile(r"(?<=/tmp)[a-z0-9_]{8}(?![a-zA-Z0-9_])"), "name"),
)
# An absolute path: at the start of a word, or after the scheme of a URL that names no host.
_PATH_START = r"(?:(?<![^\s'\"=(\[])|(?<=file:)|(?<=://)|(?<=:///))"
_PATH = re.compile(rf"{_PATH_START}/(?!/)[^\s'\",;()\[\]{{}}<>?]*")
_TEMPORARY_ROOT = re.compile(r"(?:/private)?(?:/tmp|/var/tmp|/var/folders/[^/]+/[^/]+/T)(?=/)")
# What mkdtemp, mktemp, pytest and lineproof call a folder.
_TEMPORARY_NAME = re.compile(
    r"/(?:pytest-\d+(?:/popen-gw\d+)?(?:/[^/]+\d)?|tmp[a-z0-9_]{8}|tmp\.\w{10}|lineproof-[^/]+)(?=/|$)"
)
# mkdtemp with a prefix ends in eight random characters. A word or a date does not look like these.
_RANDOM_END = re.compile(
    r"/[^/]*?(?=[a-z0-9_]{8}(?:/|$))[a-z0-9_]*?(?:\d_?[a-z]|[a-z]\d{1,3}(?!\d)|[^\W\daeiou_]{5})[^/]*"
)
_SUSPECT = re.compile(r"[\d/]")
_SPECIAL = re.compile(r"[\\.^$*+?()\[\]{}|]")
_JINJA_SYNTAX = re.compile(r"\{(?=[{%#]|\Z)|\r|\A\n\Z")


class Span(NamedTuple):
    """A part of a text that varies."""

    start: int
    end: int
    expression: str
    #: Matches the part in any run, for a checker that has no named values.
    regex: str


def quoted(text: str) -> str:
    """Text as a Jinja string."""
    body = json.dumps(text, ensure_ascii=False)[1:-1].replace('\\"', '"').replace("'", "\\'")
    return f"'{body}'"


def escaped(text: str) -> str:
    """Like ``re.escape``, but leaving spaces and hyphens readable."""
    return _SPECIAL.sub(r"\\\g<0>", text).replace("\n", r"\n")


def wildcard(start: int, end: int, name: str) -> Span:
    return Span(start, end, f"wildcard('{name}')", WILDCARDS.get(name) or layout_regex(name))


def is_near(day: int | None, days: Iterable[int | None], reach: int = NEAR_DAYS) -> bool:
    return day is not None and any(other is not None and abs(day - other) <= reach for other in days)


def pattern(text: str, spans: Iterable[Span], kind: KindName | None = None) -> Pattern:
    """Of spans that overlap, the one that starts first wins, then the longest, then the first given."""
    regex, template, done = "", "", 0
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if span.start >= done:
            regex += escaped(text[done : span.start]) + span.regex
            template += f"{_literal(text[done : span.start])}{{{{ {span.expression} }}}}"
            done = span.end
    return Pattern(template + _literal(text[done:]), f"{regex}{escaped(text[done:])}$", text, kind)


def _literal(text: str) -> str:
    return _JINJA_SYNTAX.sub(lambda found: f"{{{{ {quoted(found[0])} }}}}", text)


def normalize_text(text: str, values: NamedValues) -> str | Kind | Pattern:
    """The text itself if nothing in it varies."""
    own_id = values.get("dag_run_id", "")
    if not _SUSPECT.search(text) and not (len(own_id) >= _SHORTEST_ID and own_id in text):
        return text
    spans = [*_ids(text, values), *_folders(text, values), *_dates(text, values), *_ports(text, values)]
    spans += [wildcard(*found.span(), name) for find, name in _RANDOM for found in find.finditer(text)]
    whole = next((span for span in spans if span[:2] == (0, len(text))), None)
    kind: KindName | None = (
        "uuid" if UUID.fullmatch(text) else "datetime" if DATETIME.fullmatch(text) else None
    )
    if kind == "datetime" and not re.match(r".{16}:", text):
        kind = None
    if whole and kind and whole.expression.startswith("wildcard"):
        return Kind(kind, text)
    return pattern(text, spans, kind) if spans else text


def _ids(text: str, values: NamedValues) -> Iterator[Span]:
    for found in UUID.finditer(text):
        name = next(
            (n for n in ("run_id", "dag_run_uuid", "dag_version_id") if values.get(n) == found[0]), None
        )
        if name is None and (job := values.context.scenario.jobs.get(found[0])):
            name = f"run_ids[{quoted(job)}]"
        yield Span(*found.span(), name, WILDCARDS["uuid"]) if name else wildcard(*found.span(), "uuid")
    if len(own_id := values.get("dag_run_id", "")) >= _SHORTEST_ID:
        for form, expression in ((own_id, "dag_run_id"), (quote(own_id), "dag_run_id | urlencode")):
            for found in re.finditer(re.escape(form), text) if form in text else ():
                yield Span(*found.span(), expression, WILDCARDS["name"])


def _folders(text: str, values: NamedValues) -> Iterator[Span]:
    if "/" not in text:
        return
    if (project := values.get("project_folder")) and project in text:
        for found in re.finditer(rf"{_PATH_START}{re.escape(project)}(?![\w.-])", text):
            yield Span(*found.span(), "project_folder", WILDCARDS["folder"])
    for found in _PATH.finditer(text):
        if not (project and text.startswith(f"{project}/", found.start())) and (size := _temporary(found[0])):
            yield wildcard(found.start(), found.start() + size, "folder")


def _temporary(path: str) -> int:
    """The length of the part of a path that is a folder with a random name. 0 if it has none."""
    root, own = _TEMPORARY_ROOT.match(path), tempfile.gettempdir()
    ends = [
        found.end() for found in _TEMPORARY_NAME.finditer(path) if path[found.end() :] or "." not in found[0]
    ]
    start = len(own) if path.startswith(f"{own}/") else root.end() if root else 0
    if start and (found := _RANDOM_END.match(path, start)):
        ends.append(found.end())
    # Where the system keeps temporary files also differs between users and machines.
    if start and path[:start] not in ("/tmp", "/var/tmp"):
        ends.append(start)
    return max(ends, default=0) if start or "/tmp" in path or "/pytest-" in path else 0


def _ports(text: str, values: NamedValues) -> Iterator[Span]:
    for found in re.finditer(r"(?<![\w.-])[3-6]\d{4}(?![\w-]|\.\d)", text):
        if name := port_name(int(found[0]), values):
            yield Span(*found.span(), name, WILDCARDS["digits"])


def port_name(number: int, values: NamedValues) -> str | None:
    if number < FIRST_RANDOM:
        return None
    return next((f"ports.{name}" for name, port in values["ports"].items() if port == number), None)


def _dates(text: str, values: NamedValues) -> Iterator[Span]:
    done: list[tuple[int, int]] = []
    for found in find_dates(text):
        # A fixed time stays fixed, also where its day alone looks like the run's.
        if any(start <= found.start < end and (end - start > found.end - found.start) for start, end in done):
            continue
        done.append((found.start, found.end))
        if times := _times(text[found.start : found.end], found, values):
            source = times[0] if len(times) == 1 else f"[{', '.join(times)}]"
            yield Span(
                found.start, found.end, f"{source} | date('{found.layout}')", layout_regex(found.layout)
            )
        elif is_near(found.day, [*values.context.days, *(day_of(values.get(name)) for name in ANCHORS)]):
            yield wildcard(found.start, found.end, found.layout)


def _times(text: str, found: FoundDate, values: NamedValues) -> list[str]:
    """Every time of the run that prints as this text. One run cannot tell which of them the DAG used."""
    anchors: dict[str, str] = {}
    for name in (*ANCHORS, "run_after") if "%S" in found.layout else ANCHORS:
        if name in values:
            anchors.setdefault(values[name], name)
    exact = [name for time, name in anchors.items() if format_time(time, found.layout) == text]
    # The first of a month is more often the month's start than so many days ago.
    month_start = found.day is not None and format_time(add_days("0001-01-01", found.day - 1), "%d") == "01"
    if (
        "logical_date" in exact
        or found.day is None
        or (not exact and (month_start or found.day in values.context.days))
    ):
        return exact
    shifted = []
    for time, name in anchors.items():
        days = found.day - (day_of(time) or 0)
        wanted = 0 < abs(days) <= NEAR_DAYS and (not exact or name == "logical_date")
        if wanted and format_time(add_days(time, days), found.layout) == text:
            shifted.append(f"{name} | add_days({days})")
    return exact + shifted
