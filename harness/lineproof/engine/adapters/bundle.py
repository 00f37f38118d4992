"""The DAG bundle that scenarios run from on Airflow 3."""

from __future__ import annotations

from airflow.dag_processing.bundles.local import LocalDagBundle

# Constant, so that an edit to one DAG changes nothing in the events of another.
VERSION = "1"


class VersionedBundle(LocalDagBundle):  # type: ignore[misc]
    """A local folder that has a version, as the git bundle of a real deployment has."""

    supports_versioning = True

    def get_current_version(self) -> str:
        return VERSION
