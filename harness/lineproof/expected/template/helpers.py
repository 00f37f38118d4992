"""The functions that an expression can call. Each test gives a real boolean, whatever it is handed."""

from __future__ import annotations

import ast
import math
import os
import re
from collections.abc import Callable
from typing import Any
from urllib.parse import urlparse

from lineproof.model.times import instant
from lineproof.normalize.dates import add_days, format_time, layout_regex
from lineproof.normalize.wildcards import UUID, VERSION, WILDCARDS, Wildcard, one_of

_DATE_AND_TIME = re.compile(r"\d{4}-\d\d-\d\d[Tt ]\d\d:\d\d:\d\d")
_URL = re.compile(r"[A-Za-z][\w+.-]*://[^\s/?#]+(?:[/?#].*)?")
# Python's parser is not made for long input.
_MAX_REPR = 100_000


def same(one: Any, other: Any) -> bool:
    """JSON equality: 1 is 1.0, but not true."""
    if one != other:
        return False
    if isinstance(one, dict):
        return all(same(value, other[key]) for key, value in one.items())
    if isinstance(one, list):
        return all(map(same, one, other))
    return isinstance(one, bool) == isinstance(other, bool)


def is_anything(value: Any) -> bool:
    return True


def is_text(value: Any) -> bool:
    return isinstance(value, str)


def is_boolean(value: Any) -> bool:
    return isinstance(value, bool)


def is_integer(value: Any) -> bool:
    return type(value) is int


def is_number(value: Any) -> bool:
    return type(value) in (int, float)


def is_numeric(value: Any) -> bool:
    try:
        return is_number(value) or (is_text(value) and math.isfinite(float(value)))
    except ValueError:
        return False


def is_uuid(value: Any) -> bool:
    return is_text(value) and UUID.fullmatch(value) is not None


def is_datetime(value: Any) -> bool:
    return is_text(value) and _DATE_AND_TIME.match(value) is not None and instant(value) is not None


def is_url(value: Any) -> bool:
    return is_text(value) and _URL.fullmatch(value) is not None


def is_version(value: Any) -> bool:
    return is_text(value) and VERSION.fullmatch(value) is not None


def regex_match(result: Any, pattern: str) -> bool:
    return is_text(result) and re.match(pattern, result) is not None


def not_match(result: Any, pattern: Any) -> bool:
    return isinstance(result, str | list | dict) and pattern not in result


def items(value: Any) -> list[Any]:
    """The items of a list, of a printed Python list or set, or of text with commas."""
    if isinstance(value, list):
        return value
    if not isinstance(value, str):
        raise ValueError("it is neither text nor a list")
    if value == "set()" or not value:
        return []
    if value[0] + value[-1] in ("[]", "{}", "()") and len(value) <= _MAX_REPR:
        try:
            printed = ast.literal_eval(value)
        except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
            printed = None
        if isinstance(printed, list | set | tuple):
            return list(printed)
    return [item.strip() for item in value.split(",")]


def has_items(value: Any, wanted: list[Any]) -> bool:
    return is_text(value) and sorted(map(repr, items(value))) == sorted(map(repr, wanted))


def timestamp(value: Any) -> float:
    if not is_datetime(value) or (seconds := instant(value)) is None:
        raise ValueError("it is not a date and time")
    return seconds


def env_var(var: str, default: str | None = None) -> str:
    value = os.environ.get(var, default)
    if value is None:
        raise ValueError(f"the environment variable {var} is not set")
    return value


def wildcard(kind: str) -> Wildcard:
    """Any text of a kind, or any time in a layout."""
    if kind not in WILDCARDS and "%" not in kind:
        raise ValueError(f"wildcard takes a layout such as '%Y-%m-%d', or one of: {', '.join(WILDCARDS)}")
    return Wildcard(WILDCARDS.get(kind) or layout_regex(kind), f"<{kind}>")


def date(time: str | list[str], layout: str) -> str | Wildcard:
    """A time in a layout. Of several times, any will do."""
    return one_of(format_time(one, layout) for one in (time if isinstance(time, list) else [time]))


def url_scheme_authority(url: str) -> str:
    parts = urlparse(url)
    return f"{parts.scheme}://{parts.netloc}"


def url_path(url: str) -> str:
    return urlparse(url).path


#: Those that take the value alone and say whether it is of a kind.
KINDS: dict[str, Callable[[Any], bool]] = {
    "any": is_anything,
    **{
        test.__name__: test
        for test in (
            is_text,
            is_boolean,
            is_integer,
            is_number,
            is_numeric,
            is_uuid,
            is_datetime,
            is_url,
            is_version,
        )
    },
}
HELPERS: dict[str, Callable[..., Any]] = {
    **KINDS,
    "regex_match": regex_match,
    "not_match": not_match,
    "has_items": has_items,
    "items": items,
    "timestamp": timestamp,
    "env_var": env_var,
    "wildcard": wildcard,
}
FILTERS: dict[str, Callable[..., Any]] = {
    "date": date,
    "add_days": add_days,
    "url_scheme_authority": url_scheme_authority,
    "url_path": url_path,
}
