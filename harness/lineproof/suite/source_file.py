"""What a file of the project refers to, read from its text. Nothing is imported."""

from __future__ import annotations

import ast
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from lineproof.engine.dag_facts import TRIGGERS_ANY

#: Code, and templates of it.
CODE_SUFFIXES = frozenset({".py", ".sql", ".hql", ".sh", ".bash", ".j2", ".jinja", ".jinja2"})
#: The files that can refer to others.
SOURCE_SUFFIXES = CODE_SUFFIXES | {".yaml", ".yml", ".json", ".toml", ".cfg", ".ini"}
_LARGEST = 1 << 20

_WORD = re.compile(r"[\w./*{}%$-]+")
_JINJA_INCLUDE = re.compile(r"\{%-?\s*include")  # not the folder of that name
_PRODUCES_ASSETS = re.compile(r"outlet|@asset|(?:asset|dataset)s?/events")
_ASSETS = re.compile(r"Asset|Dataset|asset")
_COMPUTED_SCHEDULE = re.compile(r"""\b(?:schedule|timetable)(?:["':]|\s*=(?!\s*(?:None|["']|timedelta)))""")
_IMPORTS_BY_NAME = frozenset({"import_module", "__import__", "import_string", "run_module"})
_RUNS_ANY_CODE = frozenset(
    {"exec", "eval", "spec_from_file_location", "SourceFileLoader", "run_path", "DagBag", "walk_packages"}
)
_LISTS_FOLDERS = frozenset({"glob", "iglob", "rglob", "iterdir", "listdir", "scandir", "walk"})


@dataclass(frozen=True, slots=True)
class SourceFile:
    #: Each imported name, split at its dots. A relative one is the parts of an absolute path.
    imports: frozenset[tuple[str, ...]] = frozenset()
    #: The words of its strings, any of which may be a path. ``{}`` stands for a computed part.
    words: frozenset[str] = frozenset()
    #: Whether it may depend on any file: it imports computed names, or cannot be read.
    opaque: bool = False
    lists_folders: bool = False
    #: The ids that it passes to ``DAG`` or ``@dag``, with None for one that is computed.
    dag_arguments: tuple[str | None, ...] = ()
    #: Whether it calls something else that may make a DAG.
    has_factory: bool = False
    #: The ids of the DAGs that it triggers, and whether it may trigger others.
    triggers: tuple[str, ...] = ()
    triggers_any: bool = False
    produces_assets: bool = False
    mentions_assets: bool = False
    computes_schedule: bool = False

    @property
    def dags(self) -> tuple[str, ...]:
        """The ids of the DAGs that it defines. Empty unless all of them are written out."""
        certain = all(self.dag_arguments) and not self.has_factory
        return tuple(sorted(filter(None, self.dag_arguments))) if certain else ()


def read(path: Path) -> SourceFile:
    if path.suffix.lower() not in SOURCE_SUFFIXES:
        return SourceFile()
    try:
        if path.suffix != ".py" and path.stat().st_size > _LARGEST:
            return SourceFile()  # data
        data = path.read_bytes()
        text = data.decode(errors="replace")
        found = _python(data, path) if path.suffix == ".py" else from_text([text])
    except FileNotFoundError:
        return SourceFile()
    except (OSError, SyntaxError, ValueError, RecursionError):
        return SourceFile(opaque=True)
    unnamed = "TriggerDagRun" in text and not found.triggers
    return replace(
        found,
        triggers_any=found.triggers_any or unnamed or bool(TRIGGERS_ANY.search(text)),
        produces_assets=bool(_PRODUCES_ASSETS.search(text)),
        mentions_assets=bool(_ASSETS.search(text)),
        computes_schedule=bool(_COMPUTED_SCHEDULE.search(text)),
    )


def from_text(texts: Iterable[str]) -> SourceFile:
    words = set()
    for text in texts:
        words.update(_WORD.findall(_JINJA_INCLUDE.sub("", text)))
        words.update(f"{module}.__main__" for module in re.findall(r"-m\s+([\w.]+)", text))
        # A file's name can hold spaces and other signs.
        words.update(part for part in re.split(r"""["'\n]""", text) if len(part) < 256)
    return SourceFile(words=frozenset(words))


