"""The published facets that openlineage-python has no class for: Google Cloud's and Iceberg's."""

from __future__ import annotations

from typing import Any


def _object(text: str = "", numbers: str = "", required: str = "", **nested: Any) -> dict[str, Any]:
    properties = {name: {"type": "string"} for name in (*required.split(), *text.split())}
    properties |= {name: {"type": "number"} for name in numbers.split()}
    return {"type": "object", "properties": properties | nested, "required": required.split()}


_ORIGIN = _object("displayName", origin=_object("sourceType name"))
_COUNTED = "DataFiles DeleteFiles Records FilesSizeInBytes PositionalDeletes EqualityDeletes"
_COMMIT_METRICS = " ".join(
    [
        "totalDuration attempts",
        *(change + what for change in ("added", "removed", "total") for what in _COUNTED.split()),
        *(
            change + what
            for change in ("added", "removed")
            for what in ("EqualityDeleteFiles", "PositionalDeleteFiles", "DVs")
        ),
    ]
)
_SCAN_METRICS = " ".join(
    [
        "totalPlanningDuration totalFileSizeInBytes totalDeleteFileSizeInBytes",
        *(f"{state}DataManifests {state}DeleteManifests" for state in ("total", "scanned", "skipped")),
        *(f"{state}DataFiles {state}DeleteFiles" for state in ("result", "skipped")),
        *(f"{kind}DeleteFiles" for kind in ("indexed", "equality", "positional")),
    ]
)

#: The newest version of each, and its fields other than those that every facet has.
FACETS: dict[str, tuple[str, dict[str, Any]]] = {
    "GcpCommonJobFacet": ("1-0-0", _ORIGIN),
    "GcpLineageJobFacet": ("1-0-0", _ORIGIN),
    "GcpComposerJobFacet": (
        "1-0-0",
        _object("operator taskId", required="environmentName dagId airflowVersion composerVersion"),
    ),
    "GcpComposerRunFacet": ("1-0-0", _object(required="dagRunId")),
    "GcpDataprocRunFacet": (
        "1-0-0",
        _object(
            "batchId batchUuid clusterName clusterUuid jobId jobUuid jobType sessionId sessionUuid "
            "queryNodeName",
            required="appId appName projectId",
        ),
    ),
    "IcebergCommitReportOutputDatasetFacet": (
        "1-0-2",
        _object(
            "operation",
            "snapshotId sequenceNumber",
            commitMetrics=_object(numbers=_COMMIT_METRICS),
            metadata=_object(),
        ),
    ),
    "IcebergScanReportInputDatasetFacet": (
        "1-0-1",
        _object(
            "filterDescription",
            "snapshotId schemaId",
            projectedFieldNames={"type": "array", "items": {"type": "string"}},
            scanMetrics=_object(numbers=_SCAN_METRICS),
            metadata=_object(),
        ),
    ),
}
