"""Find dates in text with their layout, and print a time in such a layout."""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone
from typing import NamedTuple

from lineproof.model.times import parse_time

#: Stands for the fraction of a second as ``isoformat`` prints it: with its dot, and not at all if it is zero.
FRACTION = "%.f"
_YEAR, _MONTH, _DAY = r"(?P<Y>20\d\d)", r"(?P<m>0[1-9]|1[0-2])", r"(?P<d>[0-3]\d)"
_CLOCK = r"(?P<H>[0-2]\d){0}(?P<M>[0-5]\d)(?:{0}(?P<S>[0-5]\d)(?P<f>\.\d+)?)?(?P<z>Z|[+-]\d\d:?\d\d)?"
# Longest first. A layout without a day counts only where it is exactly that of a run's time.
_FORMS = [
    re.compile(rf"(?<![\d.]){form}(?!\d)")
    for form in (
        rf"{_YEAR}-{_MONTH}-{_DAY}[T ]{_CLOCK.format(':')}",
        rf"{_YEAR}{_MONTH}{_DAY}[T_]?{_CLOCK.format('')}",
        rf"year={_YEAR}/month={_MONTH}/day={_DAY}(?:/hour=(?P<H>[0-2]\d))?",
        rf"{_YEAR}(?P<s>[-/_.]?){_MONTH}(?P=s){_DAY}",
        rf"{_DAY}(?P<s>[-/.]){_MONTH}(?P=s){_YEAR}",
        rf"{_MONTH}/{_DAY}/{_YEAR}",
        rf"year={_YEAR}(?:/month={_MONTH})?",
        rf"{_YEAR}[-/_]{_MONTH}(?![-/_]\d)",
    )
]
_DIGITS = {FRACTION: "([.][0-9]+)?", "%z": "(Z|[+-][0-9:]+)", "%Y": "[0-9]{4}"}


class FoundDate(NamedTuple):
    start: int
    end: int
    #: As for ``strftime``.
    layout: str
    #: None if the layout has no day.
    day: int | None


def find_dates(text: str) -> Iterator[FoundDate]:
    """Each reading of each date. They may overlap."""
    for form in _FORMS if "20" in text else ():
        for found in form.finditer(text):
            parts = {name: value for name, value in found.groupdict().items() if value and name != "s"}
            try:
                day = datetime(*(int(parts[name]) for name in "Ymd")).toordinal() if "d" in parts else None  # type: ignore[arg-type]
            except ValueError:
                continue
            layout, at = "", found.start()
            for name in sorted(parts, key=found.start):
                layout += text[at : found.start(name)] + _directive(name, parts)
                at = found.end(name)
            yield FoundDate(*found.span(), layout, day)


def _directive(name: str, parts: dict[str, str]) -> str:
    if name == "z":
        return parts["z"] if not parts["z"].strip("Z+0:") else "%z"
    # A time with a zone was most likely printed by isoformat, which gives a fraction only if there is one.
    fraction = name == "S" and ("f" in parts or parts.get("z") == "+00:00")
    return "" if name == "f" else f"%{name}{FRACTION * fraction}"


def format_time(time: str, layout: str) -> str:
    """In UTC, as Airflow gives its times to templates."""
    moment = _parsed(time).astimezone(timezone.utc)
    return moment.strftime(layout.replace(FRACTION, ".%f" if moment.microsecond else ""))


def add_days(time: str, days: int) -> str:
    return (_parsed(time) + timedelta(days=days)).isoformat()


def day_of(time: object) -> int | None:
    """The ordinal of a time's day in UTC."""
    moment = parse_time(time)
    return moment.astimezone(timezone.utc).toordinal() if moment and 1 < moment.year < 9999 else None


def layout_regex(layout: str) -> str:
    """Matches any time in this layout."""
    parts = re.split(r"(%\.f|%\w)", layout)
    return "".join(_DIGITS.get(p, "[0-9]{2}") if at % 2 else re.escape(p) for at, p in enumerate(parts))


def _parsed(time: object) -> datetime:
    if (moment := parse_time(time)) is None:
        raise ValueError("it is not a date and time")
    return moment
