"""Recording several DAGs: the shared file, the modes, and named scenarios."""

import json
import uuid
from dataclasses import replace

import pytest
import yaml

from lineproof.captures import Capture
from lineproof.model.ledger import ScenarioRecord
from lineproof.record import record
from support import airflow_events as made
from support.json_mutants import DROPPED
from support.recordings import anywhere, edited, errors, of_task, read, write


def dag(name, **changes):
    """The real events of a DAG with two tasks, under another name."""
    text = json.dumps(events := read("task-owners")).replace("task_owners", name)
    for run_id in {event["run"]["runId"] for event in events}:
        text = text.replace(run_id, str(uuid.uuid5(uuid.NAMESPACE_URL, name + run_id)))
    return edited(json.loads(text), lambda event: "." in event["job"]["name"], **changes)


def statuses(events, folder, **options):
    result = record(Capture.of(events), folder, **options)
    return {file.path.stem: file.status for file in result.files}


def test_a_new_dag_says_what_differs_and_leaves_the_shared_checks(tmp_path):
    assert statuses(dag("a"), tmp_path) == {"a": "created", "_shared": "created"}
    odd = dag("b", job__facets__jobType__processingType="STREAMING", run__facets__nominalTime=DROPPED)
    assert statuses(odd, tmp_path) == {"b": "created"}
    assert errors(dag("a") + odd, tmp_path) == []
    assert {
        f.job for f in errors(dag("a", job__facets__jobType__processingType="STREAMING") + odd, tmp_path)
    } == {"a.load", "a.report"}
    assert {f.job for f in errors(dag("a") + dag("b"), tmp_path)} == {"b.load", "b.report"}
    assert len((tmp_path / "a.yaml").read_text().splitlines()) < 30


def test_a_file_written_by_hand_is_not_affected(tmp_path):
    (tmp_path / "b.yaml").write_text("dag: b\nruns: [{task: [load, report]}]\n")
    statuses(dag("a"), tmp_path)
    assert errors(dag("a") + dag("b", run__facets__nominalTime=DROPPED), tmp_path) == []


def upgraded(name):
    airflow = read("task-owners")[1]["run"]["facets"]["airflow"]
    extra = {"_producer": airflow["_producer"], "_schemaURL": airflow["_schemaURL"], "n": 1}
    events = dag(name, run__facets__airflow__dagRun__run_type="by_hand", run__facets__extra=extra)
    return json.loads(json.dumps(events).replace("2.4.0", "2.9.0"))


@pytest.mark.parametrize("batches", [["ab"], ["a", "b"]], ids=["at once", "one by one"])
def test_a_provider_upgrade_changes_one_file(tmp_path, batches):
    statuses(dag("a") + dag("b"), tmp_path)
    before = (tmp_path / "_shared.yaml").read_text()
    assert statuses(upgraded("a"), tmp_path) == {"a": "unchanged", "_shared": "outdated"}
    assert (tmp_path / "_shared.yaml").read_text() == before
    done = {}
    for names in batches:
        done |= statuses([event for name in names for event in upgraded(name)], tmp_path, update=True)
    assert done == {"a": "unchanged", "b": "unchanged", "_shared": "updated"}
    assert errors(upgraded("a") + upgraded("b"), tmp_path) == errors(dag("a") + dag("b"), tmp_path) == []


def test_updating_one_dag_keeps_the_checks_of_the_others(tmp_path):
    statuses(dag("a") + dag("b"), tmp_path)
    change = {"run__facets__airflow__dagRun__run_type": "backfill"}
    assert statuses(dag("a", **change), tmp_path, update=True) == {"a": "updated"}
    assert errors(dag("a", **change) + dag("b"), tmp_path) == []
    assert {f.job for f in errors(dag("a") + dag("b", **change), tmp_path)} == {
        f"{name}.{task}" for name in "ab" for task in ("load", "report")
    }


