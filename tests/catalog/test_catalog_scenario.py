"""The catalog_fields example on real Airflow: break what one property is read from, and its check fails."""

import copy

import pytest
from packaging.version import Version

from lineproof.captures import Capture
from lineproof.catalog import assets, load_consumer
from lineproof.model.values import dig
from lineproof.verify import verify

pytestmark = pytest.mark.airflow

SOURCES = {
    (kind, name): source
    for kind, asset_type in load_consumer().types.items()
    for name, source in asset_type.properties.items()
    if source.paths
}


@pytest.fixture(scope="module")
def real(example):
    return example("catalog_fields")[0]


def cannot_be_filled(capture):
    provider = Version(capture.provider)
    if capture.airflow.startswith("2."):
        names = ["airflowRunVersion", "airflowRunOpenLineageVersion"] * (provider < Version("1.14"))
        return {("dag", name) for name in names}
    names = ["airflowTaskConnectionId", "airflowTaskPoolSlots"] * (provider < Version("2.19"))
    return {("dag", "airflowDagSchedule"), ("task", "airflowTaskPool"), *(("task", name) for name in names)}


def test_it_fills_every_row_that_can_be_filled(example, real):
    assert verify(*example("catalog_fields")).findings == ()
    filled = {(asset.kind, name) for asset in assets(real.runs()) for name in asset.values}
    assert set(SOURCES) - filled == cannot_be_filled(real)


@pytest.mark.parametrize(("kind", "name"), SOURCES)
def test_breaking_a_source_fails_that_propertys_check(example, real, kind, name):
    if (kind, name) in cannot_be_filled(real):
        pytest.skip(f"Airflow {real.airflow} with provider {real.provider} does not emit it")
    source, run = SOURCES[kind, name], real.run(kind=kind)
    events = [copy.deepcopy(event.data) for event in real.events()]
    for event in events:
        if event["run"]["runId"] != run.run_id:
            continue
        if source.after:
            del event["run"]["facets"]["parent"]
        elif source.event in ("any", "start" if event["eventType"] == "START" else "end"):
            for *above, key in (path.split(".") for path in source.paths):
                (dig(event, *above) or {}).pop(key, None)
    files = example("catalog_fields")[1]
    findings = verify(Capture.of(events, real.ledger), files).findings
    failures = [f for f in findings if f.rule == "catalog-mismatch" and f.severity == "error"]
    # Without its name the job is another job, and its whole asset is missing.
    wanted = "asset" if (kind, name) == ("dag", "name") else name
    assert any(wanted in f"{finding.message} {finding.path}" for finding in failures), findings
