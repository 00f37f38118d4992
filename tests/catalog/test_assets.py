import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lineproof.captures import Capture
from lineproof.catalog import affected, assets, assets_of, load_consumer
from support import shop
from support.regressions import capture_path

ATLAN = load_consumer("atlan")


def read(events):
    return {asset.job: asset for asset in assets(Capture.of(events).runs(), ATLAN)}


def dag_property(name, **dag):
    return read(shop.dag_run(dag=dag))["shop"].properties[name]


def test_every_row_of_the_dag_table():
    asset = read(shop.filled())["shop"]
    assert asset.values == {
        "name": "shop",
        "description": "Sells things",
        "sourceOwners": "finance, sales",
        "airflowDagSchedule": "3600.0 seconds",
        "airflowDagScheduleDelta": 3600,
        "airflowTags": ["it's", "red"],
        "airflowRunName": "first",
        "airflowRunType": "manual",
        "airflowRunStartTime": "2025-03-01T00:00:00+00:00",
        "airflowRunEndTime": "2025-03-01T00:01:40+00:00",
        "airflowRunOpenLineageState": "COMPLETE",
        "airflowRunVersion": "2.11.2",
        "airflowRunOpenLineageVersion": "2.21.0",
    }
    assert {name: (p.state, p.value) for name, p in asset.properties.items() if name not in asset.values} == (
        dict.fromkeys(
            [
                "qualifiedName",
                "ownerUsers",
                "sourceURL",
                "connectionName",
                "connectionQualifiedName",
                "connectorName",
            ],
            ("assigned", None),
        )
    )
    assert (asset.type, asset.status, asset.duration) == ("AirflowDag", "COMPLETE", 100)


def test_every_row_of_the_task_table():
    asset = read(shop.filled())["shop.daily.load"]
    assert asset.values == {
        "name": "daily.load",
        "airflowDagName": "shop",
        "airflowTaskOperatorClass": "SQLExecuteQueryOperator",
        "airflowTaskConnectionId": "orders_db",
        "airflowTaskSql": "SELECT 1",
        "sourceOwners": "sales",
        "airflowRunStartTime": "2025-03-01T00:00:01+00:00",
        "airflowRunEndTime": "2025-03-01T00:00:03.500000+00:00",
        "airflowRunOpenLineageState": "COMPLETE",
        "airflowRunName": "first",
        "airflowRunType": "manual",
        "airflowTaskPool": "small",
        "airflowTaskPoolSlots": 2,
        "airflowTaskPriorityWeight": 5,
        "airflowTaskQueue": "reporting",
        "airflowTaskRetryNumber": 0,
        "airflowTaskTriggerRule": "none_failed",
        "airflowTags": ["it's", "red"],
        "airflowRunVersion": "2.11.2",
        "airflowRunOpenLineageVersion": "2.21.0",
        "airflowTaskGroupName": "daily",
    }
    assert set(asset.properties) - set(asset.values) == {"qualifiedName", "airflowDagQualifiedName"}
    assert (asset.type, asset.duration) == ("AirflowTask", 2.5)


def test_the_mapping_has_each_row_of_atlans_own_tables(shared):
    text = (shared / "specs/source/atlan-mapping.txt").read_text(encoding="utf-8")
    dag, task = (set(re.findall(r"^\|[^|]+\| `(\w+)` \|", part, re.M)) for part in text.split("## Tasks"))
    assert dag == set(ATLAN.types["dag"].properties)
    # That copy of the page breaks off within the task table.
    assert len(task) == 16
    assert task < set(ATLAN.types["task"].properties)


def test_sql_comes_from_the_sql_facet_when_the_task_has_none():
    found = read(shop.task_run("load", sql="SELECT 2"))["shop.load"].properties["airflowTaskSql"]
    assert (found.value, found.path) == ("SELECT 2", "job.facets.sql.query")


@pytest.mark.parametrize("emails", [9, 10, 11, 13])
def test_a_dag_keeps_its_first_ten_email_addresses(emails):
    owners = [f"team{number:02}@example.com" for number in range(emails, 0, -1)]
    text = ",".join(["sales", *owners, "not@valid", owners[0]])
    found = dag_property("sourceOwners", owner=text)
    assert set(found.value.split(", ")) == {"sales", "not@valid", *owners[:10]}
    lost = ", ".join(sorted(owners[10:]))
    assert found.reason == (f"only the first 10 email addresses are kept; lost: {lost}" if lost else None)
    task = read(shop.task_run("load", task={"owner": text}))["shop.load"]
    assert task.values["sourceOwners"].count("example.com") == emails


