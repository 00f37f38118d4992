"""Conditions on the versions of Airflow and the provider."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from lineproof.expected.document import Items, Table, suggestion
from lineproof.expected.template.paths import MISSING
from lineproof.model.errors import LineproofError
from lineproof.model.findings import Location
from lineproof.model.versions import release

if TYPE_CHECKING:
    from packaging.specifiers import SpecifierSet

PRODUCTS = {"airflow": "Airflow", "provider": "provider"}


def version_range(value: object, place: Location | None) -> SpecifierSet:
    from packaging.specifiers import InvalidSpecifier, SpecifierSet

    text = str(value).strip()
    try:
        if text:
            return SpecifierSet(f"=={text}.*" if re.fullmatch(r"\d+(\.\d+)*", text) else text)
    except InvalidSpecifier:
        pass
    raise LineproofError(f'{value!r} is not a range of versions. Write ">=3.1", ">=2.10,<3" or "3.1"', place)


def within(version: str | None, value: object, place: Location | None = None) -> bool | None:
    """Whether a version lies in a range; None where the version is not known."""
    allowed, numbers = version_range(value, place), release(version)
    return allowed.contains(".".join(map(str, numbers)), prereleases=True) if numbers else None


def in_words(condition: Table) -> str:
    return " and ".join(f"{name} {condition[key]}" for key, name in PRODUCTS.items() if key in condition)


@dataclass
class Versions:
    """The versions that one file is read for, and what became of its conditions."""

    airflow: str | None = None
    provider: str | None = None
    undecided: list[tuple[str, Location]] = field(default_factory=list)
    #: Whether a list of cases of which none holds is let through, as it is in a skipped scenario.
    lenient: bool = False
    #: Each condition or case that was met, by identity: its place, and whether it was chosen.
    choices: dict[int, tuple[Location, bool]] = field(default_factory=dict)
    #: The mappings that hold a condition, and so may be empty under these versions only.
    conditional: set[Location] = field(default_factory=set)

    def __str__(self) -> str:
        known = [f"{name} {getattr(self, key)}" for key, name in PRODUCTS.items() if getattr(self, key)]
        return " and ".join(known)

    def decide(self, condition: Any, place: Location) -> bool | None:
        """Whether a condition holds; None where that depends on a version which is not known."""
        if not isinstance(condition, Table) or not condition:
            raise LineproofError('a version condition names airflow or provider: {airflow: ">=3"}', place)
        answers = []
        for key, value in condition.items():
            if key not in PRODUCTS:
                message = f"a version condition has no key {key!r}. {suggestion(key, PRODUCTS)}"
                raise LineproofError(message, condition.at(key))
            answers.append(within(getattr(self, key), value, condition.at(key)))
        return False if False in answers else None if None in answers else True

    def holds(self, condition: Any, place: Location) -> bool:
        answer = self.decide(condition, place)
        if answer is None:
            unknown = next(key for key in condition if not release(getattr(self, key)))
            self.undecided.append((unknown, place))
        return bool(answer)

    def choose(self, table: Table, key: str) -> bool:
        """Whether the condition under ``key``, if there is one, holds."""
        if key not in table:
            return True
        chosen = self.holds(table[key], table.at(key))
        self.choices[id(table[key])] = table.at(key), chosen
        return chosen

    def items(self, document: Table, key: str) -> list[Table]:
        """The items of the list under ``key`` whose ``when`` holds."""
        return [item for item in document.get(key, ()) if self.choose(item, "when")]

    def resolve(self, value: Any) -> Any:
        """A value with ``$when`` and ``$cases`` decided: the same object if it has none, or ``MISSING``."""
        if isinstance(value, Items):
            children = [self.resolve(child) for child in value]
            if all(new is old for new, old in zip(children, value, strict=True)):
                return value
            items = Items(value.place)
            for child, place in zip(children, value.places, strict=True):
                if child is not MISSING:
                    items.add(child, place)
            return items
        if not isinstance(value, Table):
            return value
        if "$cases" in value:
            return self._case(value)
        if "$when" in value:
            return self._guarded(value) if self.choose(value, "$when") else MISSING
        fields = {key: child if key == "$literal" else self.resolve(child) for key, child in value.items()}
        if all(fields[key] is child for key, child in value.items()):
            return value
        if fields.get("$value") is MISSING:
            return MISSING
        table = Table(value.place)
        self.conditional.add(value.place)
        for key, child in fields.items():
            if child is not MISSING:
                table.put(key, child, value.at(key))
        return table

    def _guarded(self, table: Table) -> Any:
        rest = table.without("$when")
        if not rest:
            raise LineproofError("this condition guards nothing. Add $value", table.place)
        return self.resolve(rest["$value"] if list(rest) == ["$value"] else rest)

    def _case(self, table: Table) -> Any:
        cases, place = table["$cases"], table.at("$cases")
        if not isinstance(cases, Items) or not cases or not all(isinstance(case, Table) for case in cases):
            raise LineproofError("$cases takes a list of {$when: ..., $value: ...}", place)
        if len(table) > 1:
            raise LineproofError("$cases stands alone. Move the keys beside it into each case", place)
        holding = (c for c in cases if "$when" not in c or self.holds(c["$when"], c.at("$when")))
        chosen = next(holding, None)
        self.choices.update({id(case): (case.place, case is chosen) for case in cases})
        if chosen is None and not self.lenient and not self.undecided:
            raise LineproofError(f"no case holds for {self}. Add one, or a last one without $when", place)
        return self._guarded(cases[-1] if chosen is None else chosen)
