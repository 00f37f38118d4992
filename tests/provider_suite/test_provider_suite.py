"""The provider's own system tests, unchanged."""

import json
import re
import shutil
from collections import Counter

import pytest

from support.projects import lineproof, write
from support.provider_policy import POLICY
from support.provider_source import provider_suite  # noqa: F401

pytestmark = [pytest.mark.airflow, pytest.mark.slow]

CONFIG = f"openlineage.emission_policy={POLICY}"
SHELL = {"SYSTEM_TESTS_OL_TIMEDELTA": "30"}


@pytest.fixture
def workdir(tmp_path):
    write(tmp_path / "dag_doc.md", "# MD doc file")
    return tmp_path


def test_lineproof_run_passes_it(provider_suite, workdir):  # noqa: F811
    status, output = lineproof(
        workdir, "run", provider_suite, "--config", CONFIG, "--format", "json", env=SHELL
    )
    assert status == 0, output
    verdict = json.loads(output[output.index("\n{") :])
    assert Counter(scenario["status"] for scenario in verdict["scenarios"]) == {"passed": 41}
    causes = {(finding["rule"], finding["scenario"]) for finding in verdict["findings"]}
    assert Counter(rule for rule, _ in causes) == {
        "field-mismatch": 5,
        "invalid-event": 4,
        "duplicate-dataset": 1,
        "extraction-error": 1,
        "provider-warning": 1,
    }
    assert all(f["hint"].startswith("A known bug: the provider's suite") for f in verdict["findings"])


def test_pytest_collects_it_and_fails_what_is_wrong(provider_suite, workdir):  # noqa: F811
    suite = shutil.copytree(provider_suite, workdir / "openlineage")
    # The neighbour of a known mistake: the same field, in the same DAG, with a value that is really wrong.
    file = suite / "expected_events/openlineage_taskflow_simple_dag.json"
    file.write_text(
        file.read_text().replace('"retry_exponential_backoff": false', '"retry_exponential_backoff": 2')
    )
    dag = suite / "example_openlineage_mapped_simple_dag.py"
    dag.write_text(re.sub(r'(\.event\.[^"]*": *)("[^"]*"|\d+)', r'\1">=9"', dag.read_text()))
    chosen = "base_simple or taskflow_simple or mapped_simple or policy_conf_locked"
    arguments = ["--lineproof-dags", suite, "--lineproof-config", CONFIG, "-k", chosen, "-rA"]
    arguments += ["--lineproof-expected", suite / "expected_events"]
    status, output = lineproof(workdir, *arguments, module="pytest", env=SHELL)
    assert status == 1, output
    assert dict(
        pair[::-1] for pair in re.findall(r"^(PASSED|FAILED) \S+::openlineage_(\w+)_dag", output, re.M)
    ) == {
        "base_simple": "PASSED",
        "policy_conf_locked": "PASSED",
        "taskflow_simple": "FAILED",
        "mapped_simple": "FAILED",
    }
    assert "37 deselected" in output
    assert "[event-count]" in output
