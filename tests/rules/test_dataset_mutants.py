"""Seeded faults in the real events of Spark, dbt and Airflow. Each must give a new error of its own rule."""

import copy
import json
import random
from collections import Counter

import pytest

from support.airflow_events import facet, findings, run_id

SOURCES = (
    "producers/*.jsonl",
    "faults/cte-as-source/fixed.jsonl",
    "faults/dependency-wrong-try/fixed.jsonl",
    "faults/parent-macro-garbled/fixed.jsonl",
    "faults/parser-error/fixed.jsonl",
)
SEEDS = 3
MUTATIONS = {}


def mutation(rule):
    """A mutation edits one run's events, and returns something false where that run gives it no place."""

    def register(function):
        MUTATIONS[function.__name__] = rule, function
        return function

    return register


def datasets(run, *sides):
    return [one for data in run for side in sides or ("inputs", "outputs") for one in data.get(side, ())]


def copies_of_one(run, rng, *sides, having=None):
    """One dataset, in each event that has it."""
    found = [one for one in datasets(run, *sides) if not having or having in one.get("facets", {})]
    name = found and rng.choice(found)["name"]
    return [one for one in found if one["name"] == name]


def sources(run):
    lineages = [one["facets"].get("columnLineage", {}) for one in datasets(run, "outputs")]
    return [s for lineage in lineages for f in lineage.get("fields", {}).values() for s in f["inputFields"]]


def one_source(run, rng):
    """A source that the run reads rightly, wherever the run names it."""
    inputs = {one["name"] for one in datasets(run, "inputs")}
    found = [source for source in sources(run) if source["name"] in inputs]
    chosen = found and dict(rng.choice(found))
    return [source for source in found if source == chosen]


def run_facets(run, name):
    return [data["run"]["facets"][name] for data in run if name in data["run"].get("facets", {})]


def edited(objects, change):
    for one in objects:
        one.update(change(one))
    return objects


@mutation("invalid-dataset-name")
def empty_name(run, rng, _):
    key = rng.choice(["namespace", "name"])
    return edited(copies_of_one(run, rng)[:1], lambda one: {key: ""})


@mutation("invalid-dataset-name")
def missing_value_in_name(run, rng, _):
    def change(one):
        separator = "/" if "/" in one["name"] else "."
        parts = one["name"].split(separator)
        parts[rng.randrange(len(parts))] = rng.choice(["None", "null"])
        return {"name": separator.join(parts)}

    return edited(copies_of_one(run, rng)[-1:], change)


def of_known_store(run, rng):
    return [one for one in copies_of_one(run, rng) if not one["namespace"].startswith("duckdb")]


@mutation("invalid-dataset-name")
def swapped(run, rng, _):
    return edited(of_known_store(run, rng), lambda one: {"name": one["namespace"], "namespace": one["name"]})


@mutation("dataset-naming")
def namespace_in_name(run, rng, _):
    return edited(of_known_store(run, rng), lambda one: {"name": f"jdbc://host/{one['name']}"})


@mutation("dataset-naming")
def path_in_namespace(run, rng, _):
    return edited(of_known_store(run, rng), lambda one: {"namespace": f"{one['namespace']}:/shop"})


@mutation("column-source-not-input")
def source_renamed(run, rng, _):
    key = rng.choice(["namespace", "name"])
    return edited(one_source(run, rng), lambda source: {key: source[key] + "_cte"})


@mutation("column-source-not-input")
def input_lost(run, rng, _):
    lost = one_source(run, rng)
    for data in run if lost else ():
        data["inputs"] = [one for one in data["inputs"] if one["name"] != lost[0]["name"]]
    return lost


@mutation("unknown-column")
def source_column_renamed(run, rng, _):
    return edited(one_source(run, rng), lambda source: {"field": source["field"] + "_2"})


@mutation("unknown-column")
def target_column_renamed(run, rng, _):
    outputs = copies_of_one(run, rng, "outputs", having="columnLineage")
    for one in outputs:
        fields = one["facets"]["columnLineage"]["fields"]
        fields["alias"] = fields.pop(min(fields))
    return outputs