@pytest.mark.parametrize("name", ["a.yaml", "folder"])
def test_an_update_keeps_a_check_for_the_runs_that_it_holds_for(tmp_path, name):
    statuses(dag("a"), target := tmp_path / name)
    new = edited(dag("a"), of_task("load"), run__facets__processing_engine=DROPPED)
    assert record(Capture.of(new), target, update=True).ok
    wrong = edited(new, of_task("report"), run__facets__processing_engine__name="Other")
    assert {finding.path for finding in errors(wrong, target)} == {"run.facets.processing_engine.name"}


def test_events_that_break_a_rule_have_no_say_in_the_shared_file(tmp_path):
    broken = [event for event in dag("b") if not of_task("load", "COMPLETE")(event)]
    assert statuses(broken, tmp_path) == {"b": "refused"}
    assert list(tmp_path.iterdir()) == []


def test_lineage_only_pins_datasets_and_remembers_its_mode(tmp_path):
    def events(column, **more):
        schema = {"schema": made.facet(fields=[{"name": column}]), "other": made.facet(n=1)}
        return dag("a", outputs=[{"namespace": "s3://b", "name": "orders", "facets": schema}], **more)

    assert statuses(events("id"), tmp_path, lineage_only=True) == {"a": "created"}
    assert errors(events("id", run__facets__airflow__task__queue="fast"), tmp_path) == []
    assert {finding.path for finding in errors(events("key"), tmp_path)} == {
        "outputs[0].facets.schema.fields[0].name"
    }
    source = [{"namespace": "s3://b", "name": "raw", "facets": {"other": made.facet(n=1)}}]
    assert statuses(events("key", inputs=source), tmp_path, update=True) == {"a": "updated"}
    text = (tmp_path / "a.yaml").read_text()
    assert [word for word in ("name: key", "name: raw", "other", "run.facets") if word in text] == [
        "name: key",
        "name: raw",
    ]


def test_a_failed_dag_run_needs_the_option_or_its_files_word(cli, tmp_path):
    source = write(tmp_path / "e.jsonl", made.dag_run(*made.task_run(ends="FAIL"), ends="FAIL"))
    command = ("record", source, "--expected", folder := tmp_path / "e", "--update")
    status, out, _ = cli(*command)
    assert (status, folder.exists(), "repeat with --allow-failure" in out) == (1, False, True)
    folder.mkdir()
    (folder / "etl.yaml").write_text("dag: etl\nruns: [{task: load}]\n")
    assert (cli(*command)[0], cli(*command, "--allow-failure")[0]) == (1, 0)
    (folder / "etl.yaml").write_text("dag: etl\nstate: failed\n")
    assert cli(*command)[0] == 0


def test_each_named_scenario_has_its_file_and_keeps_its_setup(tmp_path):
    setup = (
        'dag: etl\nscenario: dry\nenv: {HOST: "${NOT_SET}"}\ndag_run: {type: manual}\nstubs: [{task: load}]\n'
    )
    (tmp_path / "dry.yaml").write_text(setup)
    events = edited(made.dag_run(*made.task_run()), anywhere, job__namespace="default")
    for name, path in (("etl[dry]", "dry.yaml"), ("etl[wet]", "etl.wet.yaml"), ("etl", "etl.yaml")):
        ledger = made.ledger(made.execution())
        scenario = ScenarioRecord(name, "etl", ledger.scenarios[0].dag_run_id)
        ledger = replace(
            ledger, scenarios=(scenario,), dag_runs=(replace(ledger.dag_runs[0], scenario=name),)
        )
        result = record(Capture.of(events, ledger), tmp_path, update=True)
        assert (result.ok, result.files[0].path.name, result.files[0].file.name) == (True, path, name)
    assert (tmp_path / "dry.yaml").read_text().startswith(setup)
    assert yaml.safe_load((tmp_path / "dry.yaml").read_text())["runs"][0]["task"] == "load"
