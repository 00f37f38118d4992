"""Read the DAG ids from a file that does not import."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from pathlib import Path


def dag_ids(path: Path) -> frozenset[str]:
    """The ids that the file passes to ``DAG`` or ``@dag``. Its name stands for a computed one."""
    try:
        tree = ast.parse(path.read_bytes())
    except (OSError, SyntaxError, ValueError, RecursionError):
        return frozenset([path.stem])
    constants = {
        target.id: node.value
        for node in tree.body
        if isinstance(node, ast.Assign | ast.AnnAssign)
        for target in (node.targets if isinstance(node, ast.Assign) else [node.target])
        if isinstance(target, ast.Name)
    }
    given = (constants.get(node.id) if isinstance(node, ast.Name) else node for node in _id_arguments(tree))
    found = {str(node.value) if isinstance(node, ast.Constant) else path.stem for node in given}
    return frozenset(found or [path.stem])


def _id_arguments(tree: ast.AST) -> Iterator[ast.expr | None]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and _name(node.func).endswith(("DAG", "Dag")):
            yield _id_argument(node)
        elif isinstance(node, ast.FunctionDef):
            for decorator in node.decorator_list:
                call = decorator if isinstance(decorator, ast.Call) else ast.Call(decorator, [], [])
                if _name(call.func) == "dag":
                    yield _id_argument(call) or ast.Constant(node.name)


def _id_argument(call: ast.Call) -> ast.expr | None:
    return next((word.value for word in call.keywords if word.arg == "dag_id"), next(iter(call.args), None))


def _name(node: ast.expr) -> str:
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""
