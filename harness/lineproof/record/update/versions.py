"""The versions that an update applies to, and the conditions that keep a new value from the others."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

from lineproof.expected.document import plain
from lineproof.expected.nodes import Node
from lineproof.expected.template.paths import MISSING
from lineproof.expected.versions import Versions as Conditions
from lineproof.model.findings import Location
from lineproof.model.versions import release
from lineproof.record.update.editing import Editor, holds_node
from lineproof.record.update.folding import folded
from lineproof.record.yaml_writer import Lines

#: What an update applies to: as ``recorded_with`` decides, only the capture's versions, or all.
Versions = Literal["auto", "this", "all"]
Condition = dict[str, str]
NOWHERE = Location("")


def stamp(airflow: str | None, provider: str | None) -> Condition:
    """An item of ``recorded_with``."""
    found = {"airflow": release(airflow), "provider": release(provider)}
    return {name: ".".join(map(str, numbers)) for name, numbers in found.items() if numbers}


def _series(versions: Condition) -> Condition:
    """Airflow's patch releases count as one version. Each release of the provider may change events."""
    return {name: v.rpartition(".")[0] if name == "airflow" else v for name, v in versions.items()}


def series_of(recorded_with: Any) -> list[Condition]:
    return [_series(stamp(str(v.get("airflow")), str(v.get("provider")))) for v in recorded_with]


def condition_for(own: Condition, recorded: list[Condition], *, forced: bool) -> Condition | None:
    """What tells these versions from all that the file was recorded with. None for the first of those."""
    own = _series(own)
    if not own or (not forced and (not recorded or recorded[0] == own)):
        return None
    others = [other for other in recorded if other != own]
    for name in own:
        if all(other.get(name) != own[name] for other in others):
            return {name: own[name]}
    return own


@dataclass(frozen=True, slots=True)
class Target:
    """The versions at hand, and the condition that changes are put under; none if they are for all."""

    airflow: str | None
    provider: str | None
    condition: Condition | None

    def holds(self, condition: Node | None) -> bool:
        versions = Conditions(self.airflow, self.provider)
        return condition is None or bool(versions.decide(condition.value, NOWHERE))

    def owns(self, condition: Node | None) -> bool:
        """Whether what a condition guards can be changed without changing another version's."""
        if self.condition is None:
            return True
        return (
            condition is not None and {k: str(v) for k, v in plain(condition.value).items()} == self.condition
        )

    def owns_node(self, node: Node) -> bool:
        """Whether only the versions at hand read a node."""
        guards = (outer.get("$when") or outer.get("when") for outer in node.ancestors())
        return self.condition is None or any(g and g.kind == "mapping" and self.owns(g) for g in guards)

    def chosen(self, node: Node) -> Node:
        """The part of a value that these versions read."""
        node = node.resolved
        if (cases := node.get("$cases")) and (case := self.case(cases)):
            return self.chosen(case)
        inner = node.get("$value")
        return self.chosen(inner) if inner and node.value.keys() <= {"$when", "$value"} else node

    def case(self, cases: Node) -> Node | None:
        found = (case for case in cases.resolved.children if self.holds(case.get("$when")))
        return next(found, None)

    def resolved(self, node: Node) -> Any:
        """A value as these versions read it, or ``MISSING``."""
        value = Conditions(self.airflow, self.provider, lenient=True).resolve(node.value)
        return value if value is MISSING else plain(value)

    def only_here(self, value: Any, *, owned: bool = False) -> Any:
        """A value for a key that other versions should not see."""
        return value if owned or self.condition is None else {"$when": self.condition, "$value": value}

    def instead_of(self, value: Any, old: Any, *, owned: bool = False) -> Any:
        if owned or self.condition is None:
            return value
        return {"$cases": [self.only_here(value), {"$value": old}]}

    def assign(self, editor: Editor, node: Node, value: Any, *, owned: bool = False) -> None:
        """Give a place a new value for these versions. ``owned`` says that no other version reads it."""
        cases, when = node.own("$cases"), node.own("$when")
        guard = self.case(cases) if cases else node if when and self.holds(when) else None
        if guard and (inner := guard.own("$value")) and (owned or self.owns(guard.own("$when"))):
            editor.replace(inner, value)
        elif when and not guard and self.condition is None:
            editor.replace(node, {"$cases": [node, {"$value": value}]})
        elif owned or self.condition is None:
            editor.replace(node, value)
        elif (cases := cases or _cases_around(node)) and cases.kind == "list" and not holds_node(value):
            editor.insert(cases, self.only_here(value), before=cases.children[0])
        else:
            editor.replace(node, self.instead_of(value, node))

    def put(
        self,
        editor: Editor,
        mapping: Node,
        key: str,
        value: Any,
        *,
        owned: bool = False,
        before: Node | None = None,
    ) -> None:
        if node := mapping.own(key):
            self.assign(editor, node, value, owned=owned)
        elif inherited := mapping.get(key):
            editor.set(
                mapping, key, self.instead_of(value, plain(inherited.value), owned=owned), before=before
            )
        else:
            editor.set(mapping, key, self.only_here(value, owned=owned), before=before)


def target_of(editor: Editor, airflow: str | None, provider: str | None, versions: Versions) -> Target:
    listed = editor.root.get("recorded_with")
    recorded = series_of(listed.value) if listed else []
    own = stamp(airflow, provider)
    return Target(
        airflow,
        provider,
        None if versions == "all" else condition_for(own, recorded, forced=versions == "this"),
    )


def finished(editor: Editor, before: str, target: Target, versions: Versions) -> str:
    """The text of an updated file, with its versions in ``recorded_with`` and its new lines folded."""
    if (listed := editor.root.own("recorded_with")) and (own := stamp(target.airflow, target.provider)):
        (series,), recorded = series_of([own]), series_of(listed.value)
        others = [item for item in plain(listed.value) if series_of([item]) != [series]]
        if versions == "all" and recorded[:1] != [series]:
            editor.replace(listed, Lines([own, *others]))
        elif series not in recorded:
            editor.insert(listed, own)
    return editor.result() if editor.is_json else folded(editor.result(), before, editor.path)


def _cases_around(node: Node) -> Node | None:
    """The list of cases, if this is the whole value of one of them."""
    cases = node.parent.parent if node.name == "$value" and node.parent else None
    return cases if cases and cases.name == "$cases" else None
