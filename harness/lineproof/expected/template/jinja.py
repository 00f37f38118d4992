"""Jinja as expressions use it: sandboxed, strict, checked when it is read, and comparing by type."""

from __future__ import annotations

import inspect
import operator
import re
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields
from functools import reduce, wraps
from typing import Any

from jinja2 import StrictUndefined, TemplateSyntaxError, Undefined, nodes
from jinja2.environment import TemplateExpression
from jinja2.visitor import NodeTransformer

from lineproof.expected.document import suggestion
from lineproof.expected.template.evaluating import FROM_RUN, Expression
from lineproof.expected.template.helpers import FILTERS, HELPERS, is_number, same, wildcard
from lineproof.expected.template.limits import limited
from lineproof.expected.template.paths import MISSING
from lineproof.expected.template.sandbox import Counting, Sandbox
from lineproof.model.ledger import DagRunRecord, Execution
from lineproof.normalize.wildcards import joined

_RECORDS = {"execution": Execution, "dag_run": DagRunRecord}
_TESTS = {
    "eq": "eq",
    "ne": "ne",
    "in": "in",
    "notin": "in",
    "gt": "gt",
    "gteq": "ge",
    "lt": "lt",
    "lteq": "le",
}
_Evaluate = Callable[[Mapping[str, Any]], Any]
MAX_LENGTH = 1_000_000
_RESULT = nodes.Name("result", "load")


def _defined(value: Any) -> Any:
    if isinstance(value, Undefined):
        str(value)  # Raises, and names what is missing.
    return value


