"""Finding the parts of a text that vary: ids, dates, folders, ports and addresses."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from os.path import expanduser

from lineproof.normalize.values import Kind, Pattern

# Templates reach a week back or ahead from the logical date; a date further off was typed.
NEAR_DAYS = 8

_UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
_TIME = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?"
DATETIME = re.compile(_TIME)
UUID = re.compile(_UUID)

_PATH_CHARACTER = r"[^\s'\",;()\[\]{}<>?]"
# For each part that may vary: how it is found, and what stands in for it in a pattern.
_PARTS = {
    "run_id": (
        r"\b(?:manual|scheduled|backfill|(?:asset|dataset|operator)_triggered)__\d{4}-[\w:.+%-]*\w",
        "[^ /]+",
    ),
    "uuid": (_UUID, r"[0-9a-fA-F-]{36}"),
    "module": (r"(?<=unusual_prefix_)[0-9a-f]{40}", r"[0-9a-f]{40}"),
    "address": (r"(?<= at )0x[0-9a-f]{6,}", r"0x[0-9a-f]+"),
    "time": (_TIME, "[0-9-]{10}[T ][0-9:.]+(Z|[+-][0-9:]+)?"),
    "stamp": (r"(?<!\d)20\d{6}T\d{6}(?:\.\d+)?(?:Z|[+-]\d{4})?", "[0-9]{8}T[0-9.]+(Z|[+-][0-9]{4})?"),
    "date": (r"(?<!\d)20\d\d[-/_]\d\d[-/_]\d\d(?!\d)", "[0-9]{4}[-/_][0-9]{2}[-/_][0-9]{2}"),
    "day": (r"(?<![\d.])20\d{6}(?!\d)", "[0-9]{8}"),
    "port": (r"(?:(?<=localhost:)|(?<=127\.0\.0\.1:)|(?<=\[::1\]:))(?:3[3-9]|[4-6]\d)\d{3}(?!\d)", "[0-9]+"),
    "temporary": (r"(?<=/tmp)[a-z0-9_]{8}(?![a-zA-Z0-9_])", "[a-z0-9_]{8}"),
}
_DATED = frozenset({"time", "stamp", "date", "day"})
_FIND = re.compile("|".join(f"(?P<{name}>{find})" for name, (find, _) in _PARTS.items()))
# An absolute path's folders: at the start of a word, or after the scheme of a URL that names no host.
_FOLDER = re.compile(
    rf"(?:(?<![^\s'\"=(\[])|(?<=file:)|(?<=://)|(?<=:///))/(?!/){_PATH_CHARACTER}*(?=/{_PATH_CHARACTER})"
)
# The superuser's home lies apart from the others, where the system says. Path would raise if it has none.
_HOMES = ("/home/", "/Users/", f"{expanduser('~root').rstrip('/') or '/home'}/")  # noqa: PTH111
_LOCAL_FOLDERS = ("/tmp/", "/var/tmp/", "/var/folders/", "/private/", *_HOMES)
_SUSPECT = re.compile(r"[\d/]|unusual_prefix_| at 0x")
_SPECIAL = re.compile(r"[\\.^$*+?()\[\]{}|]")


@dataclass(frozen=True, slots=True)
class Surroundings:
    """When and where a run took place, as far as its events say."""

    #: Days, as ordinals: those on which it ran, and those that it ran for.
    ran_on: frozenset[int] = frozenset()
    ran_for: frozenset[int] = frozenset()
    #: The top of the tree that holds the DAG's file, with a slash at both ends.
    project: str | None = None
    dag_run_id: str | None = None


def day_of(text: object) -> int | None:
    """The ordinal of the date that a text begins with."""
    digits = re.sub(r"\D", "", text[:10])[:8] if isinstance(text, str) else ""
    try:
        return date(int(digits[:4]), int(digits[4:6]), int(digits[6:])).toordinal()
    except ValueError:
        return None


def is_near(text: str, days: Iterable[int], reach: int = NEAR_DAYS) -> bool:
    day = day_of(text)
    return day is not None and any(abs(day - other) <= reach for other in days)


def escaped(text: str) -> str:
    """Like ``re.escape``, but leaving spaces and hyphens readable."""
    return _SPECIAL.sub(r"\\\g<0>", text).replace("\n", r"\n")


def steady_text(text: str, around: Surroundings) -> str | Kind | Pattern:
    """The text itself if nothing in it varies."""
    own_id = around.dag_run_id
    # A short id, such as "1", would be found in text that has nothing to do with it.
    has_own_id = own_id is not None and len(own_id) >= 8 and own_id in text
    if not has_own_id and not _SUSPECT.search(text):
        return text
    if UUID.fullmatch(text):
        return Kind("uuid", text)
    days = around.ran_on | around.ran_for
    if DATETIME.fullmatch(text):
        return Kind("datetime", text) if is_near(text, days) else text

    local = (*_LOCAL_FOLDERS, around.project) if around.project else _LOCAL_FOLDERS
    spans = [
        (*found.span(), "folder", ".*")
        for found in _FOLDER.finditer(text)
        if f"{found.group()}/".startswith(local)
    ]
    if own_id and has_own_id:
        spans += [(*at.span(), "run_id", _PARTS["run_id"][1]) for at in re.finditer(re.escape(own_id), text)]
    for found in _FIND.finditer(text):
        name = str(found.lastgroup)
        if name not in _DATED or is_near(found.group(), days):
            spans.append((*found.span(), name, _PARTS[name][1]))
    if any(span[:3] == (0, len(text), "run_id") for span in spans):
        return Kind("text", text)
    return _pattern(text, spans) if spans else text


def _pattern(text: str, spans: list[tuple[int, int, str, str]]) -> Pattern:
    regex, shown, done = [], [], 0
    for start, end, name, stand_in in sorted(spans, key=lambda span: (span[0], -span[1])):
        if start >= done:
            regex += [escaped(text[done:start]), stand_in]
            shown += [text[done:start], f"<{name.replace('_', ' ')}>"]
            done = end
    return Pattern("".join([*regex, escaped(text[done:]), "$"]), "".join([*shown, text[done:]]), text)