@mutation("unknown-column")
def column_lost_from_schema(run, rng, _):
    read = one_source(run, rng)
    for one in datasets(run, "inputs") if read else ():
        fields = one["facets"]["schema"]["fields"]
        fields[:] = [field for field in fields if field["name"] != read[0]["field"]]
    return read


@mutation("duplicate-dataset")
def dataset_repeated(run, rng, _):
    lists = [data[side] for data in run for side in ("inputs", "outputs") if data.get(side)]
    if chosen := lists and rng.choice(lists):
        chosen.insert(rng.randrange(len(chosen) + 1), rng.choice(chosen) | {"facets": {}})
    return chosen


@mutation("extraction-error")
def parser_failed(run, rng, _):
    failure = facet(totalTasks=2, failedTasks=1, errors=[{"errorMessage": "unexpected token"}])
    return edited([rng.choice(run)["run"].setdefault("facets", {})], lambda _: {"extractionError": failure})


@mutation("dependencies-changed")
def dependency_changes(run, rng, _):
    said = run_facets(run, "jobDependencies")
    return said and edited([rng.choice(said)["upstream"][0]["run"]], lambda _: {"runId": run_id("other")})


@mutation("wrong-dependency")
def dependency_on_later_run(run, rng, events):
    entries = [said["upstream"][0] for said in run_facets(run, "jobDependencies")]
    of_job = [data for data in events if entries and data["job"]["name"] == entries[0]["job"]["name"]]
    return edited(entries, lambda _: {"run": {"runId": of_job[-1]["run"]["runId"]}})


@mutation("unknown-parent-run")
def parent_of_no_run(run, rng, events):
    jobs = {(data["job"]["namespace"], data["job"]["name"]) for data in events}
    parents = [p for p in run_facets(run, "parent") if (p["job"]["namespace"], p["job"]["name"]) in jobs]
    # A task of Airflow that names another DAG run is a wrong-parent.
    return not run_facets(run, "airflow") and edited(parents, lambda _: {"run": {"runId": run_id("none")}})


@mutation("dates-differ")
def date_moved(run, rng, _):
    said = [details["dagRun"] for details in run_facets(run, "airflow")]
    keys = [
        k for k in ("logical_date", "data_interval_start", "data_interval_end") if said and said[0].get(k)
    ]
    return keys and edited([rng.choice(said)], lambda _: {rng.choice(keys): "2020-02-02T00:00:00Z"})


@mutation("dates-reversed")
def nominal_end_too_early(run, rng, _):
    return edited(run_facets(run, "nominalTime")[-1:], lambda _: {"nominalEndTime": "1999-01-01T00:00:00Z"})


def errors(events):
    return Counter(finding.rule for finding in findings(events) if finding.severity == "error")


@pytest.fixture(scope="module")
def captures(shared):
    files = sorted(file for pattern in SOURCES for file in shared.glob(pattern))
    loaded = {file: [json.loads(line) for line in file.read_text().splitlines()] for file in files}
    return {file: (events, errors(events)) for file, events in loaded.items()}


def test_real_events_get_no_error_but_their_true_faults(captures):
    assert {file.stem: dict(found) for file, (_, found) in captures.items() if found} == {
        "dbt-build": {"column-source-not-input": 1},
        "spark-column-lineage": {"missing-start": 1},
        "spark-hive-tables": {"missing-start": 2},
    }
    warned = [f for events, _ in captures.values() for f in findings(events) if f.severity == "warning"]
    assert {finding.path.rpartition("facets.")[2] for finding in warned} == {"dataSource.uri"}


@pytest.mark.parametrize("name", MUTATIONS)
def test_every_mutant_is_killed(captures, name):
    rule, mutate = MUTATIONS[name]
    killed = 0
    for file, (events, before) in captures.items():
        ids = list(dict.fromkeys(data["run"]["runId"] for data in events))
        for seed in range(SEEDS):
            rng = random.Random(f"{name} {file.name} {seed}")
            mutant = copy.deepcopy(events)
            runs = (
                [data for data in mutant if data["run"]["runId"] == one] for one in rng.sample(ids, len(ids))
            )
            if any(mutate(run, rng, mutant) for run in runs):
                assert errors(mutant)[rule] > before[rule], (file, seed)
                killed += 1
    assert killed >= SEEDS
