"""The half of the add-on that can change an event.

The client's own ``transform`` transport would do, but for its deep copy: that loses an event which holds
anything that cannot be copied, before a transformer could step in.
"""

from __future__ import annotations

import copy
import logging
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import attrs
from openlineage.client.facet_v2 import RunFacet
from openlineage.client.transport import Config, Transport, get_default_factory

from lineproof.loop_facts import CARRIED, MARKER, facts

log = logging.getLogger(__name__)

T = TypeVar("T")


@attrs.define
class Enriched(RunFacet):
    #: The paths of the fields that the provider did not emit, below its ``airflow`` facet.
    added: list[str]

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        self._producer = "urn:lineproof:loop-facts"


@dataclass
class LoopFactsConfig(Config):
    transport: dict[str, Any]

    @classmethod
    def from_dict(cls, params: dict[str, Any]) -> LoopFactsConfig:
        if not isinstance(params.get("transport"), dict):
            raise ValueError("LoopFactsTransport needs `transport`, the transport that events go on to")
        return cls(params["transport"])


class LoopFactsTransport(Transport):
    """Hands each event to another transport: enriched or, if that fails, as the provider made it."""

    kind = "lineproof-loop-facts"
    config_class = LoopFactsConfig

    def __init__(self, config: LoopFactsConfig) -> None:
        self.transport = get_default_factory().create(config.transport)
        self.kind = self.transport.kind or self.kind  # the provider tags its metrics with it

    def emit(self, event: Any) -> Any:
        try:
            event, carried = _unloaded(event)
            event = _enriched(event, carried)
        except Exception:
            log.warning("The loop-facts add-on failed, so this event is sent without them.", exc_info=True)
        return self.transport.emit(event)

    def close(self, timeout: float = -1) -> bool:
        return self.transport.close(timeout) if hasattr(self.transport, "close") else True


def _unloaded(event: Any) -> tuple[Any, Any]:
    """The event without the carrier facet, and that facet."""
    others = dict(_facets(event, "run"))
    carried = others.pop(CARRIED, None)
    return (_with(event, run=_with(event.run, facets=others)) if carried else event), carried


def _enriched(event: Any, carried: Any) -> Any:
    of_run, of_job = _facets(event, "run"), _facets(event, "job")
    if carried and "airflow" in of_run:
        return _merged_into(event, "run", carried.facts)
    if "airflow" in of_job and "airflowDagRun" in of_run and facts.airflow_has_loops():
        dag_run = of_run["airflowDagRun"].dagRun
        found = facts.of_dag_run(dag_run["dag_id"], dag_run["run_id"])
        # The DAG may have been serialized anew since the provider read it.
        listed = {
            part: {name: one for name, one in members.items() if name in getattr(of_job["airflow"], part)}
            for part, members in found.items()
        }
        return _merged_into(event, "job", listed, named=True)
    return event


def _merged_into(event: Any, owner: str, found: facts.Facts, named: bool = False) -> Any:
    """Merge into the ``airflow`` facet of the run or the job. ``named`` parts are keyed by the user's ids."""
    facet = _facets(event, owner)["airflow"]
    parts, added = merge({part: getattr(facet, part) for part in found}, found)
    if not added:
        return event
    paths = {".".join((path[0], "*", *path[2:]) if named else path) for path in added}
    event = _with_facet(event, owner, "airflow", _with(facet, **parts))
    return _with_facet(event, "run", MARKER, Enriched(sorted(paths)))


def merge(emitted: Mapping[str, Any], found: facts.Facts) -> tuple[dict[str, Any], list[tuple[str, ...]]]:
    """A copy of ``emitted`` with the facts that it lacks, and their paths. A None is never emitted."""
    merged, added = dict(emitted), []
    for key, fact in found.items():
        own = merged.get(key)
        if isinstance(fact, dict) and (own is None or isinstance(own, Mapping)):
            inner, below = merge(own or {}, fact)
            if below:
                merged[key] = inner
                added += [(key, *path) for path in below]
        elif own is None and fact is not None:
            merged[key] = fact
            added.append((key,))
    return merged, added


def _facets(event: Any, owner: str) -> Mapping[str, Any]:
    """Job and dataset events have no run."""
    return getattr(getattr(event, owner, None), "facets", None) or {}


def _with_facet(event: T, owner: str, name: str, facet: object) -> T:
    changed = _with(getattr(event, owner), facets={**_facets(event, owner), name: facet})
    return _with(event, **{owner: changed})


def _with(original: T, **fields: object) -> T:
    """``attrs.evolve`` would stamp the copy with a new producer and schema."""
    changed = copy.copy(original)
    for name, value in fields.items():
        setattr(changed, name, value)
    return changed
