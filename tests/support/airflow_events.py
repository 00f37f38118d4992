"""Small events and ledgers in the provider's shape, for tests of the rules. Times are seconds from EPOCH."""

import uuid
from datetime import datetime, timezone

from lineproof.captures import Capture
from lineproof.model.ledger import DagRunRecord, Execution, Ledger, ScenarioRecord
from lineproof.verify import Options, verify

EPOCH = 1_800_000_000
PRODUCER = "https://github.com/apache/airflow/tree/providers-openlineage/2.21.0"


def run_id(name):
    return str(uuid.uuid5(uuid.NAMESPACE_URL, name))


def facet(url="https://example.com/facet.json", **fields):
    return {"_producer": PRODUCER, "_schemaURL": url, **fields}


def relative(job, run=None):
    return {"run": {"runId": run_id(run or job)}, "job": {"namespace": "default", "name": job}}


def event(kind, at, job="job", run=None, parent=None, root=None, **facets):
    """An event of any producer. ``parent`` and ``root`` are what `relative` gives."""
    if parent:
        facets["parent"] = facet(**parent, **({"root": root} if root else {}))
    return {
        "eventType": kind,
        "eventTime": datetime.fromtimestamp(EPOCH + at, timezone.utc).isoformat(),
        "producer": PRODUCER,
        "schemaURL": "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/RunEvent",
        "run": {"runId": run_id(run or job), "facets": facets},
        "job": {"namespace": "default", "name": job, "facets": {}},
    }


def _of_airflow(data, job_type, airflow):
    data["job"]["facets"]["jobType"] = facet(integration="AIRFLOW", jobType=job_type)
    data["run"]["facets"]["processing_engine"] = facet(name="Airflow", version=airflow)
    return data


def dag_event(kind, at, dag="etl", dag_run="manual", clear=0, airflow="3.4.1", **more):
    details = facet(dag={"dag_id": dag}, dagRun={"run_id": dag_run, "clear_number": clear})
    return _of_airflow(event(kind, at, dag, airflowDagRun=details, **more), "DAG", airflow)


def task_event(kind, at, task="load", *, dag="etl", dag_run="manual", clear=0, airflow="3.4.1", **more):
    """``instance`` and ``operator`` add to the airflow facet, and ``by_hand`` leaves it out."""
    details = facet(
        dag={"dag_id": dag},
        dagRun={"run_id": dag_run, "clear_number": clear},
        task={"task_id": task, **more.pop("operator", {})},
        taskInstance={"try_number": 1, **more.pop("instance", {})},
    )
    more = {"parent": relative(dag), "root": relative(dag), **more}
    if not more.pop("by_hand", False):
        more["airflow"] = details
    return _of_airflow(event(kind, at, f"{dag}.{task}", **more), "TASK", airflow)


def task_run(at=1, ends="COMPLETE", **more):
    return [task_event("START", at, **more), task_event(ends, at + 1, **more)]


def dag_run(*task_events, ends="COMPLETE", **more):
    return [dag_event("START", 0, **more), *task_events, dag_event(ends, 20, **more)]


def execution(task="load", state="success", at=1, dag="etl", dag_run="manual", **more):
    return Execution(dag, dag_run, task, state, **{"start": EPOCH + at, "end": EPOCH + at + 1, **more})


def ledger(*executions, dag="etl", state="success", airflow="3.4.1", scenario=(), run=(), **more):
    """``scenario`` and ``run`` add to the records of the scenario and of its DAG run."""
    records = {
        "scenarios": (ScenarioRecord(dag, dag, "manual", **dict(scenario)),),
        "dag_runs": (DagRunRecord(dag, dag, "manual", state, start=EPOCH, end=EPOCH + 20, **dict(run)),),
    }
    return Ledger(airflow, "2.21.0", executions=executions, **{**records, **more})


def findings(events, ledger=None, expected=(), **options):
    return verify(Capture.of(events, ledger), expected, Options(**options)).findings


def said(events, ledger=None, expected=(), **options):
    """Each finding as ``rule: message``, with ``(warning)`` after one that is no error."""
    return [
        f"{f.rule}: {f.message}" + ("" if f.severity == "error" else f" ({f.severity})")
        for f in findings(events, ledger, expected, **options)
    ]


def broken(events, ledger=None, expected=(), **options):
    """The names of the rules that give errors."""
    return {f.rule for f in findings(events, ledger, expected, **options) if f.severity == "error"}


def warned(events, ledger=None, expected=(), **options):
    """The rules of the findings, all of which must be warnings."""
    found = findings(events, ledger, expected, **options)
    assert {finding.severity for finding in found} <= {"warning"}, found
    return [finding.rule for finding in found]
