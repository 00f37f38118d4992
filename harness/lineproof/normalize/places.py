"""What a value's place in an event says about whether it varies."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Literal

# The keys that lead to a value. Positions in lists are left out.
Keys = tuple[str, ...]
Place = Literal[
    "verbatim",
    "declared",
    "set",
    "measured",
    "clocked",
    "opaque",
    "origin",
    "url",
    "producer",
    "version",
    "file",
    "trace",
    "schema",
]

# The first that matches wins. Each is searched for in the keys, joined by "/".
_PLACES: tuple[tuple[Place, str], ...] = (
    ("measured", r"/tasksDuration/"),
    ("url", r"/log_url$"),
    ("producer", r"(^producer|/_producer)$"),
    ("schema", r"(^schemaURL|/_schemaURL)$"),
    # What the author typed is the same in every run, whatever it looks like.
    ("verbatim", r"/(sourceCode/sourceCode|documentation/description|dag/description|doc(_md)?)$"),
    ("declared", r"/(dag|task|properties)/(start|end)_date$"),
    ("set", r"/(dag/(owner|tags)|(up|down)stream_(task|group)_ids)$"),
    ("origin", r"/dagRun/triggered_by$"),
    ("trace", r"/stackTrace$"),
    ("file", r"/fileloc$"),
    ("measured", r"/(asset(_event)?_id|dag_version_number)$"),
    (
        "opaque",
        r"/(dagRun/run_id|triggering_user_name|(dag_)?bundle_(version|name)|hostname|unixname|userName)$",
    ),
    ("opaque", r"/(externalQueryId|datasetVersion|applicationId|driverHost|uiWebUrl|invocation_id)$"),
    (
        "version",
        r"/(processing_engine/\w*[vV]ersion|\w*(provider|client|airflow)_version|debug/packages/.*)$",
    ),
    ("clocked", r"^eventTime$|/nominalTime/|/dagRun/(?!conf/)|/taskInstance/"),
)
_COMPILED = tuple((place, re.compile(pattern)) for place, pattern in _PLACES)
_MEASURES = frozenset({"duration", "elapsed", "latency", "pid", "timestamp", "epoch"})
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_UNORDERED = re.compile(
    r"^(inputs|outputs)$|/(owners|tags|inputFields|identifiers|upstream|downstream|asset_events|assertions"
    r"|environmentVariables|(up|down)stream_(task|group)_ids|columnLineage/dataset)$"
)
# Objects whose keys are the user's own names for things, and not the names of fields.
_NAMED = re.compile(r"/(airflow/(tasks|taskGroups)|tasksState|tasksDuration|columnLineage/fields)$")


@lru_cache(maxsize=65536)
def place_of(keys: Keys) -> Place | None:
    joined = "/".join(keys)
    place = next((place for place, pattern in _COMPILED if pattern.search(joined)), None)
    if place in (None, "clocked") and keys and "conf" not in keys:
        words = {word.lower() for word in _WORD.findall(keys[-1])}
        if words & _MEASURES and not words & {"max", "min"}:
            return "measured"
    return place


@lru_cache(maxsize=65536)
def is_unordered(keys: Keys) -> bool:
    return _UNORDERED.search("/".join(keys)) is not None


@lru_cache(maxsize=65536)
def holds_names(keys: Keys) -> bool:
    """Whether the object here is keyed by task, group or column."""
    return _NAMED.search("/".join(keys)) is not None


def holds_facets(steps: tuple[str | int, ...]) -> bool:
    """Whether the object at these steps, positions in lists included, is a set of facets."""
    depth = 3 if steps[:1] in (("inputs",), ("outputs",)) else 2
    return len(steps) == depth and steps[-1] in ("facets", "inputFacets", "outputFacets")
