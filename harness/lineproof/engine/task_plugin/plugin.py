"""The plugin's listeners. They run before and after the provider's, which sees the operator unchanged."""

from __future__ import annotations

import json
import os
import signal
from contextlib import suppress
from dataclasses import asdict
from functools import wraps
from typing import Any

from airflow.listeners import hookimpl
from airflow.plugins_manager import AirflowPlugin

from lineproof.engine import provider_suite, records
from lineproof.engine.task_plugin import TaskSetup, actions_file, children, kill_marker, note_running, stubs
from lineproof.lines import append_line

# Airflow calls the second for a task that has deferred.
_ENTRY_METHODS = ("execute", "resume_execution")
# The operators whose entry methods are hidden, for the moment, by attributes of the instance.
_intercepted: list[tuple[Any, dict[str, Any]]] = []


class BeforeProvider:
    @hookimpl(tryfirst=True)  # type: ignore[untyped-decorator]
    def on_task_instance_running(self, task_instance: Any) -> None:
        records.attribute_to(task_instance.dag_id, task_instance.task_id)

    @hookimpl(tryfirst=True)  # type: ignore[untyped-decorator]
    def on_task_instance_failed(self) -> None:
        _release()

    @hookimpl(tryfirst=True, optionalhook=True)  # type: ignore[untyped-decorator]
    def on_task_instance_skipped(self) -> None:
        _release()


class AfterProvider:
    @hookimpl(wrapper=True)  # type: ignore[untyped-decorator]
    def on_task_instance_running(self, task_instance: Any) -> Any:
        try:
            return (yield)
        finally:  # even if another listener raises, or a stubbed task would run its own code
            if (current := TaskSetup.current()) and getattr(task_instance, "task", None):
                _intercept(task_instance, current)
                note_running(current.folder)
                children.redirect(current.transport, current.folder)


class TaskPlugin(AirflowPlugin):  # type: ignore[misc]
    name = "lineproof"
    listeners = (BeforeProvider(), AfterProvider())

    @classmethod
    def on_load(cls, *_: object, **__: object) -> None:
        records.tap()


def _intercept(instance: Any, current: TaskSetup) -> None:
    def intercepted(method: Any) -> Any:
        @wraps(method)
        def call(*args: Any, **kwargs: Any) -> Any:
            _release()
            return _execute(instance, current, lambda: method(*args, **kwargs))

        return call

    attributes = vars(instance.task)
    _intercepted.append(
        (attributes, {name: attributes[name] for name in _ENTRY_METHODS if name in attributes})
    )
    attributes.update({name: intercepted(getattr(instance.task, name)) for name in _ENTRY_METHODS})


def _release() -> None:
    while _intercepted:
        attributes, own = _intercepted.pop()
        for name in _ENTRY_METHODS:
            attributes.pop(name, None)
        attributes.update(own)


def _execute(instance: Any, current: TaskSetup, own_code: Any) -> Any:
    _take_kill_step(instance, current)
    if provider_suite.operator_class(instance.task):
        own_code = _do_nothing  # the verifier makes its checks
    elif stub := stubs.stub_for(instance.task, current.setup.stubs):
        _note(instance, current, stubbed=stub.action)
        return stubs.execute(stub)
    if not current.setup.audit:
        return own_code()
    from lineproof.audit import recording

    with recording(current.setup.audit, lambda audit: _note(instance, current, audit=asdict(audit))):
        return own_code()


def _do_nothing() -> None:
    pass


def _take_kill_step(instance: Any, current: TaskSetup) -> None:
    iteration, map_index = _position(instance)
    for number, step in enumerate(current.setup.steps):
        if (
            step.action == "kill"
            and (current.dag_id, step.task) == (instance.dag_id, instance.task_id)
            and step.iteration in (None, iteration)
            and step.map_index in (None, map_index)
        ):
            with suppress(FileExistsError):  # each step kills once
                kill_marker(current.folder, number).touch(exist_ok=False)
                _note(instance, current, killed="worker" if step.worker else "task")
                if step.worker and os.getppid() != current.scheduler_pid:
                    os.kill(os.getppid(), signal.SIGKILL)
                os.kill(os.getpid(), signal.SIGKILL)


def _position(instance: Any) -> tuple[int | None, int | None]:
    """The loop iteration and the map index, as the ledger has them."""
    loop, index = getattr(instance, "loop", None), instance.map_index
    return None if loop is None else loop.index, None if index is None or index < 0 else index


def _note(instance: Any, current: TaskSetup, **fields: object) -> None:
    key = [instance.dag_id, instance.run_id, instance.task_id, *_position(instance), instance.try_number]
    append_line(actions_file(current.folder), json.dumps([key, fields]))
