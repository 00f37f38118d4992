import json
from collections import Counter

import pytest

from lineproof.convert import convert, operator_counts
from lineproof.expected import from_operator, loads
from lineproof.expected.variants import base_name
from lineproof.matching import match
from lineproof.model.errors import LineproofError
from lineproof.model.findings import Location
from lineproof.model.runs import Event, Run
from support.provider_source import provider_suite  # noqa: F401

WRONG = "not what is expected"


def filled(template, wrong):
    """An event in a template's shape. Its plain values are right unless ``wrong``; the rest never are."""
    if isinstance(template, list):
        return [filled(item, wrong) for item in template] if template or not wrong else WRONG
    if isinstance(template, dict):
        fields = {key: filled(value, wrong) for key, value in template.items() if wrong or value is not None}
        return fields if fields or not wrong else WRONG
    return WRONG if wrong else template


def runs_for(templates, wrong, times):
    """The n-th template of each job and type makes an event of that job's n-th run."""
    events, seen = {}, Counter()
    for template in templates * times:
        job, kind = template["job"]["name"], template["eventType"]
        seen[job, kind] += 1
        data = {**filled(template, wrong), "eventType": kind}
        events.setdefault((job, seen[job, kind]), []).append(Event(data, Location("events", 1)))
    return [Run(f"{job}/{n}", job, "default", tuple(own)) for (job, n), own in events.items()]


def verdicts(file, runs):
    return {(f.rule, f.job, f.event_type, f.path, f.expected, f.actual) for f in match(file, runs)}


def test_each_of_the_providers_files_keeps_its_verdicts(provider_suite):  # noqa: F811
    paths = sorted(provider_suite.glob("expected_events/*.json"))
    counts = operator_counts(sorted(provider_suite.glob("*.py")))
    assert (len(paths), len(counts)) == (57, 5)
    refused, compared, lines = [], 0, 0
    for path in paths:
        if not (templates := json.loads(path.read_text())):
            with pytest.raises(LineproofError, match="is an empty list"):
                convert(path)
            refused.append(path.name)
            continue
        own = counts.get(base_name(path))
        flat = from_operator(json.dumps({"file_path": str(path), "event_count_assertions": own and own[0]}))
        text = convert(path, own)
        ours = loads(text, "converted.yaml")
        assert (ours.dag, ours.deferred_jobs, ours.state) == (base_name(path), flat.deferred_jobs, flat.state)
        for wrong, times in ((False, 1), (True, 1), (False, 2), (False, 0)):
            runs = runs_for(templates, wrong, times)
            found = verdicts(flat, runs)
            assert verdicts(ours, runs) == found, path.name
            compared += len(found)
        lines += text.count("\n")
    assert len(refused) == 2
    assert compared > 10_000
    assert lines * 3 < sum(path.read_text().count("\n") for path in paths)


def flat_file(folder):
    def event(kind, task, **facets):
        job = {"name": f"etl.{task}", "namespace": "default", "facets": {"sql": None}}
        return {"eventType": kind, "job": job, "run": {"facets": facets}}

    path = folder / "expected_events/etl__af3.json"
    path.parent.mkdir()
    events = [
        event("START", "a", queue={"name": "no"}),
        event("COMPLETE", "a", queue={"name": "no"}, tasks={"group.a": {"version": "3.10"}}),
        event("START", "b"),
        event("FAIL", "b"),
        event("START", "wait"),
    ]
    path.write_text(json.dumps(events))
    counts = 'event_count_assertions={f"{DAG_ID}.wait.event.start": ">=2"}'
    (folder / "etl.py").write_text(f'DAG_ID = "etl"\nOperator(file_path=path_of(DAG_ID), {counts})')
    return path


def test_the_command_writes_a_short_file_with_the_dags_counts(cli, tmp_path):
    path = flat_file(tmp_path)
    assert cli("convert", path.parent, "--output", tmp_path / "new")[0] == 0
    assert (tmp_path / "new/etl__af3.yaml").read_text().splitlines() == [
        "format: 1",
        "dag: etl",
        "closed: false",
        "",
        "all_tasks:",
        "  counts: {START: 1}",
        "  start_and_end: {job: {namespace: default, facets: {sql: null}}}",
        "",
        "runs:",
        "  - task: a",
        "    counts: {COMPLETE: 1}",
        '    start_and_end: {run.facets.queue.name: "no"}',
        r'    complete: {"run.facets.tasks[\"group.a\"].version": "3.10"}',
        "  - task: b",
        "    ends: FAIL",
        "    counts: {FAIL: 1}",
        "    start_and_end: {run.facets: {}}",
        "",
        "events:",
        "  - task: wait",
        "    type: START",
        '    count: ">=2"',
        "    deferred: true",
        "    match: {job: {namespace: default, facets: {sql: null}}, run.facets: {}}",
    ]


def test_the_command_overwrites_nothing_and_goes_on_past_a_bad_file(cli, tmp_path):
    path = flat_file(tmp_path)
    path.with_name("bad.json").write_text("[]")
    status, _, err = cli("convert", path.parent)
    assert (status, path.with_suffix(".yaml").exists()) == (2, True)
    assert "bad.json:1: is an empty list" in err
    path.with_suffix(".yaml").write_text("dag: mine")
    status, _, err = cli("convert", path)
    assert (status, path.with_suffix(".yaml").read_text()) == (2, "dag: mine")
    assert "is there already, and differs" in err
    assert "no flat files" in cli("convert", path.with_suffix(".yaml"))[2]


def test_an_operator_with_its_own_env_is_refused(tmp_path):
    dag = tmp_path / "etl.py"
    dag.write_text('\nOpenLineageTestOperator(file_path="etl.json", env=setup_jinja())')
    assert operator_counts([dag]) == {}
    dag.write_text('\nOpenLineageTestOperator(file_path="etl.json", env=stricter)')
    with pytest.raises(LineproofError, match=r"etl\.py:2: the operator has an `env` of its own"):
        operator_counts([dag])