@given(st.lists(st.text(st.characters(codec="utf-8")), min_size=1))
def test_tags_survive_their_repr(tags):
    assert dag_property("airflowTags", tags=repr(tags)).value == sorted(set(tags))


@pytest.mark.parametrize(
    ("name", "dag", "reason"),
    [
        ("airflowTags", {"tags": "red, blue"}, 'tags is "red, blue", which is not a list of names'),
        (
            "airflowTags",
            {"tags": "[" * 5000},
            "tags is a value of 5002 characters, which is not a list of names",
        ),
        ("description", {"description": 7}, "description is 7, which is not text"),
        ("sourceOwners", {"owner": {"a": 1}}, 'owner is {"a": 1}, which is not text'),
        (
            "airflowDagScheduleDelta",
            {"timetable": {"delta": True}},
            "timetable.delta is true, which is not a whole number",
        ),
        (
            "airflowDagScheduleDelta",
            {"timetable": {"delta": {"months": 1}}},
            'timetable.delta is {"months": 1}, which is not a whole number',
        ),
    ],
)
def test_a_value_of_another_type_leaves_the_property_empty(name, dag, reason):
    found = dag_property(name, **dag)
    assert (found.state, found.value, found.reason) == (
        "empty",
        None,
        f"run.facets.airflowDagRun.dag.{reason}",
    )


def test_a_missing_facet_is_named_and_the_dag_is_not_blamed():
    events = shop.dag_run()
    for event in events:
        del event["run"]["facets"]["airflowDagRun"]
    assert read(events)["shop"].properties["description"].reason == "the run has no run.facets.airflowDagRun"


def test_a_run_that_has_not_ended():
    asset = read(shop.dag_run(ends=None))["shop"]
    assert (asset.status, asset.duration) == ("START", None)
    assert asset.properties["airflowRunEndTime"].reason == "the run has no terminal event"


@given(st.randoms())
def test_the_last_run_makes_the_asset_whatever_the_order_of_the_file(random):
    events = shop.task_run("load", took=4) + shop.task_run("load", name="second", at=9, took=3, ends="FAIL")
    random.shuffle(events)
    capture = Capture.of(events)
    for [asset] in (assets_of(capture, ATLAN), assets(capture.runs())):
        assert (asset.status, asset.duration, asset.values["airflowRunName"]) == ("FAIL", 3, "second")


def test_real_airflow_3_events_leave_the_schedule_and_the_pool_empty():
    runs = Capture.open(capture_path("loop-shared-runid")).runs()
    found = {asset.job: asset.properties for asset in assets(runs)}
    assert found["loops"]["airflowDagSchedule"].reason == (
        "Airflow 3 has no schedule_interval, and gives the schedule as dag.timetable_summary "
        "(nothing at run.facets.airflowDagRun.dag.schedule_interval)"
    )
    assert found["loops.plain_task"]["airflowTaskPool"].reason == (
        "Airflow 3 does not tell a running task its pool (nothing at run.facets.airflow.taskInstance.pool)"
    )


def test_real_airflow_2_events_fill_them():
    dag, load, _ = assets(Capture.open(capture_path("task-owners")).runs())
    assert (dag.values["airflowDagSchedule"], load.values["airflowTaskPool"]) == ("@once", "default_pool")


@pytest.mark.parametrize(
    ("path", "kind", "names"),
    [
        ("run.facets.airflow.task.queue", None, ["airflowTaskQueue"]),
        ("run.facets.airflowDagRun.dag.tags[0]", None, ["airflowTags"]),
        ("run.facets.processing_engine", None, ["airflowRunVersion", "airflowRunOpenLineageVersion"]),
        ("run.facets.airflow.task.queue", "dag", []),
        ("run.facets.airflow.task.pool", None, []),
        ("run.facets.nominalTime", None, []),
    ],
)
def test_affected(path, kind, names):
    assert affected(path, kind) == names
