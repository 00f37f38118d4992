"""Which tasks and DAGs are meant to emit nothing.

This is lineproof's own reading of the provider's settings. The provider is under test, so it is not asked.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from lineproof.model.versions import release

REASON = "the emission policy"
#: The keys of ``[openlineage]`` that can silence something.
OPTIONS = ("disabled", "disabled_for_operators", "emission_policy", "selective_enable")

_FIRST_WITH_POLICY = (2, 19)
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

_Rule = dict[str, Any]


class PolicyTask(NamedTuple):
    """What the policy needs to know of a task."""

    task_id: str
    #: The import path of the operator's class.
    operator: str
    #: The values of its params, by name.
    params: Mapping[str, Any]


def is_on(text: str | None) -> bool:
    return (text or "").strip().lower() in ("true", "t", "1")


def silenced_in(dag: Any, config: Mapping[str, str], provider: str) -> dict[str | None, str]:
    """``silenced`` for a DAG object that Airflow has parsed."""
    tasks = []
    for task in dag.tasks:
        kind = task.operator_class if hasattr(task, "partial_kwargs") else type(task)
        tasks.append(PolicyTask(task.task_id, f"{kind.__module__}.{kind.__name__}", _params(task)))
    return silenced(dag.dag_id, _params(dag), tasks, config, provider)


def _params(owner: Any) -> dict[str, Any]:
    # Reading a param validates it, so the user's own are left alone.
    return {name: owner.params[name] for name in (_AUTHORED, _SELECTED) if name in (owner.params or ())}


def silenced(
    dag_id: str,
    params: Mapping[str, Any],
    tasks: Sequence[PolicyTask],
    config: Mapping[str, str],
    provider: str,
) -> dict[str | None, str]:
    """Why tasks, by id, and the DAG itself, under None, are meant to emit nothing.

    ``config`` is Airflow's configuration by ``section.key``, and ``provider`` the provider's version.
    """
    if is_on(config.get("openlineage.disabled")):
        return dict.fromkeys([None, *(task.task_id for task in tasks)], "OpenLineage is disabled")
    rules = list(_valid_rules(config.get("openlineage.emission_policy") or "[]"))
    disabled = {name.strip() for name in config.get("openlineage.disabled_for_operators", "").split(";")}
    selective = is_on(config.get("openlineage.selective_enable"))
    has_policy = release(provider) >= _FIRST_WITH_POLICY
    reasons: dict[str | None, str] = {}
    for task in (None, *tasks):
        subject = {"dag_id": dag_id}
        if task:
            subject |= {"task_id": task.task_id, "operator": task.operator}
        owners = [task.params] if task else [params, *(one.params for one in tasks)]
        selected = any(owner.get(_SELECTED) is True for owner in owners)
        is_disabled = subject.get("operator") in disabled
        if has_policy:
            older = _older_options(subject, is_disabled, selective, selected)
            if not _emits([*older, *rules], subject, owners[0].get(_AUTHORED)):
                reasons[subject.get("task_id")] = REASON
        elif is_disabled:
            reasons[subject.get("task_id")] = "[openlineage] disabled_for_operators"
        elif selective and not selected:
            reasons[subject.get("task_id")] = "[openlineage] selective_enable"
    return reasons


def _older_options(
    subject: Mapping[str, str], disabled: bool, selective: bool, selected: bool
) -> Iterator[_Rule]:
    """The options that came before the policy act as rules in front of the user's own."""
    if disabled:
        yield {"scope": {"operator": subject["operator"]}, "controls": {"emit": False}}
    if selective:
        yield {"scope": {}, "controls": {"emit": False}}
    if selective and selected:
        own = {key: value for key, value in subject.items() if key != "operator"}
        yield {"scope": own, "controls": {"emit": True}}


def _emits(rules: list[_Rule], subject: Mapping[str, str], authored: Any) -> bool:
    flag = "emit_task_events" if "task_id" in subject else "emit_dag_events"
    emit, locked = True, False
    for rule in sorted(rules, key=lambda rule: _TIERS.index(set(rule["scope"]))):
        said = rule["controls"].get(flag, rule["controls"].get("emit"))
        if said is not None and _applies(rule, subject):
            emit, locked = said, locked or rule.get("locked", False)
    if isinstance(authored, dict) and not locked:
        return bool(authored.get(flag, authored.get("emit", emit)))
    return emit


def _applies(rule: _Rule, subject: Mapping[str, str]) -> bool:
    regex = rule.get("match_mode") == "regex"
    return all(
        key in subject and (re.fullmatch(wanted, subject[key]) if regex else wanted == subject[key])
        for key, wanted in rule["scope"].items()
    )


def _valid_rules(text: str) -> Iterator[_Rule]:
    """The provider skips a rule that has any mistake, so this does too."""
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
