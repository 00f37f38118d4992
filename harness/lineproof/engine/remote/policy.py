"""Whether the provider is meant to stay silent, worked out from what the API shows of its settings."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from lineproof.engine.rest import Json

REASON = "the emission policy"
_AUTHORED = "_openlineage_emission_policy"
_SELECTED = "_selective_enable_ol"
# The scopes that a rule may have, from the weakest to the strongest.
_TIERS = [set(), {"operator"}, {"dag_id"}, {"dag_id", "task_id"}]
_CONTROLS = {
    "emit",
    "emit_task_events",
    "emit_dag_events",
    "extract_operator_metadata",
    "include_source_code",
    "hook_lineage",
    "include_full_task_info",
}


def is_on(text: str | None) -> bool:
    return (text or "").strip().lower() in ("true", "t", "1")


def silenced(config: Mapping[str, str], dag: Json, tasks: list[Json]) -> dict[str | None, str]:
    """Why tasks, by id, and the DAG itself, under None, are meant to emit nothing."""
    rules = list(_rules(config.get("openlineage.emission_policy") or "[]"))
    disabled = {name.strip() for name in config.get("openlineage.disabled_for_operators", "").split(";")}
    selective = is_on(config.get("openlineage.selective_enable"))
    emits: dict[str | None, bool] = {}
    for task in (None, *tasks):
        subject = {"dag_id": dag["dag_id"]}
        # The older options act as rules that come before the user's own.
        older = []
        if task:
            origin = task["class_ref"]
            operator = f"{origin['module_path']}.{origin['class_name']}"
            subject |= {"task_id": task["task_id"], "operator": operator}
            if operator in disabled:
                older.append({"scope": {"operator": operator}, "controls": {"emit": False}})
        if selective:
            older.append({"scope": {}, "controls": {"emit": False}})
            if any(_param(one, _SELECTED) is True for one in ([task] if task else [dag, *tasks])):
                own = {key: value for key, value in subject.items() if key != "operator"}
                older.append({"scope": own, "controls": {"emit": True}})
        emits[subject.get("task_id")] = _emits(older + rules, subject, _param(task or dag, _AUTHORED))
    return {name: REASON for name, emit in emits.items() if not emit}


def _emits(rules: list[Json], subject: Mapping[str, str], authored: Any) -> bool:
    flag = "emit_task_events" if "task_id" in subject else "emit_dag_events"
    emit, locked = True, False
    for rule in sorted(rules, key=lambda rule: _TIERS.index(set(rule["scope"]))):
        said = rule["controls"].get(flag, rule["controls"].get("emit"))
        if said is not None and _applies(rule, subject):
            emit, locked = said, locked or rule.get("locked", False)
    if isinstance(authored, dict) and not locked:
        return bool(authored.get(flag, authored.get("emit", emit)))
    return emit


def _applies(rule: Json, subject: Mapping[str, str]) -> bool:
    regex = rule.get("match_mode") == "regex"
    return all(
        key in subject and (re.fullmatch(wanted, subject[key]) if regex else wanted == subject[key])
        for key, wanted in rule["scope"].items()
    )


def _param(owner: Json, name: str) -> Any:
    param = (owner.get("params") or {}).get(name)
    return param["value"] if isinstance(param, dict) and "value" in param else param


def _rules(text: str) -> Iterator[Json]:
    """The provider passes over a rule that has any mistake, so this does too."""
    try:
        rules = json.loads(text)
    except ValueError:
        return
    for rule in rules if isinstance(rules, list) else ():
        try:
            scope, controls, mode = rule["scope"], rule["controls"], rule.get("match_mode", "exact")
            if (
                rule.keys() <= {"scope", "controls", "match_mode", "locked"}
                and set(scope.keys()) in _TIERS
                and controls.keys() <= _CONTROLS
                and all(type(value) is bool for value in (*controls.values(), rule.get("locked", False)))
                and not ("emit_dag_events" in controls and scope.keys() & {"operator", "task_id"})
                and (mode == "exact" or (mode == "regex" and all(map(re.compile, scope.values()))))
            ):
                yield rule
        except (LookupError, TypeError, AttributeError, re.error):
            continue
