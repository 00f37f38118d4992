"""How each earlier published version of a facet differs from the version after it.

A test compares the result with every published schema.
"""

from __future__ import annotations

import copy
from typing import Any, NamedTuple

Version = tuple[int, ...]


class SchemaChange(NamedTuple):
    """Fields are written ``Class.field``, or ``field`` for the facet's own."""

    #: The fields that the next version added.
    lacks: str = ""
    #: Text fields that the next version dropped.
    has: str = ""
    #: The facet's required fields, if they differ.
    requires: str | None = None


_SAME = SchemaChange()
_ONLY_RENUMBERED = (
    "DatasetTypeDatasetFacet",
    "DatasetVersionDatasetFacet",
    "DatasourceDatasetFacet",
    "ErrorMessageRunFacet",
    "ExternalQueryRunFacet",
    "IcebergCommitReportOutputDatasetFacet",
    "JobDependenciesRunFacet",
    "LifecycleStateChangeDatasetFacet",
    "NominalTimeRunFacet",
    "OwnershipDatasetFacet",
    "OwnershipJobFacet",
    "SourceCodeJobFacet",
    "StorageDatasetFacet",
    "SymlinksDatasetFacet",
)

#: By the name of the schema's file, newest first.
EARLIER: dict[str, dict[Version, SchemaChange]] = {
    **{name: {(1, 0, 0): _SAME} for name in _ONLY_RENUMBERED},
    "CatalogDatasetFacet": {(1, 0, 0): SchemaChange("catalogProperties")},
    "ColumnLineageDatasetFacet": {
        (1, 1, 0): SchemaChange("dataset"),
        (1, 0, 2): SchemaChange("InputField.transformations"),
        (1, 0, 1): _SAME,
        (1, 0, 0): SchemaChange("Fields.transformationDescription Fields.transformationType"),
    },
    "DataQualityAssertionsDatasetFacet": {
        (1, 1, 0): SchemaChange("Assertion.status"),
        (1, 0, 2): SchemaChange(
            "Assertion.name Assertion.description Assertion.expected Assertion.actual Assertion.content "
            "Assertion.contentType Assertion.params"
        ),
        (1, 0, 1): SchemaChange("Assertion.severity"),
        (1, 0, 0): _SAME,
    },
    "DataQualityMetricsDatasetFacet": {(1, 0, 0): SchemaChange("captureDate")},
    "DataQualityMetricsInputDatasetFacet": {
        (1, 0, 2): SchemaChange("lastUpdated"),
        (1, 0, 1): _SAME,
        (1, 0, 0): SchemaChange("fileCount"),
    },
    "DocumentationDatasetFacet": {(1, 0, 1): SchemaChange("contentType"), (1, 0, 0): _SAME},
    "DocumentationJobFacet": {(1, 0, 1): SchemaChange("contentType"), (1, 0, 0): _SAME},
    "ExtractionErrorRunFacet": {
        (1, 1, 0): _SAME,
        (1, 0, 0): SchemaChange(requires="totalElements failedElements errors"),
    },
    "IcebergScanReportInputDatasetFacet": {(1, 0, 0): SchemaChange("filterDescription", has="filter")},
    "JobTypeJobFacet": {(2, 0, 3): SchemaChange("emissionPattern"), (2, 0, 2): _SAME},
    "OutputStatisticsOutputDatasetFacet": {
        (1, 0, 1): _SAME,
        (1, 0, 0): SchemaChange("fileCount", requires="rowCount"),
    },
    "ParentRunFacet": {
        (1, 1, 0): SchemaChange("Job.facets Run.facets RootJob.facets RootRun.facets"),
        (1, 0, 1): SchemaChange("root"),
        (1, 0, 0): _SAME,
    },
    "ProcessingEngineRunFacet": {(1, 1, 0): _SAME, (1, 0, 0): SchemaChange(requires="engine_version")},
    "SQLJobFacet": {(1, 0, 1): SchemaChange("dialect"), (1, 0, 0): _SAME},
    "SchemaDatasetFacet": {
        (1, 1, 1): SchemaChange("SchemaDatasetFacetFields.ordinal_position"),
        (1, 1, 0): _SAME,
        (1, 0, 0): SchemaChange("SchemaDatasetFacetFields.fields"),
    },
    "SourceCodeLocationJobFacet": {(1, 0, 1): SchemaChange("pullRequestNumber"), (1, 0, 0): _SAME},
    "TestRunFacet": {(1, 0, 1): _SAME, (1, 0, 0): _SAME},
}


def as_of(version: Version, facet: str, definitions: dict[str, Any]) -> dict[str, Any]:
    """The definitions as they were at that version of ``facet``, which is written ``module.Class``."""
    module, _, name = facet.partition(".")
    differences = [change for at, change in EARLIER.get(name, {}).items() if at >= version]
    if differences:
        definitions = copy.deepcopy(definitions)
    for difference in differences:
        for field in difference.lacks.split():
            owner, _, key = field.rpartition(".")
            del definitions[f"{module}.{owner or name}"]["properties"][key]
        definitions[facet]["properties"] |= {key: {"type": "string"} for key in difference.has.split()}
        if difference.requires is not None:
            definitions[facet]["required"] = ["_producer", "_schemaURL", *difference.requires.split()]
    return definitions
