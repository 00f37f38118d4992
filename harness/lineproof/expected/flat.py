"""The provider's flat spelling, translated into lineproof's with every line kept."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from lineproof.expected.document import Items, Table, did_you_mean, suggestion
from lineproof.expected.model import EVENT_TYPES
from lineproof.expected.template.counts import ONE, Count, parse_count
from lineproof.expected.template.expressions import compile_expression, is_expression
from lineproof.expected.template.limits import limited
from lineproof.expected.variants import base_name
from lineproof.model.errors import LineproofError
from lineproof.model.findings import Location
from lineproof.model.runs import TERMINAL
from lineproof.model.values import dig

_MAP_INDEX = ("run", "facets", "airflow", "taskInstance", "map_index")


@dataclass
class Pool:
    """All that is said of one job's events of one type."""

    place: Location
    templates: list[Table] = field(default_factory=list)
    absent: str | None = None
    #: The count as it was written, and where.
    given: tuple[Any, Location] | None = None

    @property
    def count(self) -> Count:
        return parse_count(*self.given) if self.given else Count(len(self.templates), len(self.templates))

    def add(self, template: Table) -> None:
        """Take one template, which no longer holds the job's name or the event's type."""
        if "$absent" in template:
            if not isinstance(template["$absent"], str) or not template["$absent"].strip():
                raise LineproofError("$absent takes a reason, as text", template.at("$absent"))
            self.absent = template["$absent"]
        else:
            if "$count" in template:
                self.given = template["$count"], template.at("$count")
            for key in template:
                if key.startswith("$") and (advice := did_you_mean(key, ["$absent"])):
                    raise LineproofError(f"unknown keyword {key!r}. {advice}", template.at(key))
            self.templates.append(_respelled(template.without("$count"), template.place))
        if self.absent and self.templates:
            message = f"this event is both expected and $absent; see line {self.place.line}"
            raise LineproofError(message, template.place)


#: By job and event type.
Pools = dict[tuple[str, str], Pool]


def translate(
    events: Items, path: Path, counts: Mapping[str, Any] | None = None, at: Location | None = None
) -> Table:
    """``counts`` is the operator's ``event_count_assertions``, written at ``at``."""
    pools = pooled(events)
    apply_counts(pools, counts or {}, at or events.place)
    return as_document(pools, dag_of(pools, base_name(path)), events.place)


def pooled(events: Items) -> Pools:
    if not events:
        raise LineproofError("is an empty list, so it would check nothing", events.place)
    pools: Pools = {}
    for event, place in zip(events, events.places, strict=True):
        job = event.get("job") if isinstance(event, Table) else None
        if not isinstance(job, Table) or not isinstance(job.get("name"), str) or "eventType" not in event:
            raise LineproofError("each event of a flat file needs `eventType` and `job.name`", place)
        if is_expression(job["name"]) or not job["name"].strip():
            raise LineproofError("`job.name` selects the events, so it must be plain text", job.at("name"))
        kind = event_type(event["eventType"], event.at("eventType"))
        template = event.without("eventType")
        template["job"] = job.without("name")
        pools.setdefault((job["name"], kind), Pool(place)).add(
            template if template["job"] else template.without("job")
        )
    return pools


def event_type(value: Any, place: Location) -> str:
    if str(value).upper() not in EVENT_TYPES:
        raise LineproofError(f"unknown event type {value!r}. {suggestion(str(value), EVENT_TYPES)}", place)
    return str(value).upper()


def apply_counts(pools: Pools, counts: Mapping[str, Any], place: Location) -> None:
    """Give each pool the count of the first pattern that matches its key."""
    keys = {f"{job}.event.{kind.lower()}": pool for (job, kind), pool in pools.items() if not pool.absent}
    for pattern, count in reversed(list(counts.items())):
        parse_count(count, place)
        try:
            matching = [
                pool for key, pool in keys.items() if limited(pattern, place, re.fullmatch, pattern, key)
            ]
        except (re.error, OverflowError, RecursionError) as error:
            raise LineproofError(
                f"the count pattern {pattern!r} is not a regular expression: {error}", place
            ) from None
        if not matching:
            message = f"the count pattern {pattern!r} matches no expected event. {suggestion(pattern, keys)}"
            raise LineproofError(message, place)
        for pool in matching:
            pool.given = count, place


def dag_of(pools: Pools, name: str) -> str:
    """The DAG that a file is named after; if no job bears that out, the one that its first job lies in."""
    jobs = [job for job, _ in pools]
    if any(job == name or job.startswith(f"{name}.") for job in jobs):
        return name
    return next((job for job in jobs if jobs[0].startswith(f"{job}.")), jobs[0].split(".")[0])


