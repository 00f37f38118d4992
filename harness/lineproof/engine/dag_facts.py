"""Reads what the engines and the suite need to know from a DAG that Airflow has parsed."""

from __future__ import annotations

import os
import re
from functools import cache
from pathlib import Path
from typing import Any

from lineproof.engine import policy, provider_suite
from lineproof.engine.installed import installed_versions
from lineproof.engine.messages import DagFacts
from lineproof.engine.task_plugin.stubs import operator_classes

_WAITING = re.compile(r"sleep[ (](\d{1,6})|Sensor\w*\(|poke_interval=|response_timeout=")
#: Code that starts a DAG in another way than by a TriggerDagRunOperator's own argument.
TRIGGERS_ANY = re.compile(r"""trigger_dag\b|dags trigger|/dagRuns|trigger_dag_id["':]""")


@cache
def _scan(file: Path) -> tuple[int, bool]:
    """How long a file's DAGs seem to wait, and whether its code may start others. It may define hundreds."""
    text = file.read_text(encoding="utf-8", errors="replace") if file.is_file() else ""
    return sum(int(seconds or 10) for seconds in _WAITING.findall(text)), bool(TRIGGERS_ANY.search(text))


def _policy_config() -> dict[str, str]:
    from airflow.configuration import conf

    config = {f"openlineage.{key}": conf.get("openlineage", key, fallback="") for key in policy.OPTIONS}
    return config | (
        {"openlineage.disabled": "true"} if policy.is_on(os.getenv("OPENLINEAGE_DISABLED")) else {}
    )


def facts_of(dag: Any, root: Path) -> DagFacts:
    file = Path(dag.fileloc)
    idle_seconds, triggers_by_code = _scan(file)
    tasks = {task.task_id: operator_classes(task) for task in dag.tasks}
    targets = [
        getattr(task, "trigger_dag_id", None) or getattr(task, "partial_kwargs", {}).get("trigger_dag_id")
        for task in dag.tasks
        if hasattr(task, "trigger_dag_id")
        or "trigger_dag_id" in getattr(task, "partial_kwargs", {})
        or "TriggerDagRunOperator" in tasks[task.task_id]
    ]
    triggers = tuple(target for target in targets if isinstance(target, str) and "{{" not in target)
    return DagFacts(
        dag.dag_id,
        file,
        root,
        triggers=triggers,
        triggers_any=len(triggers) < len(targets) or triggers_by_code,
        waits_for_assets=any(
            getattr(dag.timetable, name, None) for name in ("asset_condition", "dataset_condition")
        ),
        has_callbacks=bool(dag.on_success_callback or dag.on_failure_callback),
        idle_seconds=idle_seconds,
        dagrun_timeout=dag.dagrun_timeout.total_seconds() if dag.dagrun_timeout else None,
        silenced=policy.silenced_in(dag, _policy_config(), installed_versions()[1]),
        tasks=tasks,
        operator_checks=provider_suite.operator_checks(dag, {}),
    )
