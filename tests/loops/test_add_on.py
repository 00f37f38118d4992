"""The add-on adds, and never overwrites or loses anything."""

import copy
import json
import subprocess
import sys
import threading
from pathlib import Path

import attrs
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openlineage.client import OpenLineageClient
from openlineage.client.event_v2 import Job, JobEvent, Run, RunEvent, RunState
from openlineage.client.facet_v2 import RunFacet
from openlineage.client.serde import Serde
from openlineage.client.transport import get_default_factory
from packaging.version import Version

from lineproof import loop_facts
from lineproof.loop_facts import CARRIED, MARKER
from lineproof.loop_facts.carrier import CarriedFacts
from lineproof.loop_facts.transport import merge
from lineproof.model.values import dig
from support.tampering import TI, needs_a_runid_for_each_iteration

HERE = Path(__file__).parent


@attrs.define
class Airflow(RunFacet):
    taskInstance: dict


def event(**facets):
    run = Run("01900000-0000-7000-8000-000000000000", facets)
    return RunEvent(eventType=RunState.START, eventTime="2024-01-01T00:00:00Z", run=run, job=Job("ns", "a.b"))


@pytest.fixture
def send(tmp_path):
    file = tmp_path / "events.jsonl"
    config = loop_facts.wrapped({"type": "lineproof.transport.CaptureTransport", "path": str(file)})
    transport = get_default_factory().create(config)

    def emit(one):
        transport.emit(one)
        assert transport.close()
        return json.loads(file.read_text().splitlines()[-1])

    return emit


def test_facts_move_into_place_and_the_event_names_them(send):
    original = event(
        airflow=Airflow({"state": "theirs", "id": None, "loop": {"index": 0}}),
        **{
            CARRIED: CarriedFacts(
                {"taskInstance": {"state": "ours", "id": "1", "loop": {"index": 1, "x": 2}}}
            )
        },
    )
    before = Serde.to_json(original)
    facets = send(original)["run"]["facets"]
    assert facets["airflow"]["taskInstance"] == {"state": "theirs", "id": "1", "loop": {"index": 0, "x": 2}}
    assert set(facets) == {"airflow", MARKER}
    assert facets[MARKER]["added"] == ["taskInstance.id", "taskInstance.loop.x"]
    assert Serde.to_json(original) == before


def test_an_event_that_lacks_nothing_is_not_called_enriched(send):
    airflow = Airflow({"state": "running"})
    carried = {CARRIED: CarriedFacts({"taskInstance": {"state": "running", "loop": None}})}
    assert send(event(airflow=airflow, **carried)) == Serde.to_dict(event(airflow=airflow))


def test_other_events_pass_unchanged(send):
    for other in (event(), JobEvent(eventTime="2024-01-01T00:00:00Z", job=Job("ns", "job"))):
        assert send(other) == Serde.to_dict(other)


def test_an_error_in_merging_sends_the_providers_event(send, caplog):
    airflow = Airflow({"try_number": 1})
    carried = {CARRIED: CarriedFacts({"taskInstance": {"id": "1"}, "no such part": {}})}
    assert send(event(airflow=airflow, **carried)) == Serde.to_dict(event(airflow=airflow))
    assert caplog.messages == ["The loop-facts add-on failed, so this event is sent without them."]


def test_an_event_that_cannot_be_copied_is_enriched(send):
    airflow = Airflow({"held": threading.Lock()})
    sent = send(event(airflow=airflow, **{CARRIED: CarriedFacts({"taskInstance": {"id": "1"}})}))
    assert dig(sent, *TI)["id"] == "1"


def test_a_transport_to_wrap_is_needed():
    with pytest.raises(ValueError, match="needs `transport`, the transport that events go on to"):
        get_default_factory().create({"type": loop_facts.wrapped({})["type"]})


TREES = st.recursive(
    st.sampled_from([None, False, 0, 1, "", "text", []]),
    lambda inner: st.dictionaries(st.sampled_from("abc"), inner),
    max_leaves=8,
)
OBJECTS = st.dictionaries(st.sampled_from("abc"), TREES)


def leaves(value, path=()):
    if isinstance(value, dict):
        return {place: leaf for key in value for place, leaf in leaves(value[key], (*path, key)).items()}
    return {} if value is None else {path: repr(value)}


@given(OBJECTS, OBJECTS)
def test_merging_only_adds_and_says_what(emitted, found):
    before = copy.deepcopy(emitted)
    merged, added = merge(emitted, found)
    assert emitted == before
    assert not set(added) & set(leaves(emitted))
    assert leaves(merged) == leaves(emitted) | {path: leaves(found)[path] for path in added}
    assert merge(merged, found) == (merged, [])


def test_importing_it_does_not_import_airflow():
    code = "import sys, lineproof.loop_facts.carrier, lineproof.loop_facts.transport; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "airflow" not in modules.split()


def test_the_settings_in_the_docs_work():
    page = (HERE.parents[1] / "docs/task-loops.md").read_text()
    lines = page.partition("```ini\n[openlineage]\n")[2].partition("```")[0].splitlines()
    settings = dict(line.split(" = ", 1) for line in lines)
    transport = json.loads(settings["transport"])
    assert settings["custom_run_facets"] == loop_facts.CARRIER
    assert transport == loop_facts.wrapped(transport["transport"])
    assert OpenLineageClient(transport=get_default_factory().create(transport)).transport.kind == "http"


@pytest.mark.airflow
def test_enriched_events_have_the_stock_fields_and_those_that_they_name(example):
    stock, enriched = example("task_loop")[0], example("task_loop[loop-facts]")[0]
    needs_a_runid_for_each_iteration(stock)
    assert not any("lineproof" in name for e in stock.events() for name in e.data["run"]["facets"])
    twins = {run.label: run for run in enriched.runs(kind="task")}
    assert len(twins) == 31
    for run in stock.runs(kind="task"):
        for plain, rich in zip(run.events, twins[run.label].events, strict=True):
            named = dig(rich.data, "run", "facets", MARKER, "added")
            added = {("run", "facets", "airflow", *path.split(".")) for path in named}
            own = {path for path in leaves(rich.data) if MARKER not in path}
            assert own - added == set(leaves(plain.data))


@pytest.mark.airflow
def test_on_real_airflow_an_error_in_reading_facts_loses_no_event(example, run_dag):
    if Version(example("plain_task")[0].airflow).release < (3, 4):
        pytest.skip("task loops came with Airflow 3.4")
    capture = run_dag("awkward", dags=HERE / "dags", loop_facts=True, check=False)
    run = capture.run(task="spoils_a_fact")
    assert [(e.type, MARKER in e.data["run"]["facets"]) for e in run.events] == [
        ("START", True),
        ("COMPLETE", False),
    ]
    (warning,) = capture.ledger.logs
    assert warning.message.startswith(f"Error processing custom facet function `{loop_facts.CARRIER}`")
    outside = dig(capture.run(task="mapped").end.data, *TI)
    assert (outside["expanded_ti_count"], outside["region_index"], "loop" in outside) == (1, 0, False)


@pytest.mark.airflow
def test_before_loops_the_add_on_adds_nothing_and_breaks_nothing(run_dag):
    capture = run_dag("plain_task", loop_facts=True)
    marked = [MARKER in run.start.data["run"]["facets"] for run in capture.runs()]
    assert marked == [Version(capture.airflow).release >= (3, 4)] * 2