def _python(data: bytes, path: Path) -> SourceFile:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tree = ast.parse(data)
    nodes = list(ast.walk(tree))
    constants = _constants(nodes)

    def literal(node: ast.expr | None) -> str | None:
        if isinstance(node, ast.Name):
            return constants.get(node.id)
        return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None

    calls = [node for node in nodes if isinstance(node, ast.Call)]
    called = {_name(call.func) for call in calls}
    by_name = [literal(_argument(call, "name")) for call in calls if _name(call.func) in _IMPORTS_BY_NAME]
    targets = [literal(n.value) for n in nodes if isinstance(n, ast.keyword) and n.arg == "trigger_dag_id"]
    triggers = tuple(target for target in targets if target and "{" not in target)

    classes = {name for name in called if name.endswith(("DAG", "Dag"))}
    made = [call for call in calls if _name(call.func) in classes]
    # Only parsing shows whether Airflow finds a DAG that does not register itself.
    registered = [call for call in made if all(word.arg != "auto_register" for word in call.keywords)]
    dags = [literal(_argument(call, "dag_id")) for call in registered]
    explained = {*classes, "dag", "TriggerDagRunOperator"}
    for function in (node for node in nodes if isinstance(node, ast.FunctionDef)):
        for decorator in function.decorator_list:
            call = decorator if isinstance(decorator, ast.Call) else ast.Call(decorator, [], [])
            if _name(call.func) == "dag":
                given = _argument(call, "dag_id")
                dags.append(literal(given) if given else function.name)
                explained.add(function.name)

    return SourceFile(
        imports=frozenset([*_imports(nodes, path), *(tuple(name.split(".")) for name in by_name if name)]),
        words=from_text(_strings(tree)).words,
        opaque=bool(called & _RUNS_ANY_CODE) or not all(name and name[0] != "." for name in by_name),
        lists_folders=bool(called & _LISTS_FOLDERS),
        dag_arguments=tuple(dags),
        has_factory=registered != made or any("dag" in name.lower() for name in called - explained),
        triggers=triggers,
        triggers_any=len(triggers) < len(targets),
    )


def _name(node: ast.expr) -> str:
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


def _argument(call: ast.Call, name: str) -> ast.expr | None:
    """The first argument, which may also be given by name or through ``**``."""
    named = {keyword.arg: keyword.value for keyword in call.keywords}
    return named.get(name) or (call.args[0] if call.args else named.get(None))


def _constants(nodes: list[ast.AST]) -> dict[str, str]:
    """The names that are bound only once, to a string."""
    bound = Counter(n.id for n in nodes if isinstance(n, ast.Name) and not isinstance(n.ctx, ast.Load))
    bound.update(node.arg for node in nodes if isinstance(node, ast.arg))
    bound.update(node.asname or node.name for node in nodes if isinstance(node, ast.alias))
    found = {}
    for node in nodes:
        match node:
            case ast.Assign([ast.Name(name)], ast.Constant(str(text))):
                found[name] = text
            case ast.AnnAssign(ast.Name(name), _, ast.Constant(str(text))):
                found[name] = text
    return {name: text for name, text in found.items() if bound[name] == 1}


def _imports(nodes: list[ast.AST], path: Path) -> Iterator[tuple[str, ...]]:
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (tuple(alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = path.parts[: -node.level] if node.level else ()
            module = node.module.split(".") if node.module else ()
            yield from ((*package, *module, alias.name) for alias in node.names)


def _strings(tree: ast.AST) -> Iterator[str]:
    pending = [tree]
    while pending:
        match node := pending.pop():
            case ast.Expr(ast.Constant()) | ast.keyword("template_searchpath"):
                continue  # a docstring, or folders whose files the tasks name one by one
            case ast.Constant(str(text)):
                yield text
            case ast.JoinedStr(parts):
                yield "".join(str(part.value) if isinstance(part, ast.Constant) else "{}" for part in parts)
                pending += (part for part in parts if not isinstance(part, ast.Constant))
            case ast.BinOp(left, ast.Add(), ast.Constant(str(text))):
                yield "{}" + text
                pending.append(left)
            case _:
                pending += ast.iter_child_nodes(node)
