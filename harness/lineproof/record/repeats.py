"""Values that the provider says twice. One place is pinned, and the other must be the same."""

from __future__ import annotations

import re
from functools import cache
from typing import Any

from lineproof.expected.template.helpers import same
from lineproof.model.values import dig_dict, dig_list
from lineproof.normalize import Kind, Pattern, fingerprint
from lineproof.normalize.relations import NamedValues

_TASK = ("run", "facets", "airflow", "task")
_DAG = ("run", "facets", "airflow", "dag")
_ITEMS = ("run", "facets", "unknownSourceAttribute", "unknownItems")
_STATE = ("run", "facets", "airflowState")
_NUMBER = Kind("number", 0)
_DURATIONS = (
    "result.keys() == event.run.facets.airflowState.tasksState.keys()"
    " and result.values() | reject('number') | list == []"
)
_DAG_KEYS = ("end_date", "owner_links", "schedule_interval", "timetable", "timetable_summary")
# Many DAGs lack these, and saying so in one way for all keeps them out of each file.
_OPTIONAL_DAG_KEYS = ("start_date", "description")
#: What `with_repeats` writes between ``{{`` and ``}}``.
REPEAT = r"event\.run\.facets\.airflow\.task(?:\.\w+)?|dag_facet\.get\('\w+'\)|" + re.escape(_DURATIONS)


def with_repeats(normalized: dict[str, Any], event: dict[str, Any], values: NamedValues) -> dict[str, Any]:
    """The event with each repeated value as a reference to the other place."""
    items, task = dig_list(event, *_ITEMS), dig_dict(event, *_TASK)
    if len(items) == 1 and (properties := dig_dict(items[0], "properties")):
        item = dict(dig_list(normalized, *_ITEMS)[0])
        if same(properties, task):
            item["properties"] = _reference(f"event.{'.'.join(_TASK)}")
        else:
            keys = [key for key, value in properties.items() if _repeats(key, value, task)]
            item["properties"] = {**item["properties"], **{key: _of_task(key) for key in keys}}
        if _repeats("operator_class", items[0].get("name"), task):
            item["name"] = _of_task("operator_class")
        normalized = _replaced(normalized, _ITEMS, [item])
    if (own := dig_dict(normalized, *_DAG)) and (of_dag_run := values.get("dag_facet")):
        # A value that varies does not have the fingerprint of the DAG run's plain one.
        keys = [key for key in (*_DAG_KEYS, *_OPTIONAL_DAG_KEYS) if own.get(key) is not None]
        keys += [key for key in _OPTIONAL_DAG_KEYS if key not in own]
        equal = [key for key in keys if fingerprint(own.get(key)) == fingerprint(of_dag_run.get(key))]
        references = {key: _reference(f"dag_facet.get('{key}')") for key in equal}
        normalized = _replaced(normalized, _DAG, {**own, **references})
    durations, states = (dig_dict(normalized, *_STATE, key) for key in ("tasksDuration", "tasksState"))
    if durations and durations.keys() == states.keys() and all(v == _NUMBER for v in durations.values()):
        normalized = _replaced(normalized, (*_STATE, "tasksDuration"), _reference(_DURATIONS))
    return normalized


def _replaced(value: dict[str, Any], path: tuple[str, ...], new: Any) -> dict[str, Any]:
    return {**value, path[0]: _replaced(value[path[0]], path[1:], new) if path[1:] else new}


def _repeats(key: str, value: Any, task: dict[str, Any]) -> bool:
    return value is not None and same(task.get(key), value) and key.isascii() and key.isidentifier()


def _of_task(key: str) -> Pattern:
    return _reference(f"event.{'.'.join(_TASK)}.{key}")


@cache
def _reference(expression: str) -> Pattern:
    return Pattern(f"{{{{ {expression} }}}}", "", None)
