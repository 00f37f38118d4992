"""Limits on the time and memory that an expression or a pattern may use."""

from __future__ import annotations

import gc
import signal
import threading
from collections.abc import Callable
from typing import Any, TypeVar

from lineproof.model.errors import LineproofError
from lineproof.model.findings import Location

MAX_SECONDS = 2.0
#: Characters and items that one evaluation may produce, in all.
MAX_SIZE = 20_000_000
MAX_BITS = 4096
# Each evaluation adds this to the time that is left, so many slow ones reach the limit as one very slow does.
_SECONDS_EACH = 0.005
_Result = TypeVar("_Result")


class LimitExceeded(BaseException):
    """Not an `Exception`, so that nothing on its way takes it for a failed check."""


class _Budget(threading.local):
    seconds = MAX_SECONDS
    size = MAX_SIZE


_budget = _Budget()


def _time_is_up(*_: object) -> None:
    raise LimitExceeded(f"takes more than {MAX_SECONDS:g} seconds")


def limited(what: str, location: Location | None, function: Callable[..., _Result], *args: Any) -> _Result:
    """Call a function within the limits. ``what`` names it in the error.

    A signal is the only way to stop ``re``, so time is limited in the main thread only.
    """
    timed, collecting = threading.current_thread() is threading.main_thread(), gc.isenabled()
    _budget.size = MAX_SIZE
    # Collecting a large capture's objects is not the expression's time.
    gc.disable()
    try:
        try:
            if timed:
                if signal.getsignal(signal.SIGVTALRM) is not _time_is_up:
                    signal.signal(signal.SIGVTALRM, _time_is_up)
                signal.setitimer(signal.ITIMER_VIRTUAL, min(MAX_SECONDS, _budget.seconds + _SECONDS_EACH))
            return function(*args)
        finally:
            if timed:
                _budget.seconds = signal.setitimer(signal.ITIMER_VIRTUAL, 0)[0]
    except (LimitExceeded, MemoryError) as error:
        _budget.seconds = MAX_SECONDS
        what = what if len(what) <= 120 else f"{what[:117]}..."
        advice = "Simplify it. In a pattern, avoid a repeat inside a repeat, such as (a+)+"
        raise LineproofError(f"{what} {str(error) or 'needs too much memory'}. {advice}", location) from None
    finally:
        if collecting:
            gc.enable()


def size_of(value: Any) -> int:
    """About how many characters a value has in print."""
    if isinstance(value, str | bytes):
        return len(value) + 1
    if isinstance(value, dict):
        return 1 + sum(map(size_of, value.items()))
    return 1 + sum(map(size_of, value)) if isinstance(value, list | tuple | set) else 8


def require(size: float = 0, bits: float = 0) -> None:
    """Stop before a value of this size, or a number of so many bits, is made."""
    if size > _budget.size:
        raise LimitExceeded(f"makes more than {MAX_SIZE:,} characters or items")
    if bits > MAX_BITS:
        raise LimitExceeded(f"makes a number of more than {MAX_BITS:,} bits")


def counted(value: _Result) -> _Result:
    """Count a value that was made."""
    size = size_of(value)
    require(size, value.bit_length() if isinstance(value, int) else 0)
    _budget.size -= size
    return value
