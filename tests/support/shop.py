"""Small, valid events of a DAG named shop, for the tests of the catalog and the report."""

import json
import uuid
from datetime import datetime, timedelta, timezone

PRODUCER = "https://github.com/apache/airflow/tree/providers-openlineage/2.21.0"
SCHEMA = "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/"
BEGINNING = datetime(2025, 3, 1, tzinfo=timezone.utc)


def facet(**fields):
    return {"_producer": PRODUCER, "_schemaURL": f"{SCHEMA}RunFacet", **fields}


def run_id(*parts):
    return str(uuid.uuid5(uuid.NAMESPACE_URL, repr(parts)))


def events(job, identity, facets, *, at=0, took=1, ends="COMPLETE", airflow="3.4.1", job_facets=None, **more):
    """A START and, unless ``ends`` is none, a terminal event."""
    engine = facet(name="Airflow", version=airflow, openlineageAdapterVersion="2.21.0")
    body = {
        "producer": PRODUCER,
        "schemaURL": f"{SCHEMA}RunEvent",
        "job": {"namespace": "default", "name": job, "facets": job_facets or {}},
        "run": {"runId": identity, "facets": {"processing_engine": engine, **facets}},
        **more,
    }
    return [
        json.loads(json.dumps({"eventType": kind, "eventTime": time.isoformat(), **body}))
        for kind, time in (
            ("START", BEGINNING + timedelta(seconds=at)),
            (ends, BEGINNING + timedelta(seconds=at + took)),
        )
        if kind
    ]


def parent(job, identity):
    return facet(run={"runId": identity}, job={"namespace": "default", "name": job})


def _dag_facts(dag, name):
    return {
        "dag": {"dag_id": "shop", "owner": "sales", "tags": "[]", **(dag or {})},
        "dagRun": {"dag_id": "shop", "run_id": name, "run_type": "manual"},
    }


def _job_type(kind):
    return {"jobType": facet(integration="AIRFLOW", jobType=kind, processingType="BATCH")}


def dag_run(*, dag=None, name="first", tasks=None, took=100, **more):
    job_facets = _job_type("DAG") | ({"airflow": facet(tasks=tasks)} if tasks else {})
    facets = {"airflowDagRun": facet(**_dag_facts(dag, name))}
    return events("shop", run_id(name), facets, took=took, job_facets=job_facets, **more)


def task_run(task_id, *, dag=None, name="first", task=None, instance=None, sql=None, at=1, **more):
    instance = {"try_number": 1, **(instance or {})}
    airflow = facet(**_dag_facts(dag, name), task={"task_id": task_id, **(task or {})}, taskInstance=instance)
    facets = {"airflow": airflow, "parent": parent("shop", run_id(name))}
    job_facets = _job_type("TASK") | ({"sql": facet(query=sql)} if sql else {})
    identity = run_id(name, task_id, instance, at)
    return events(f"shop.{task_id}", identity, facets, at=at, job_facets=job_facets, **more)


def write(path, some_events):
    path.write_text("".join(json.dumps(event) + "\n" for event in some_events), encoding="utf-8")
    return path


def filled(airflow="2.11.2"):
    """A DAG run and a task run that fill every property of Atlan's."""
    dag = {
        "description": "Sells things",
        "owner": "sales, finance",
        "tags": "['red', \"it's\"]",
        "schedule_interval": "3600.0 seconds",
        "timetable": {"delta": 3600.0},
    }
    task = {
        "operator_class": "SQLExecuteQueryOperator",
        "conn_id": "orders_db",
        "sql": "SELECT 1",
        "owner": "sales",
        "pool_slots": 2,
        "priority_weight": 5,
        "queue": "reporting",
        "retries": 0,
        "trigger_rule": "none_failed",
        "task_group": {"group_id": "daily"},
    }
    return dag_run(dag=dag, airflow=airflow) + task_run(
        "daily.load", dag=dag, task=task, instance={"pool": "small"}, took=2.5, airflow=airflow
    )


def table(name, *columns, namespace="db", also=None, **sources):
    """A dataset. ``also`` is a symlink, and ``total=["orders.amount"]`` gives a column's sources."""
    facets = {}
    if columns:
        facets["schema"] = facet(fields=[{"name": column, "type": "TEXT"} for column in columns])
    if also:
        facets["symlinks"] = facet(identifiers=[{"namespace": also[0], "name": also[1], "type": "TABLE"}])
    if sources:

        def source(text):
            dataset, _, column = text.rpartition(".")
            return {"namespace": namespace, "name": dataset, "field": column}

        fields = {column: {"inputFields": list(map(source, texts))} for column, texts in sources.items()}
        facets["columnLineage"] = facet(fields=fields)
    return {"namespace": namespace, "name": name, "facets": facets}
