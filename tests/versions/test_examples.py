"""Every example on the installed versions, for the environment in which one of them must fail."""

import json
import os
from pathlib import Path

import pytest
from packaging.version import Version

from lineproof.engine.installed import installed_versions
from support.projects import lineproof

pytestmark = [pytest.mark.airflow, pytest.mark.slow]


def test_the_examples_pass_unless_iterations_share_run_ids(tmp_path):
    capture = os.environ.get("KEEP_CAPTURE") or tmp_path / "events.jsonl"
    status, output = lineproof(Path(__file__).parents[2], "run", "--events-out", capture, "--format", "json")
    assert status in (0, 1), output
    verdict = json.loads(output[output.index("\n{") :])
    failed = {scenario["name"] for scenario in verdict["scenarios"] if scenario["status"] == "failed"}
    errors = [finding for finding in verdict["findings"] if finding["severity"] == "error"]
    airflow, provider = (Version(version).release for version in installed_versions())
    if airflow >= (3, 4) and provider < (2, 21):
        assert failed == {"task_loop", "task_loop[loop-facts]"}, errors
        assert {finding["rule"] for finding in errors} == {"runid-reused"}
        assert all("iterations share runIds" in f["message"] for f in errors)
    else:
        assert (status, errors) == (0, [])
