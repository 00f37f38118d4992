"""The half of the add-on that sees the task instance."""

from __future__ import annotations

from typing import Any

import attrs
from openlineage.client.facet_v2 import RunFacet

from lineproof.loop_facts import CARRIED, facts


@attrs.define
class CarriedFacts(RunFacet):
    """The provider masks secrets in it, as in any other facet."""

    facts: dict[str, Any]


def facets(task_instance: Any, _state: object) -> dict[str, RunFacet]:
    """Called by the provider for each task event. If this raises, it logs that and emits the event anyway."""
    if not facts.airflow_has_loops():
        return {}
    found = {"taskInstance": facts.of_task_instance(task_instance), "task": facts.of_task(task_instance.task)}
    return {CARRIED: CarriedFacts(found)}
