"""Which lines of the installed provider this Airflow can reach. docs/suite.md states the method."""

import ast
import re
import sys
from collections import Counter
from functools import cache
from importlib import import_module
from importlib.metadata import distribution, version
from pathlib import Path

from packaging.version import Version

PACKAGE = "airflow.providers.openlineage"
SOURCE = Path(distribution("apache-airflow-providers-openlineage").locate_file(PACKAGE.replace(".", "/")))
AIRFLOW = Version(version("apache-airflow")).release[:2]
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
#: Python, pluggy or Airflow call these by name.
_CALLED_BY_NAME = re.compile(r"__\w+__|on_(task_instance|dag_run)_\w+|on_starting|before_stopping")
#: What only users, and providers that may not be installed, call.
_DOCUMENTED = {
    "disable_lineage",
    "enable_lineage",
    "get_provider_info",
    "spark_inject_parent_job_info",
    "spark_inject_transport_info",
}


def files(source=SOURCE):
    return sorted(source.rglob("*.py"))


def truth(test, airflow=AIRFLOW):
    """The value that a condition has on this Airflow and platform, or None if it depends on anything else."""
    match test:
        case ast.Name("TYPE_CHECKING"):
            return False
        case ast.Name(name) if found := re.fullmatch(r"AIRFLOW_V_(\d+)_(\d+)_PLUS", name):
            return airflow >= (int(found[1]), int(found[2]))
        case ast.Compare(ast.Attribute(ast.Name("sys"), "platform"), [ast.Eq()], [ast.Constant(platform)]):
            return sys.platform == platform
        case ast.UnaryOp(ast.Not(), operand):
            value = truth(operand, airflow)
            return None if value is None else not value
        case ast.BoolOp(operator, operands):
            deciding = isinstance(operator, ast.Or)
            values = [truth(operand, airflow) for operand in operands]
            return deciding if deciding in values else None if None in values else not deciding
    return None


def _imports(statement):
    """Whether an import works here. None for any other statement."""
    if not isinstance(statement, ast.ImportFrom):
        return None
    try:
        module = import_module(statement.module)
        for alias in statement.names:
            hasattr(module, alias.name) or import_module(f"{statement.module}.{alias.name}")
    except ImportError:
        return False
    return True


def _ends(block, airflow):
    """Whether control never passes beyond this block."""
    for statement in block:
        if isinstance(statement, ast.Return | ast.Raise | ast.Continue | ast.Break):
            return True
        value = truth(statement.test, airflow) if isinstance(statement, ast.If) else None
        if value is not None and _ends(statement.body if value else statement.orelse, airflow):
            return True
    return False


def for_other_versions(block, airflow=AIRFLOW):
    """The statements and handlers that only another Airflow, platform or set of packages can run."""
    for place, statement in enumerate(block):
        blocks = {name: getattr(statement, name, []) for name in ("body", "orelse", "handlers", "finalbody")}
        if isinstance(statement, ast.If) and (value := truth(statement.test, airflow)) is not None:
            yield from blocks.pop("orelse" if value else "body")
        elif isinstance(statement, ast.Try) and all(map(_imports, statement.body)):
            yield from blocks.pop("handlers")
        elif isinstance(statement, ast.Try) and _imports(statement.body[0]) is False:
            yield from blocks.pop("body")[1:]
        for inner in blocks.values():
            yield from for_other_versions(inner, airflow)
        if _ends([statement], airflow):
            yield from block[place + 1 :]
            return


def _lines(nodes):
    starts = ((min(n.lineno for n in [node, *getattr(node, "decorator_list", ())]), node) for node in nodes)
    return {line for start, node in starts for line in range(start, node.end_lineno + 1)}


def _mentions(tree, dead):
    for node in ast.walk(tree):
        if getattr(node, "lineno", None) not in dead:
            match node:
                case ast.Name(name) | ast.Attribute(attr=name) | ast.Constant(str(name)):
                    yield name


def _public_names(source):
    """The words in those of Airflow's other modules that use the provider, and its documented names."""
    paths = (path for path in source.parents[1].rglob("*.py") if not path.is_relative_to(source))
    texts = (path.read_text(encoding="utf-8") for path in paths)
    return _DOCUMENTED | {word for text in texts if PACKAGE in text for word in re.findall(r"\w+", text)}


@cache
def unreachable(source=SOURCE):
    """For each file, the lines that cannot run here, each with the reason."""
    trees = {path: ast.parse(path.read_text(encoding="utf-8")) for path in files(source)}
    found = {
        path: dict.fromkeys(_lines(for_other_versions(tree.body)), "another version")
        for path, tree in trees.items()
    }
    public = _public_names(source)
    while True:
        used = Counter(name for path, tree in trees.items() for name in _mentions(tree, found[path]))
        before = sum(map(len, found.values()))
        for path, tree in trees.items():
            for node in ast.walk(tree):
                if isinstance(node, _FUNCTIONS) and not (
                    used[node.name] or node.name in public or _CALLED_BY_NAME.fullmatch(node.name)
                ):
                    found[path] = dict.fromkeys(_lines(node.body), "never called") | found[path]
        if sum(map(len, found.values())) == before:
            return found
