"""An event as facts: one template for each path, so that events can be compared path by path."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

from lineproof.expected.template.helpers import same
from lineproof.model.runs import Event, Run
from lineproof.model.values import dig_dict, dig_list
from lineproof.normalize import Normalizer, fingerprint
from lineproof.normalize.facets import unusual_urls
from lineproof.normalize.places import holds_facets, holds_names
from lineproof.normalize.relations import NamedValues
from lineproof.record.outlines import outline
from lineproof.record.repeats import with_repeats
from lineproof.record.templates import Steps, Writer, key_text, set_items
from lineproof.record.yaml_writer import Block, is_nested

# Last steps that stand for a keyword. No key of an event is written so in practice, and verifying would tell.
KEYS, LENGTH, URLS = _KEYWORDS = "\0$keys", "\0$length", "\0$facet_urls"
_DATASETS = ("inputs", "outputs")
_FACETS = ("facets", "inputFacets", "outputFacets")
_CACHE_SIZE = 2000
PLAIN, SET = "{{ %s }}", "{{ has_items(result, %s) }}"
# Fields that repeat what the run's entry says: the variable, and the attribute of Run.
_ECHOES = {
    "dag_id": ("dag", "dag"),
    "task_id": ("task", "task"),
    "try_number": ("try", "try_number"),
    "map_index": ("map_index", "map_index"),
    "mapIndex": ("map_index", "map_index"),
}
_PARENT_NAMES = (
    ("run", "facets", "parent", "job", "name"),
    ("run", "facets", "parent", "root", "job", "name"),
)


@dataclass(frozen=True, slots=True, eq=False)
class Fact:
    """What must hold at a path. Like facts are one object, so ``is`` compares them."""

    template: Any
    #: For each form of expression that could check it with a variable, the variable's value.
    data: dict[str, Any] = field(default_factory=dict)


Facts = dict[Steps, Fact]


class FactReader:
    def __init__(self, writer: Writer, normalizer: Normalizer, known: dict[bytes, Fact]) -> None:
        """Readers that are given the same ``known`` give the same object for like facts."""
        self.writer = writer
        self._normalizer = normalizer
        self._facts = known
        self._last: tuple[Event | None, dict[str, Any]] = None, {}
        self._outlines: dict[Hashable, Facts] = {}
        self._events: dict[int, Facts] = {}
        self._leaves: dict[tuple[Steps, type, Any], Fact] = {}
        # Normalized events share their parts; each part is kept, so that its id stays its own.
        self._parts: dict[int, tuple[Any, Facts]] = {}
        self._echoes: dict[Steps, tuple[str, str]] = {("job", "name"): ("job", "job")}
        self._echoes.update(dict.fromkeys(_PARENT_NAMES, ("dag", "dag")))

    def normalized(self, run: Run) -> list[dict[str, Any]]:
        return self._normalizer.events(run)

    def normalized_event(self, run: Run, event: Event) -> dict[str, Any]:
        if self._last[0] is not event:
            self._last = event, self._normalizer.event(event.data, self._normalizer.values(run))
        return self._last[1]

    def read(self, run: Run) -> tuple[dict[str, Facts], dict[str, Facts]]:
        """The facts of a run by event type: all but those of datasets, and those of datasets.

        Of several events of one type, the facts that all share. Like events share one mapping, so it must
        not be changed.
        """
        rests: dict[str, Facts] = {}
        datasets: dict[str, Facts] = {}
        values = self._normalizer.values(run)
        for event in run.events:
            # The rest of an event is mostly that of an earlier one, but for what the named values stand for.
            rest = {key: value for key, value in event.data.items() if key not in _DATASETS}
            if (known := self._outlines.get(key := outline(rest, run, values))) is None:
                if len(self._outlines) >= _CACHE_SIZE:
                    self._outlines.clear()
                known = self._outlines[key] = self._shared(self._of_rest(rest, run, values))
            own = self._of_datasets(event.data, values)
            if any(
                dig_dict(one, key)
                for side in _DATASETS
                for one in dig_list(event.data, side)
                for key in _FACETS
            ):
                self._add_urls(own, event.data)
            for by_type, facts in ((rests, known), (datasets, self._shared(own))):
                if (earlier := by_type.setdefault(event.type or "", facts)) is not facts:
                    by_type[event.type or ""] = self._shared(dict(facts.items() & earlier.items()))
        return rests, datasets

    def _shared(self, facts: Facts) -> Facts:
        known = self._events.setdefault(hash(frozenset(facts.values())), facts)
        return known if known == facts else facts

    def _of_rest(self, event: dict[str, Any], run: Run, values: NamedValues) -> Facts:
        facts: Facts = {}
        self._members(with_repeats(self._normalizer.event(event, values), event, values), (), facts)
        facts.pop(("eventType",), None)
        self._add_urls(facts, event)
        for steps, (variable, attribute) in self._echoes.items():
            fact, value = facts.get(steps), getattr(run, attribute)
            if fact and value is not None and same(fact.template, value):
                facts[steps] = self.expression(PLAIN % variable)
        return facts

    def _of_datasets(self, event: dict[str, Any], values: NamedValues) -> Facts:
        if not any(key in event for key in _DATASETS):
            return {}
        datasets = {key: event[key] for key in (*_DATASETS, "producer") if key in event}
        normalized = self._normalizer.event(datasets, values)
        return self.of({key: normalized[key] for key in _DATASETS if key in event}, ())

    def _add_urls(self, facts: Facts, event: dict[str, Any]) -> None:
        if not self.writer.lineage_only:
            unusual = sorted({path[-2] for path in unusual_urls(event)})
            facts[URLS,] = self.expression({"except": unusual} if unusual else True)

    def expression(self, template: Any) -> Fact:
        key = b"=" + fingerprint(template)
        return self._facts.get(key) or self._facts.setdefault(key, Fact(template))

    def of(self, value: Any, steps: Steps) -> Facts:
        """The facts of a normalized value that lies at these steps."""
        facts: Facts = {}
        self._gather(value, steps, facts)
        return facts

    def _gather(self, value: Any, steps: Steps, facts: Facts) -> None:
        if isinstance(value, dict) and value and not holds_names(tuple(map(str, steps))):
            if not 3 <= len(steps) <= 4:
                self._members(value, steps, facts)
                return
            if id(value) not in self._parts:
                if len(self._parts) >= _CACHE_SIZE:
                    self._parts.clear()
                self._members(value, steps, own := Facts())
                self._parts[id(value)] = value, own
            facts.update(self._parts[id(value)][1])
        elif isinstance(value, list) and len(value) == 1 and _is_large(value[0], steps):
            if len(steps) > 1:
                facts[(*steps, LENGTH)] = self.expression(1)
            self._gather(value[0], (*steps, 0), facts)
        elif isinstance(value, dict | list) or hasattr(value, "as_sent"):
            facts[steps] = self._fact(value, steps)
        else:
            key = (steps, type(value), value)
            facts[steps] = self._leaves.get(key) or self._leaves.setdefault(key, self._fact(value, steps))

    def _members(self, value: dict[str, Any], steps: Steps, facts: Facts) -> None:
        members = self.writer.members(value, steps)
        if holds_facets(steps) and len(members) == len(value) and not self.writer.lineage_only:
            facts[(*steps, KEYS)] = self.expression(sorted(value))
        for key, inner in members.items():
            self._gather(inner, (*steps, key), facts)

    def _fact(self, value: Any, steps: Steps) -> Fact:
        if steps[:2] == ("run", "facets") and (echo := _ECHOES.get(str(steps[-1]))) and "conf" not in steps:
            self._echoes[steps] = echo
        template = self.writer.template(value, steps)
        key = fingerprint(template)
        if key not in self._facts:
            data = {PLAIN: value} if self.writer.is_plain(value, steps[-1]) else {}
            if (items := set_items(value)) is not None and self.writer.is_plain(items, steps[-1]):
                data[SET] = items
            self._facts[key] = Fact(template, data)
        return self._facts[key]


def _is_large(item: Any, steps: Steps) -> bool:
    """Whether a list's only item is worth taking apart: a dataset, or an object that holds objects."""
    return isinstance(item, dict) and (len(steps) == 1 or any(isinstance(v, dict) for v in item.values()))


