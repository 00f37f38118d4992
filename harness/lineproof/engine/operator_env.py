"""Evaluates the expressions that depend on an ``OpenLineageTestOperator``'s own Jinja ``env``.

The verifier runs none of a DAG's code. So each such expression is tried here, on the values at its
place in the events, and the verifier is told which of them passed.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import wraps
from inspect import isfunction
from typing import Any

from lineproof.model.ledger import value_digest

_SETTINGS = (
    *("__class__", "autoescape", "finalize"),
    *(f"{part}_{end}_string" for part in ("block", "variable") for end in ("start", "end")),
)
_NAMESPACES = ("globals", "filters", "tests")
_NOTHING = object()


class _False(str):
    """The provider's helpers say no with the text "false", which ``and`` and ``or`` would take for yes."""

    def __bool__(self) -> bool:
        return False


def answers(
    task: Any, kind: type, templates: Iterable[tuple[str, Any]], events: Mapping[str, list[Any]]
) -> dict[str, Any]:
    """For each expression that needs the task's ``env``: the digests of the values that pass, or an error.

    ``kind`` is the operator's class. ``templates`` and ``events`` go by job name.
    """
    env = getattr(task, "env", None)
    if env is None:
        return {}
    stock = sys.modules[kind.__module__].setup_jinja()
    own = {
        name
        for space in _NAMESPACES
        for name in {*getattr(env, space), *getattr(stock, space)}
        if getattr(env, space).get(name) is not getattr(stock, space).get(name)
    }
    all_own = any(getattr(env, name) != getattr(stock, name) for name in _SETTINGS)
    if not own and not all_own:
        return {}
    tried: dict[str, dict[str, Any]] = {}
    for job, template in templates:
        for event in (_NOTHING, *events.get(job, ())):
            for text, value in _places(template, event):
                values = tried.setdefault(text, {})
                if value is not _NOTHING:
                    values[value_digest(value)] = value
    return {
        text: _answer(env, text, values)
        for text, values in tried.items()
        if all_own or not own.isdisjoint(_names(env, text))
    }


def _places(template: Any, value: Any) -> Iterator[tuple[str, Any]]:
    """Each expression of a flat template, with what the event holds in its place."""
    if isinstance(template, dict):
        held = value if isinstance(value, dict) else {}
        for key, child in template.items():
            if key not in ("$absent", "$optional", "$literal"):
                yield from _places(child, value if key == "$value" else held.get(key, _NOTHING))
    elif isinstance(template, list):
        held = dict(enumerate(value)) if isinstance(value, list) else {}
        for index, child in enumerate(template):
            yield from _places(child, held.get(index, _NOTHING))
    elif isinstance(template, str) and "{{" in template:
        yield template, value


def _names(env: Any, text: str) -> Iterator[str]:
    from jinja2 import TemplateSyntaxError, nodes

    with suppress(TemplateSyntaxError):  # the verifier reports it, with its line
        for node in env.parse(text).find_all((nodes.Name, nodes.Filter, nodes.Test, nodes.Const)):
            # select("name") and map("name") name a test or a filter in a constant.
            yield str(node.value if isinstance(node, nodes.Const) else node.name)


def _answer(env: Any, text: str, values: Mapping[str, Any]) -> list[str] | str:
    from jinja2 import StrictUndefined, TemplateSyntaxError, meta

    try:
        unknown = meta.find_undeclared_variables(env.parse(text)) - {"result"}
        template = env.overlay(undefined=StrictUndefined).from_string(text)
    except TemplateSyntaxError as error:
        return f"{text!r} is not valid in the operator's env: {error.message}"
    if unknown:
        return f"the operator's env does not know {min(unknown)!r}"
    helpers = {name: _with_a_real_no(one) for name, one in env.globals.items() if isfunction(one)}
    passed = []
    for digest, value in values.items():
        with suppress(Exception):  # the provider's helpers also say no by raising
            given = template.render(helpers, result=value)
            if str(given).lower() == "true" or (type(given) is type(value) and given == value):
                passed.append(digest)
    return passed


def _with_a_real_no(helper: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(helper)
    def call(*args: Any, **kwargs: Any) -> Any:
        given = helper(*args, **kwargs)
        return _False(given) if isinstance(given, str) and given == "false" else given

    return call
