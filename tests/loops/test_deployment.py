"""The add-on on stock Airflow services, switched on by configuration alone."""

import json
import shutil
from pathlib import Path

import pytest

from lineproof import loop_facts
from lineproof.captures import Capture
from lineproof.engine.remote import RemoteEngine
from lineproof.output.text.text import findings_text
from lineproof.verify import verify
from services import Deployment, free_port

pytestmark = [pytest.mark.airflow, pytest.mark.slow]

DAGS = Path(__file__).parents[2] / "dags"


def story(capture):
    return [
        (run.label, run.clear_number, event.type, event.data["run"]["facets"].get(loop_facts.MARKER))
        for run in capture.runs()
        for event in run.events
    ]


def test_a_cleared_loop_is_enriched_as_the_engine_enriches_it(example, tmp_path, monkeypatch):
    local, (file,) = example("loop_cleared[loop-facts]")
    (tmp_path / "dags").mkdir()
    shutil.copy(DAGS / "loops/loop_endings.py", tmp_path / "dags")
    port = free_port()
    config = {
        # The provider drops an event that takes over 10 s, as a cold worker's may on a busy machine.
        "openlineage.execution_timeout": "120",
        "openlineage.custom_run_facets": loop_facts.CARRIER,
        "openlineage.transport": json.dumps(
            loop_facts.wrapped({"type": "http", "url": f"http://127.0.0.1:{port}"})
        ),
    }
    with Deployment(tmp_path / "home", tmp_path / "dags", config=config, triggerer=False) as deployment:
        for name, value in deployment.credentials.items():
            monkeypatch.setenv(name, value)
        with RemoteEngine(deployment.url, collector_port=port) as engine:
            (outcome,) = engine.run(one for one in file.scenarios if one.setup.loop_facts)
            capture = Capture(outcome.events, outcome.ledger)
            verdict = verify(capture, [file])
            assert verdict.ok, findings_text(verdict.findings)
            assert [(one.status, one.enriched) for one in verdict.scenarios] == [("passed", True)]
            assert story(capture) == story(local)
