"""A Jinja sandbox that counts what an expression makes, and refuses what would be too large."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any

from jinja2 import nodes, pass_context
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.visitor import NodeTransformer

from lineproof.expected.template.limits import counted, require, size_of

# Methods and filters whose result can be far larger than their arguments: by a width, or by repeating one.
_PADDING = frozenset({"center", "ljust", "rjust", "zfill", "to_bytes", "batch", "slice"})
_REPEATING = frozenset(
    {"replace", "join", "translate", "expandtabs", "indent", "wordwrap", "urlize", "tojson"}
)
_FORMATTING = frozenset({"format", "format_map", "%"})
_WIDTH = re.compile(r"(?:%(?:\([^)]*\))?|\{[^{}:]*:)[^\d{}%]{0,4}(\d*)\.?(\d*)")
_COUNTED = "counted value"


def _check_arguments(name: str, subject: Any, arguments: list[Any]) -> None:
    numbers = [abs(value) for value in arguments if type(value) is int]
    if name in _PADDING:
        require(max(numbers, default=0))
    elif name == "round":
        require(bits=max(numbers, default=0))
    elif name == "join":
        texts = [len(value) for value in (subject, *arguments) if isinstance(value, str | bytes)]
        lists = [len(value) for value in (subject, *arguments) if isinstance(value, list | tuple | dict)]
        require(
            max(texts, default=0) * max(lists, default=0) if lists else size_of(subject) * size_of(arguments)
        )
    elif name in _REPEATING:
        require(size_of(subject) * max([*numbers, *map(size_of, arguments)], default=1) // 8)
    elif name in _FORMATTING and isinstance(subject, str | bytes):
        text = str(subject)
        fields = text.count("%") + text.count("{")
        widths = [int(digits[:12]) for found in _WIDTH.findall(text) for digits in found if digits]
        if re.search(r"\*|\{[^}]*\{", text):
            widths += [int(digits[:12]) for digits in re.findall(r"\d+", str(arguments))]
        require(sum(widths) * fields + size_of(arguments) * fields)


def _listed(values: Any) -> list[Any]:
    """A lazy filter's result has no size until it is read."""
    return [list(value) if isinstance(value, Iterator) else value for value in values]


def _limited_filter(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    # Jinja hands some filters its context first, and marks them with this attribute.
    first = int(hasattr(function, "jinja_pass_arg"))

    @wraps(function)
    def call(*values: Any, **named: Any) -> Any:
        given = _listed(values) if name == "join" else values
        _check_arguments(name, given[first], [*given[first + 1 :], *named.values()])
        return counted(function(*given, **named))

    return call


class Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"+", "*", "**", "%"})

    def limit_filters(self) -> None:
        self.filters = {name: _limited_filter(name, function) for name, function in self.filters.items()}
        # A filter that takes the context is never evaluated at compile time.
        self.filters[_COUNTED] = pass_context(lambda _, value: counted(value))

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if operator == "**" and isinstance(left, int) and isinstance(right, int):
            require(bits=(abs(left).bit_length() - 1) * right)
        elif operator == "*":
            for value, times in ((left, right), (right, left)):
                if isinstance(times, int) and isinstance(value, str | bytes | list | tuple):
                    require((size_of(value) - 1) * times)
        elif operator == "%":
            _check_arguments(operator, left, [right])
        return counted(super().call_binop(context, operator, left, right))

    def call(self, context: Context, function: Any, /, *values: Any, **named: Any) -> Any:
        # Jinja wraps str.format in a function of its own.
        method = getattr(function, "__wrapped__", function)
        if (subject := getattr(method, "__self__", None)) is not None:
            values = tuple(_listed(values))
            _check_arguments(method.__name__, subject, [*values, *named.values()])
        return counted(super().call(context, function, *values, **named))


class Counting(NodeTransformer):
    """Counts the values that Jinja's own syntax makes, which pass through no hook of the sandbox."""

    def generic_visit(self, node: nodes.Node, *args: Any, **named: Any) -> nodes.Node:
        super().generic_visit(node)
        if isinstance(node, nodes.Output | nodes.Concat):
            node.nodes = list(map(_counted, node.nodes))
        made = (
            isinstance(node, nodes.List | nodes.Dict | nodes.Tuple) and getattr(node, "ctx", "load") == "load"
        )
        sliced = isinstance(node, nodes.Getitem) and isinstance(node.arg, nodes.Slice)
        return _counted(node) if made or sliced else node


def _counted(node: nodes.Node) -> nodes.Expr:
    return nodes.Filter(node, _COUNTED, [], [], None, None)
