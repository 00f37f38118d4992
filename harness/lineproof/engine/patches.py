"""The one way in which lineproof replaces an attribute of Airflow or of another library.

A patch requires its target to exist, and is written to a log that all of the engine's processes share.
"""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import wraps
from inspect import ismethod, ismodule
from pathlib import Path
from types import MethodType
from typing import Any, Literal, NamedTuple

from lineproof.lines import append_line, read_lines

LOG_VARIABLE = "LINEPROOF_PATCH_LOG"
#: Shortcuts to leave out, as names separated by commas, or ``all``.
WITHOUT_VARIABLE = "LINEPROOF_WITHOUT_SHORTCUTS"

_logged: set[str] = set()
# For each shortcut that is being applied: how to undo its patches.
_undo: list[ExitStack] = []


class Entry(NamedTuple):
    """One line of the log."""

    kind: Literal["patch", "shortcut", "note"]
    text: str


def require(owner: object, *names: str) -> None:
    """Fail now if an attribute that a patch will use later is missing."""
    for name in names:
        if not hasattr(owner, name):
            raise AttributeError(f"{_name(owner)}.{name} does not exist")


def replace(owner: object, name: str, value: object) -> Any:
    """Set an attribute that exists already, and return its old value."""
    require(owner, name)
    original = getattr(owner, name)
    if _undo:
        _undo[-1].callback(_restorer(owner, name))
    setattr(owner, name, value)
    _log(Entry("patch", f"{_name(owner)}.{name}"))
    return original


@contextmanager
def replaced(owner: object, name: str, value: object) -> Iterator[None]:
    """``replace``, until the block ends."""
    restore = _restorer(owner, name)
    replace(owner, name, value)
    try:
        yield
    finally:
        restore()


def wrap(owner: object, name: str) -> Callable[[Callable[..., Any]], None]:
    """Decorate a function that replaces a function or a method, and takes the original as first argument."""

    def apply(wrapper: Callable[..., Any]) -> None:
        require(owner, name)
        original = getattr(owner, name)

        @wraps(original)
        def call(*args: Any, **kwargs: Any) -> Any:
            return wrapper(original, *args, **kwargs)

        # An instance's method stays a bound method: Airflow 3.0.0 reads `__func__` of its executor's.
        bound = MethodType(lambda _, /, *args, **kwargs: call(*args, **kwargs), owner)
        replace(owner, name, bound if ismethod(original) else call)

    return apply


def shortcut(apply: Callable[..., object], *args: object, misfit: type[Exception] = LookupError) -> None:
    """Call a function that only saves time. If it does not fit this Airflow, undo its patches and say so."""
    name = apply.__name__.lstrip("_")
    if {name, "all"} & set(os.environ.get(WITHOUT_VARIABLE, "").split(",")):
        return
    _undo.append(undo := ExitStack())
    try:
        apply(*args)
        _log(Entry("shortcut", name))
    except (ImportError, AttributeError, TypeError, misfit) as error:
        undo.close()
        note(f"Running without a shortcut that does not fit this Airflow: {name} ({error}).")
    finally:
        _undo.pop()


def note(text: str) -> None:
    """Tell the user something about how Airflow is being run. It works from any fork."""
    _log(Entry("note", text))


def read(log: Path) -> list[Entry]:
    return [Entry(*line) for line in read_lines(log)]


def _restorer(owner: object, name: str) -> Callable[[], None]:
    if name in (own := vars(owner)):
        value = own[name]
        return lambda: setattr(owner, name, value)
    return lambda: delattr(owner, name)


def _name(owner: Any) -> str:
    if ismodule(owner):
        return owner.__name__
    kind = owner if isinstance(owner, type) else type(owner)
    return f"{kind.__module__}.{kind.__qualname__}"


def _log(entry: Entry) -> None:
    line = json.dumps(entry)
    if line not in _logged and LOG_VARIABLE in os.environ:
        _logged.add(line)
        append_line(Path(os.environ[LOG_VARIABLE]), line)
