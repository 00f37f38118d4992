"""Name the datasets, columns and other list items that a finding is about."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from lineproof.expected.template.paths import MISSING, FieldPath
from lineproof.model.values import KeyPath

#: The keys that identify an item of a list.
NAME_KEYS = ("namespace", "name", "field", "key")
_LISTED = 5
_LONGEST = 1000


def _quoted(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, default=str)
    return text if len(text) <= _LONGEST else f"a value of {len(text):,} characters"


def name_of(item: Any, *, full: bool = False) -> str | None:
    """``"orders"``, ``"orders"."amount"`` for a source column, or a value. ``full`` adds the namespace."""
    if not isinstance(item, Mapping):
        return None if item is MISSING or isinstance(item, list) else _quoted(item)
    name = ".".join(_quoted(item[key]) for key in NAME_KEYS[1:] if key in item)
    return (
        f"{name} in {_quoted(item['namespace'])}" if name and full and "namespace" in item else name or None
    )


def subject_at(event: Any, path: KeyPath) -> str:
    """The dataset and the column that a path lies in: ``output "main.totals", column "total"``."""
    if path[:1] not in (("inputs",), ("outputs",)) or len(path) < 2:
        return ""
    parts = [(str(path[0])[:-1], name_of(FieldPath(path[:2]).find(event)[1]))]
    if path[2:5] == ("facets", "columnLineage", "fields") and len(path) > 5:
        parts.append(("column", _quoted(path[5])))
    for end, key in enumerate(path, 2):
        kind = {"fields": "column", "inputFields": "source"}.get(str(key))
        if kind and end <= len(path) and type(path[end - 1]) is int:
            parts.append((kind, name_of(FieldPath(path[:end]).find(event)[1])))
    return ", ".join(f"{kind} {name}" for kind, name in parts if name)


def missing_and_extra(missing: Sequence[Any], extra: Sequence[Any], paired: Sequence[Any]) -> str:
    """What a list lacks and has too much. An extra item with the name of a paired one is a duplicate."""
    known = {name_of(item, full=True) for item in paired} - {None}
    repeated = [item for item in extra if name_of(item, full=True) in known]
    new = [item for item in extra if name_of(item, full=True) not in known]
    short, long = (
        {name_of(item, full=full) for item in (*extra, *paired, *missing)} for full in (False, True)
    )
    sentences = []
    for word, items in (("missing", missing), ("extra", new), ("duplicated", repeated)):
        names = Counter(name_of(item, full=len(short) < len(long)) for item in items)
        unnamed = names.pop(None, 0)
        shown = sorted(map(str, names))[:_LISTED]
        if rest := unnamed + len(names) - len(shown):
            shown.append(f"{rest:,} more" if shown else f"{rest:,} item{'s' * (rest > 1)}")
        if shown:
            sentences.append(f"{word} {', '.join(shown)}")
    return "; ".join(sentences)
