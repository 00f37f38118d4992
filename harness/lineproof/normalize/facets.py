"""Whether a facet's ``_schemaURL`` and ``_producer`` are what its name and its event imply."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from lineproof.model.values import KeyPath, dig_dict, dig_list

URL_KEYS = ("_schemaURL", "_producer")
# The facets of the specification. Any other may also name the base schema.
STANDARD_FACETS = frozenset(
    """
    catalog columnLineage dataQualityAssertions dataQualityMetrics dataSource datasetType documentation
    environmentVariables errorMessage executionParameters externalQuery extractionError hierarchy
    inputStatistics jobDependencies jobType lifecycleStateChange nominalTime outputStatistics ownership parent
    processing_engine schema sourceCode sourceCodeLocation sql storage symlinks tags version
    """.split()  # noqa: SIM905
)
_KINDS = {"run": "run", "job": "job", "inputs": "(input)?dataset", "outputs": "(output)?dataset"}
_SCHEMA = re.compile(r"https?://[^\s#]+/(\w+)\.json#(?:/\$defs|/definitions)/(\w+)")
_CLIENT = re.compile(r"https://github\.com/OpenLineage/OpenLineage/tree/[\w.]+/client/python")


@lru_cache(maxsize=4096)
def _names_own_schema(holder: str, facet: str, url: str) -> bool:
    found = _SCHEMA.fullmatch(url)
    if not found or found[1] not in ("OpenLineage", found[2]):
        return False
    own = f"(dataset)?{re.escape(facet.replace('_', '').lower())}{_KINDS.get(holder, 'dataset')}"
    allowed = own if facet in STANDARD_FACETS else f"{own}|base|{_KINDS.get(holder, 'dataset')}"
    return re.fullmatch(f"({allowed})facet", found[2].lower()) is not None


def is_usual(holder: str, facet: str, key: str, url: Any, producer: Any) -> bool:
    """``holder`` is the event's key that the facet lies under, and ``key`` is one of `URL_KEYS`."""
    if not isinstance(url, str):
        return False
    if key == "_schemaURL":
        return _names_own_schema(holder, facet, url)
    # The client puts in its own name until a producer is set.
    return url == producer or _CLIENT.fullmatch(url) is not None


def unusual_urls(event: dict[str, Any]) -> Iterator[KeyPath]:
    """The path of each `_schemaURL` or `_producer` of a facet that is not the usual one, or is missing."""
    sets: list[tuple[KeyPath, Any]] = [
        ((key, "facets"), dig_dict(event, key, "facets")) for key in ("run", "job")
    ]
    for side, more in (("inputs", "inputFacets"), ("outputs", "outputFacets")):
        for index, dataset in enumerate(dig_list(event, side)):
            sets += [((side, index, key), dig_dict(dataset, key)) for key in ("facets", more)]
    producer = event.get("producer")
    for path, facets in sets:
        for name, facet in facets.items():
            for key in URL_KEYS if isinstance(facet, dict) else ():
                if not is_usual(str(path[0]), name, key, facet.get(key), producer):
                    yield (*path, name, key)
