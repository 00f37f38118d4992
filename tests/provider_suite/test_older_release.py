"""The system tests of an older provider, unchanged, on the Airflow of its time: ``tox -e older-suite``."""

import json
from collections import Counter

import pytest

from lineproof.engine.installed import installed_versions
from support.projects import lineproof, write
from support.provider_source import provider_source

pytestmark = [pytest.mark.airflow, pytest.mark.slow]

AIRFLOW, PROVIDER = "3.0.6", "2.6.1"


def test_lineproof_run_passes_it(tmp_path):
    if installed_versions() != (AIRFLOW, PROVIDER):
        pytest.skip(f"needs Airflow {AIRFLOW} and provider {PROVIDER}: tox -e older-suite")
    write(tmp_path / "dag_doc.md", "# MD doc file")
    suite = provider_source(PROVIDER) / "tests/system/openlineage"
    # One DAG defers for a fixed 180 s.
    status, output = lineproof(tmp_path, "run", suite, "--timeout", 400, "--format", "json")
    assert status == 0, output
    verdict = json.loads(output[output.index("\n{") :])
    assert Counter(scenario["status"] for scenario in verdict["scenarios"]) == {"passed": 16}
    assert sorted((finding["path"], finding["severity"]) for finding in verdict["findings"]) == [
        ("run.facets.airflow.task.task_id", "warning"),
        ("run.facets.airflow.taskInstance.map_index", "warning"),
    ]
