"""Pair the items of a list with templates, in linear time where the items have names."""

from __future__ import annotations

import json
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

from lineproof.expected.template.counts import ONE
from lineproof.expected.template.naming import NAME_KEYS
from lineproof.expected.template.pairing import Demand, pair
from lineproof.expected.template.paths import MISSING
from lineproof.model.findings import Location

#: The key under which `names_of` gives an item that is a plain value.
WHOLE = ""
Names = Mapping[str, Hashable]


def names_of(item: Any) -> dict[str, Hashable]:
    found = {key: item.get(key, MISSING) for key in NAME_KEYS} if isinstance(item, dict) else {WHOLE: item}
    return {key: value for key, value in found.items() if not isinstance(value, dict | list)}


class ItemPairing:
    """``wanted`` holds, for each template, the names that an item must have to fit it."""

    def __init__(self, wanted: Sequence[Names], values: Sequence[Any]) -> None:
        self._wanted = wanted
        self._names = list(map(names_of, values))
        # Sorted, so that the order of the list decides nothing, not even whether pairing gives up.
        self._order = sorted(range(len(values)), key=lambda index: self._sort_key(index, values[index]))
        #: The index of each template's item.
        self.paired: dict[int, int] = {}

    def _sort_key(self, index: int, value: Any) -> tuple[str, str]:
        return str(list(self._names[index].values())), json.dumps(value, sort_keys=True)

    @property
    def missing(self) -> list[int]:
        return [template for template in range(len(self._wanted)) if template not in self.paired]

    @property
    def extra(self) -> list[int]:
        taken = set(self.paired.values())
        return [index for index in self._order if index not in taken]

    def _index(self, keys: tuple[str, ...], among: Sequence[int]) -> dict[Hashable, list[int]]:
        index: dict[Hashable, list[int]] = defaultdict(list)
        for item in among:
            index[tuple(self._names[item].get(key, MISSING) for key in keys)].append(item)
        return index

    def pair_fitting(self, fits: Callable[[int, int], bool], location: Location) -> None:
        indexes = {keys: self._index(keys, self._order) for keys in set(map(tuple, self._wanted))}
        demands = [Demand(ONE, indexes[tuple(w)][tuple(w.values())], location) for w in self._wanted]
        self.paired = {template: item for item, template in pair(demands, fits).items()}

    def pair_by_name(self) -> None:
        """Pair what is left by its whole name, and then by its name in another namespace."""
        for ignored in (None, "namespace"):
            indexes: dict[tuple[str, ...], dict[Hashable, deque[int]]] = {}
            extra, taken = self.extra, set()
            for template in self.missing:
                names = {key: value for key, value in self._wanted[template].items() if key != ignored}
                if not names.keys() - {"namespace"}:
                    continue
                if (keys := tuple(names)) not in indexes:
                    indexes[keys] = {name: deque(items) for name, items in self._index(keys, extra).items()}
                queue = indexes[keys].get(tuple(names.values()))
                while queue and template not in self.paired:
                    if (item := queue.popleft()) not in taken:
                        self.paired[template] = item
                        taken.add(item)