def grouped(facts: Facts, below: int = 0) -> dict[str, Any]:
    """Facts as a template, with the fields of one object side by side. ``below`` steps are left out."""
    by_parent: dict[Steps, dict[str | int, Any]] = {}
    for steps in sorted(facts, key=_reading_order):
        by_parent.setdefault(steps[below:-1], {})[steps[-1]] = facts[steps].template
    template = Block()
    for side in ("inputs", "outputs") if not below else ():
        # A list of one says the length too.
        if only := {steps: fact for steps, fact in facts.items() if steps[:2] == (side, 0)}:
            template[side] = [dict(grouped(only, 2))]
            by_parent = {parent: fields for parent, fields in by_parent.items() if parent[:2] != (side, 0)}
    for parent, fields in by_parent.items():
        apart = len(fields) == 1
        for last, inner in fields.items():
            name = str(last)[1:] if last in _KEYWORDS else key_text([last])
            if not parent:
                template[name] = inner
            elif last not in _KEYWORDS and (apart or is_nested(inner) or type(last) is int):
                template[key_text([*parent, last])] = inner
            else:
                template.setdefault(key_text(parent), {})[name] = inner
    return template


def _reading_order(steps: Steps) -> tuple[Any, ...]:
    """Datasets first, since they are what a reader looks for."""
    top = {"inputs": 0, "outputs": 1, "job": 3, "run": 4}.get(str(steps[0]), 2)
    is_name = top < 2 and steps[2:] in (("name",), ("namespace",))
    return top, not is_name, *(str(step) for step in steps[:-1]), "", str(steps[-1])
