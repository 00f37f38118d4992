"""Parse ISO 8601 dates and times."""

from __future__ import annotations

import re
from datetime import datetime, timezone

_TIME = re.compile(
    r"(\d{4}-\d\d-\d\d)[Tt ](\d\d:\d\d)(:\d\d)?(?:[.,](\d+))?(?:[Zz]|([+-]\d\d):?(\d\d)?)?", re.ASCII
)


def parse_time(text: object) -> datetime | None:
    """A date, or a date and time, with a time zone: UTC unless it names one. None for anything else."""
    if not isinstance(text, str):
        return None
    try:
        parsed = datetime.fromisoformat(text)
    except ValueError:
        # Python 3.10 reads neither "Z" nor the nanoseconds that Java writes, and no version reads "z".
        if not (found := _TIME.fullmatch(text)):
            return None
        day, clock, seconds, fraction, hours, minutes = found.groups("")
        try:
            parsed = datetime.fromisoformat(
                f"{day}T{clock}{seconds or ':00'}.{fraction:0<6.6}{hours or '+00'}:{minutes or '00'}"
            )
        except ValueError:
            return None
    return parsed if parsed.tzinfo else parsed.replace(tzinfo=timezone.utc)


def instant(text: object) -> float | None:
    """Like `parse_time`, in seconds since the epoch."""
    parsed = parse_time(text)
    return parsed.timestamp() if parsed else None
