"""Lets the provider's own system tests run unchanged, and takes over the check that they end in."""

from __future__ import annotations

import inspect
import json
import sys
import traceback
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from lineproof.engine import operator_env, patches
from lineproof.engine.messages import DagFacts

_OPERATOR = "OpenLineageTestOperator"
_ARGUMENTS = ("event_templates", "event_count_assertions")
# Those that lineproof applies, those that change no verdict, and those of older releases.
_KNOWN_ARGUMENTS = frozenset(
    {*_ARGUMENTS, "file_path", "env"}
    | {"event_sort_fn", "fail_fast", "clear_variables"}
    | {"allow_duplicate_events", "allow_duplicate_events_regex", "multiple_events"}
)
_ANSWERS = "env_answers"

#: Where each of the operator's tasks was made, by DAG and task id.
_places: dict[tuple[str, str], traceback.FrameSummary] = {}


def prepare(roots: Iterable[Path]) -> None:
    """In the host, once Airflow is imported."""
    for folder in package_folders(roots):
        _package("system").__path__.append(str(folder))
        _supply_tests_common()
    _disarm_the_operator()


def package_folders(roots: Iterable[Path]) -> Iterator[Path]:
    """The folders that the system tests under ``roots`` import as the package ``system``."""
    for root in roots:
        for folder in (root, root / "openlineage", root / "system/openlineage", *root.parents):
            if folder.name == "openlineage" and (folder / "operator.py").is_file():
                yield folder.parent


def _package(name: str) -> ModuleType:
    return sys.modules.setdefault(name, module_from_spec(ModuleSpec(name, None, is_package=True)))


def _supply_tests_common() -> None:
    """Each DAG file makes a pytest test of itself, with a package that only Airflow's checkout has."""
    if "tests_common" not in sys.modules and not find_spec("tests_common"):
        _package("tests_common")
        _package("tests_common.test_utils")
        vars(_package("tests_common.test_utils.system_tests"))["get_test_run"] = lambda *_, **__: None


def _disarm_the_operator() -> None:
    """Its task still runs and emits, but neither sleeps nor checks: the verifier does that afterwards."""
    from airflow import DAG

    @patches.wrap(DAG, "add_task")
    def add_disarmed(add_task: Any, dag: Any, task: Any) -> Any:
        if kind := operator_class(task):
            patches.replace(kind, "execute", lambda self, context: None)
            frames = [frame for frame in traceback.extract_stack() if frame.filename == dag.fileloc]
            if frames:
                _places[dag.dag_id, task.task_id] = frames[-1]
        return add_task(dag, task)


def operator_class(task: Any) -> Any:
    """The provider's class, if the task is of it. A subclass may have the same name."""
    own = task.operator_class if _is_mapped(task) else type(task)
    return next((kind for kind in reversed(getattr(own, "__mro__", ())) if kind.__name__ == _OPERATOR), None)


def _is_mapped(task: Any) -> bool:
    return hasattr(task, "partial_kwargs")


def with_variables(transport: Mapping[str, object], dags: Iterable[DagFacts]) -> dict[str, object]:
    """In older releases, plain tasks count events in the Variables that the suite's own transport sets."""
    counting = (b"Variable.get(" in dag.file.read_bytes() for dag in dags if dag.operator_checks)
    if "system" not in sys.modules or not any(counting):
        return dict(transport)
    variables = {"type": "system.openlineage.transport.variable.VariableTransport"}
    return {"type": "composite", "transports": [transport, variables]}


def operator_checks(dag: Any, events: Mapping[str, list[Any]]) -> tuple[str, ...]:
    """The arguments of the DAG's checking tasks, each as JSON text. ``events`` go by job name."""
    checks = []
    for task in dag.tasks:
        if kind := operator_class(task):
            arguments = _arguments(dag, task) | _unsupported(task, kind)
            if answers := operator_env.answers(task, kind, _templates(arguments), events):
                arguments[_ANSWERS] = answers
            checks.append(json.dumps(arguments, default=repr))
    return tuple(checks)


def _unsupported(task: Any, kind: type) -> dict[str, Any]:
    """What the task would check that lineproof does not, since it disarms the operator."""
    if _is_mapped(task):
        return {"mapped": True}
    classes = type(task).__mro__
    own = _parameters(kind)
    others = {name for other in classes if other is not kind for name in _parameters(other)} - own.keys()
    unknown = [
        name
        for name, value in task._BaseOperator__init_kwargs.items()
        if name not in _KNOWN_ARGUMENTS and name not in others and not name.startswith("_airflow")
        if name not in own or value != own[name].default
    ]
    methods = [name for name, value in vars(kind).items() if callable(value) and not name.startswith("__")]
    overridden = [
        f"{subclass.__name__}.{name}"
        for subclass in classes[: classes.index(kind)]
        for name in methods
        if name in vars(subclass)
    ]
    return {
        key: names for key, names in (("unknown_arguments", unknown), ("overridden", overridden)) if names
    }


def _parameters(kind: type) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(vars(kind)["__init__"]).parameters if "__init__" in vars(kind) else {}


def needs_events(dag: DagFacts) -> bool:
    """Whether its checks use an ``env`` of their own, which passes nothing until it has seen the events."""
    return any(_ANSWERS in json.loads(check) for check in dag.operator_checks if _ANSWERS in check)


def _templates(arguments: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Each template, with its job's name."""
    with suppress(ValueError, LookupError, TypeError, AttributeError):  # the verifier says what is wrong
        if "file_text" in arguments:
            yield from ((event["job"]["name"], event) for event in json.loads(arguments["file_text"]))
        for key, given in (arguments["event_templates"] or {}).items():
            job = key.rpartition(".event.")[0]
            yield from ((job, template) for template in (given if isinstance(given, list) else [given]))


def _arguments(dag: Any, task: Any) -> dict[str, Any]:
    place = _places.get((dag.dag_id, task.task_id))
    arguments = {name: getattr(task, name, None) for name in _ARGUMENTS}
    arguments |= {
        "dag_id": dag.dag_id,
        "task_id": task.task_id,
        "file": dag.fileloc,
        "line": place and place.lineno,
    }
    # Older releases of the operator allow repeated events by a flag.
    if getattr(task, "allow_duplicate_events_regex", None):
        arguments["event_count_assertions"] = {task.allow_duplicate_events_regex: ">=1"}
    elif getattr(task, "allow_duplicate_events", False) or getattr(task, "multiple_events", False):
        arguments["event_count_assertions"] = {".*": ">=1"}
    if getattr(task, "file_path", None):
        file = Path(task.file_path).absolute()
        arguments["file_path"] = str(file)
        # With its text in the ledger, a saved capture can be verified on another machine.
        with suppress(OSError, UnicodeDecodeError):  # the verifier then says what is wrong with the file
            arguments["file_text"] = file.read_text(encoding="utf-8-sig")
    return arguments
