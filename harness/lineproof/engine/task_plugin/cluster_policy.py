"""Sends a stubbed task to a worker even if it would start in the triggerer."""

from __future__ import annotations

from typing import Any

from airflow.policies import hookimpl

from lineproof.engine import records
from lineproof.engine.task_plugin import TaskSetup
from lineproof.engine.task_plugin.stubs import stub_for

# Airflow loads policies before plugins, and the provider logs while its plugin is loaded.
records.tap()


@hookimpl(trylast=True)  # type: ignore[untyped-decorator]
def task_policy(task: Any) -> None:
    arguments = getattr(task, "partial_kwargs", {})
    if getattr(task, "start_from_trigger", False) or arguments.get("start_from_trigger"):
        current = TaskSetup.current()
        if current and stub_for(task, current.setup.stubs):
            task.start_from_trigger = False
            if "start_from_trigger" in arguments:
                arguments["start_from_trigger"] = False
