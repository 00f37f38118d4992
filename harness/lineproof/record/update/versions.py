"""Which versions an update speaks for, and how a new value is kept from the others."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from lineproof.expected.document import placed, plain
from lineproof.expected.template.paths import MISSING
from lineproof.expected.versions import Versions
from lineproof.model.findings import Location
from lineproof.model.versions import release
from lineproof.record.update.editing import OLD, Editor
from lineproof.record.update.source import Spot
from lineproof.record.yaml_writer import flow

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
class Reach:
    """The versions at hand, and the condition that changes are put under; none if they are for all."""

    airflow: str | None
    provider: str | None
    condition: Condition | None

    def holds(self, condition: Spot | None) -> bool:
        versions = Versions(self.airflow, self.provider)
        return condition is None or bool(versions.decide(placed(condition.data(), NOWHERE), NOWHERE))

    def owns(self, condition: Spot | None) -> bool:
        """Whether what a condition guards can be changed without changing another version's."""
        if self.condition is None:
            return True
        return condition is not None and {k: str(v) for k, v in condition.data().items()} == self.condition

    def case(self, cases: Spot) -> Spot | None:
        found = (case for case in cases.resolved.children if self.holds(case.members().get("$when")))
        return next(found, None)

    def resolved(self, spot: Spot) -> Any:
        """A value as these versions read it, or ``MISSING``."""
        value = Versions(self.airflow, self.provider, lenient=True).resolve(placed(spot.data(), NOWHERE))
        return value if value is MISSING else plain(value)

    def only_here(self, value: Any, *, owned: bool = False) -> Any:
        """A value for a key that other versions should not see."""
        return value if owned or self.condition is None else {"$when": self.condition, "$value": value}

    def instead_of(self, value: Any, old: Any, *, owned: bool = False) -> Any:
        if owned or self.condition is None:
            return value
        return {"$cases": [self.only_here(value), {"$value": old}]}

    def assign(self, editor: Editor, spot: Spot, value: Any, *, owned: bool = False) -> None:
        """Give a place a new value for these versions. ``owned`` says that no other version reads it."""
        cases, when = spot.own("$cases"), spot.own("$when")
        guard = self.case(cases) if cases else spot if when and self.holds(when) else None
        if guard and (inner := guard.own("$value")) and (owned or self.owns(guard.own("$when"))):
            editor.replace(inner, value)
        elif when and not guard and self.condition is None:
            editor.replace(spot, {"$cases": [OLD, {"$value": value}]})
        elif owned or self.condition is None:
            editor.replace(spot, value)
        elif (cases := cases or _cases_around(spot)) and cases.kind == "list" and OLD not in flow(value):
            editor.insert(cases, self.only_here(value), before=cases.children[0])
        else:
            editor.replace(spot, self.instead_of(value, OLD))

    def put(
        self,
        editor: Editor,
        mapping: Spot,
        key: str,
        value: Any,
        *,
        owned: bool = False,
        before: Spot | None = None,
    ) -> None:
        if spot := mapping.own(key):
            self.assign(editor, spot, value, owned=owned)
        elif inherited := mapping.members().get(key):
            editor.set(mapping, key, self.instead_of(value, inherited.data(), owned=owned), before=before)
        else:
            editor.set(mapping, key, self.only_here(value, owned=owned), before=before)


def _cases_around(spot: Spot) -> Spot | None:
    """The list of cases, if this is the whole value of one of them."""
    cases = spot.parent.parent if spot.name == "$value" and spot.parent else None
    return cases if cases and cases.name == "$cases" else None