def _strict(function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def call(*values: Any, **named: Any) -> Any:
        return function(*map(_defined, values), **{name: _defined(value) for name, value in named.items()})

    return call


def _holds(value: Any, container: Any) -> bool:
    if isinstance(container, list | tuple):
        return any(same(value, item) for item in container)
    return value in container


def _ordering(compare: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def test(one: Any, other: Any) -> Any:
        if isinstance(one, bool) or isinstance(other, bool):
            raise TypeError("true and false are not numbers")
        return compare(one, other)

    return test


def _environment() -> Sandbox:
    environment = Sandbox(undefined=StrictUndefined, keep_trailing_newline=True, optimized=False)
    environment.globals = {name: _strict(helper) for name, helper in HELPERS.items()}
    environment.filters.update(FILTERS)
    environment.limit_filters()
    tests: dict[str, Any] = {
        **dict.fromkeys(("eq", "==", "equalto"), same),
        **dict.fromkeys(("ne", "!="), lambda one, other: not same(one, other)),
        **{name: _ordering(getattr(operator, name)) for name in ("gt", "ge", "lt", "le")},
        "in": _strict(_holds),
        "number": is_number,
    }
    environment.tests.update(tests)
    return environment


_ENVIRONMENT = _environment()


class _ByType(NodeTransformer):
    """Turns Python's comparisons, for which 1 is true, into the tests above."""

    def visit_Compare(self, node: nodes.Compare) -> nodes.Expr:
        self.generic_visit(node)
        tests: list[nodes.Expr] = []
        left = node.expr
        for operand in node.ops:
            right = operand.expr
            # The provider's helpers give the words "true" and "false", and its files may compare with them.
            if _helper(left) and _helper(left) != "env_var" and _constant(right) in ("true", "false"):
                right = nodes.Const(_constant(right) == "true")
            test = nodes.Test(left, _TESTS[operand.op], [right], [], None, None)
            tests.append(nodes.Not(test) if operand.op == "notin" else test)
            left = operand.expr
        return reduce(nodes.And, tests)


def compile_jinja(text: str) -> Expression:
    """Raises ValueError, with words for the user, on anything that could never be evaluated."""
    if len(text) > MAX_LENGTH:
        raise ValueError(f"an expression may have at most {MAX_LENGTH:,} characters")
    try:
        with warnings.catch_warnings():
            # Jinja reads a regular expression's "\d" through a codec that warns of it.
            warnings.simplefilter("ignore")
            return limited(text, None, _compile, text)
    except TemplateSyntaxError as error:
        advice = "If the event holds this very text, write {$literal: ...}"
        raise ValueError(
            f"{text!r} is not valid Jinja: {(error.message or '').rstrip('.')}. {advice}"
        ) from None
    except (RecursionError, SyntaxError):
        raise ValueError("this expression is nested too deeply") from None


def _compile(text: str) -> Expression:
    tree = _ENVIRONMENT.parse(text)
    _check(tree)
    if any(tree.find(kind) for kind in (nodes.Macro, nodes.CallBlock, nodes.Block)):
        raise ValueError("an expression cannot define a macro or a block")
    used = list(tree.find_all(nodes.Name))
    loaded = {name.name for name in used if name.ctx == "load"}
    local = {name.name for name in used if name.ctx != "load"} | ({"loop"} if tree.find(nodes.For) else set())
    names = frozenset(loaded - local - set(HELPERS))
    whole = _whole(tree)
    echoes = not isinstance(whole, nodes.And | nodes.Or)
    cannot_fail = whole is not None and "result" in names and (whole == _RESULT or _always_true(whole))
    only = _only(whole)
    # Text is put together here, and not by Jinja, so that a part of it can be a wildcard.
    parts = _parts(tree) if whole is None else None
    run: Callable[..., Any]
    if value := whole or parts:
        assignment = nodes.Template([nodes.Assign(nodes.Name("result", "store"), value)])
        run = TemplateExpression(_ENVIRONMENT.from_string(_prepared(assignment)), False)
    else:
        run = _ENVIRONMENT.from_string(_prepared(tree)).render

    def result_of(given: dict[str, Any]) -> Any:
        result: Any = run(given)
        return joined(result) if parts else _defined(result)

    def each_time(variables: Mapping[str, Any]) -> Any:
        return limited(text, None, result_of, {name: variables[name] for name in names})

    repeats = names.isdisjoint(FROM_RUN) and "env_var" not in loaded
    evaluate = _remembering(each_time, names) if repeats else each_time
    pure = names == {"result"} and "env_var" not in loaded
    return Expression(text, names, evaluate, echoes, cannot_fail, only, {} if pure else None)


def _remembering(evaluate: _Evaluate, names: frozenset[str]) -> _Evaluate:
    """Keep the last result: the events of a scenario give an expression the very same values."""
    last: list[tuple[list[Any], Any]] = []

    def remembered(variables: Mapping[str, Any]) -> Any:
        given = [variables[name] for name in names]
        if not last or not all(map(operator.is_, given, last[0][0])):
            last[:] = [(given, evaluate(variables))]
        return last[0][1]

    return remembered


def _prepared(tree: nodes.Template) -> nodes.Template:
    Counting().visit(_ByType().visit(tree))
    tree.set_lineno(1).set_environment(_ENVIRONMENT)
    return tree


def _whole(tree: nodes.Template) -> nodes.Expr | None:
    """The one expression that the text consists of, but for the line break that ends a YAML block."""
    if len(tree.body) != 1 or not isinstance(output := tree.body[0], nodes.Output):
        return None
    parts = [part for part in output.nodes if part != nodes.TemplateData("\n")]
    return parts[0] if len(parts) == 1 and not isinstance(parts[0], nodes.TemplateData) else None


def _parts(tree: nodes.Template) -> nodes.Expr | None:
    """The texts and expressions of a template that has no statements, as a list."""
    if len(tree.body) != 1 or not isinstance(output := tree.body[0], nodes.Output):
        return None
    return nodes.List([nodes.Const(p.data) if isinstance(p, nodes.TemplateData) else p for p in output.nodes])


def _helper(node: nodes.Node) -> str | None:
    return node.node.name if isinstance(node, nodes.Call) and isinstance(node.node, nodes.Name) else None


def _constant(node: nodes.Node) -> Any:
    return node.value if isinstance(node, nodes.Const) else MISSING


def _equated(node: nodes.Expr | None) -> tuple[nodes.Expr, nodes.Expr] | None:
    if isinstance(node, nodes.Compare) and [operand.op for operand in node.ops] == ["eq"]:
        return node.expr, node.ops[0].expr
    return None


def _only(node: nodes.Expr | None) -> Any:
    sides = _equated(node)
    return _constant(sides[1]) if sides and sides[0] == _RESULT else MISSING


def _always_true(node: nodes.Expr) -> bool:
    if isinstance(node, nodes.Or):
        opposites = node.right == nodes.Not(node.left) or node.left == nodes.Not(node.right)
        return opposites or any(
            _always_true(side) or _helper(side) == "any" for side in (node.left, node.right)
        )
    if isinstance(node, nodes.Test):
        return node.name == "defined" and node.node == _RESULT
    sides = _equated(node)
    return sides[0] == sides[1] if sides else _constant(node) is True


def _check(tree: nodes.Template) -> None:
    """Find mistakes now, which Jinja would raise only on reaching them."""
    for step in tree.find_all(nodes.Filter):
        _known("filter", step.name, _ENVIRONMENT.filters)
    for test in tree.find_all(nodes.Test):
        _known("test", test.name, _ENVIRONMENT.tests)
    for access in tree.find_all(nodes.Getattr):
        if isinstance(access.node, nodes.Name) and (record := _RECORDS.get(access.node.name)):
            _known(f"field of {access.node.name}", access.attr, [field.name for field in fields(record)])
    calls = [(name, call) for call in tree.find_all(nodes.Call) if (name := _helper(call))]
    for name, call in calls:
        _check_call(name, call)
    called = {id(call.node) for _, call in calls}
    for used in tree.find_all(nodes.Name):
        if used.name in HELPERS and id(used) not in called:
            raise ValueError(f"{used.name} is a helper. Call it: {used.name}(result)")


def _check_call(name: str, call: nodes.Call) -> None:
    _known("helper", name, HELPERS)
    try:
        given = inspect.signature(HELPERS[name]).bind(*call.args, **{k.key: k.value for k in call.kwargs})
        if name == "regex_match" and (pattern := _constant(given.arguments["pattern"])) is not MISSING:
            re.compile(pattern)
        if name == "wildcard" and (kind := _constant(given.arguments["kind"])) is not MISSING:
            wildcard(kind)
    except TypeError as error:
        raise ValueError(f"wrong call of {name}: {error}") from None
    except (re.error, OverflowError) as error:
        raise ValueError(f"the pattern of regex_match is not a regular expression: {error}") from None


def _known(kind: str, name: str, known: Iterable[str]) -> None:
    if name not in known:
        raise ValueError(f"unknown {kind} {name!r}. {suggestion(name, known)}")