def as_document(pools: Pools, dag: str, place: Location) -> Table:
    document = Table(place)
    document.update(dag=dag, closed=False)
    if (dag, "FAIL") in pools and pools[dag, "FAIL"].count.least:
        document["state"] = "failed"
    by_job: dict[str, dict[str, Pool]] = {}
    for (job, kind), pool in pools.items():
        by_job.setdefault(job, {})[kind] = pool
    runs, events = Items(place), Items(place)
    for job, by_type in by_job.items():
        name = {"dag": dag} if job == dag else {"job": job}
        if job.startswith(f"{dag}.") and job != f"{dag}.":
            name = {"task": job.removeprefix(f"{dag}.")}
        expected = {kind: pool for kind, pool in by_type.items() if not pool.absent}
        if one_run := _is_one_run(expected):
            runs.add(entry := _run_entry(name, expected), entry.place)
        endings = sum(pool.count.least for kind, pool in expected.items() if kind in TERMINAL)
        for kind, pool in by_type.items():
            if pool.absent or not one_run:
                deferred = kind == "START" and pool.count.least > max(endings, 1)
                for part in _by_map_index(pool):
                    events.add(_events_entry(name, kind, part, deferred), pool.place)
    document.update({key: value for key, value in (("runs", runs), ("events", events)) if value})
    return document


def _is_one_run(pools: dict[str, Pool]) -> bool:
    """One START and one end are one run, whose events must then share their runId."""
    single = all(len(pool.templates) == 1 and pool.count == ONE for pool in pools.values())
    return single and "START" in pools and len(TERMINAL & pools.keys()) == 1


def _by_map_index(pool: Pool) -> list[Pool]:
    """One template for the events of a mapped task may name one map index, which only one of them can have.

    The provider's own files do so, because its checker looks at the last event alone. One event must then
    have that index, and every event must match the rest of the template.
    """
    if len(pool.templates) != 1 or pool.count.least < 2:
        return [pool]
    template = pool.templates[0]
    if type(dig(template, *_MAP_INDEX)) is not int:
        return [pool]
    rest = _removed(template, _MAP_INDEX)
    each_its_own = replace(pool, templates=[template, rest])
    if pool.count.most == 2:
        return [each_its_own]
    return [replace(each_its_own, given=(">=2", pool.place)), replace(pool, templates=[rest])]


def _removed(table: Table, path: tuple[str, ...]) -> Table:
    rest = table.without(path[0])
    if path[1:] and (inner := _removed(table[path[0]], path[1:])):
        rest[path[0]] = inner
    return rest


def _run_entry(name: dict[str, str], pools: dict[str, Pool]) -> Table:
    entry = Table(pools["START"].place)
    entry.update(name)
    if "COMPLETE" not in pools:
        (entry["ends"],) = TERMINAL & pools.keys()
    entry["counts"] = counts = Table(entry.place)
    for kind, pool in pools.items():
        counts.put(kind, 1, pool.place)
        entry.put(kind.lower(), pool.templates[0], pool.place)
    return entry


def _events_entry(name: dict[str, str], kind: str, pool: Pool, deferred: bool) -> Table:
    entry = Table(pool.place)
    entry.update(name, type=kind)
    if pool.absent:
        entry["absent"] = pool.absent
        return entry
    if pool.given:
        entry.put("count", *pool.given)
    if deferred:
        entry["deferred"] = True
    templates = Items(pool.place)
    for template in pool.templates:
        templates.add(template, template.place)
    entry["match"] = templates if len(templates) > 1 else templates[0]
    return entry


def _respelled(value: Any, place: Location) -> Any:
    """The same template in lineproof's spelling, where a key is a path and an expression has a type."""
    if isinstance(value, Items):
        items = Items(value.place)
        for item, at in zip(value, value.places, strict=True):
            items.add(_respelled(item, at), at)
        return items
    if isinstance(value, Table):
        table = Table(value.place)
        for key, child in value.items():
            quoted = f"[{json.dumps(key, ensure_ascii=False)}]" if re.search(r"[.\[\]]|^$|^<<$", key) else key
            table.put(
                quoted,
                child if key in ("$literal", "$if") else _respelled(child, value.at(key)),
                value.at(key),
            )
        return table
    return _folded(value, place) if is_expression(value) else value


def _folded(text: str, place: Location) -> Any:
    """The provider compares what a constant expression prints, and passes everything if that is "true"."""
    expression = compile_expression(text, place)
    if expression.names or "env_var" in text:
        return text
    try:
        printed = str(expression.evaluate({}))
    except Exception as error:
        raise LineproofError(f"{text!r} cannot be evaluated: {error}", place) from None
    if printed.lower() == "true":
        return "{{ result }}"
    literal = Table(place)
    literal["$literal"] = printed
    return literal
