"""No shortcut changes an event: the examples on the engine, and on Airflow's own services."""

import ast
import json
import re
from collections import defaultdict
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import pytest
from deepdiff import DeepDiff

from lineproof import loop_facts
from lineproof.captures import Capture
from lineproof.engine.remote import RemoteEngine
from lineproof.expected import load
from lineproof.model.versions import release
from lineproof.pytest_plugin.project import project_of
from services import free_port

pytestmark = [pytest.mark.airflow, pytest.mark.slow]

ROOT = Path(__file__).parents[2]
AIRFLOW = release(version("apache-airflow"))
HAS_POLICY = release(version("apache-airflow-providers-openlineage")) >= (2, 19)
# Written apart from lineproof's own notion of what varies, so that a fault there cannot hide one here.
IDS_TIMES_AND_ADDRESSES = {
    r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}": "<uuid>",
    r"\d{4}-\d\d-\d\d[T ]\d\d(:|%3A)\d\d(:|%3A)\d\d(\.\d+)?(Z|(\+|%2B)00(:|%3A)?00)?": "<time>",
    r"//(localhost|127\.0\.0\.1):\d+": "//<address>",
    r'/[^" ]*/site-packages/': "<environment>/",
    r"\b0x[0-9a-f]{6,}": "<memory address>",
}
VARYING_KEYS = {"duration", "triggering_user_name"}


def steady(value, key=None):
    if key == "tasksDuration":
        return sorted(value)
    if isinstance(value, dict):
        return {name: steady(item, name) for name, item in value.items()}
    if isinstance(value, list):
        items = [steady(item) for item in value]
        return sorted(items, key=str) if key in ("owners", "tags") else items
    if key in VARYING_KEYS:
        return type(value).__name__
    if not isinstance(value, str):
        return value
    if (key, value) == ("triggered_by", "rest_api"):
        return "cli"  # the engine starts a DAG as `airflow dags trigger` does
    # Python prints a set in another order in each process.
    if key == "owner":
        return sorted(value.split(", "))
    if re.fullmatch(r"\[('[^']*'(, )?)+\]", value):
        return sorted(ast.literal_eval(value))
    for pattern, name in IDS_TIMES_AND_ADDRESSES.items():
        value = re.sub(pattern, name, value)
    return value


def by_run(capture):
    runs = {}
    for run in capture.runs():
        runs.setdefault(run.label, []).append([steady(event.data) for event in run.events])
    return runs


def emission_rules(scenario):
    """One deployment serves every scenario, so each one's configuration becomes rules for its own DAG."""
    config = dict(scenario.setup.config)
    yield from json.loads(config.pop("openlineage.emission_policy", "[]"))
    if config.pop("openlineage.include_full_task_info", None) == "true":
        yield {"scope": {"dag_id": scenario.dag_id}, "controls": {"include_full_task_info": True}}
    assert not config


@pytest.fixture(scope="module")
def stock(request, deploy):
    """Each example's events from workers and services that were started from the command line."""
    chosen = {item.callspec.params["name"] for item in request.session.items if item.path == request.path}
    scenarios = [c.scenario for c in project_of(request.config).cases if c.runnable and c.name in chosen]
    groups = defaultdict(list)
    for one in scenarios:
        groups[one.setup.loop_facts, () if HAS_POLICY else tuple(one.setup.config.items())].append(one)
    return {
        name: runs
        for (enriched, config), alike in groups.items()
        for name, runs in on_stock_services(deploy, alike, enriched, dict(config)).items()
    }


def on_stock_services(deploy, scenarios, enriched, config):
    bundle = {
        "name": "dags-folder",
        "classpath": "lineproof.engine.adapters.bundle.VersionedBundle",
        "kwargs": {},
    }
    if HAS_POLICY:
        config["openlineage.emission_policy"] = json.dumps(
            [r for one in scenarios for r in emission_rules(one)]
        )
    config |= {
        "dag_processor.dag_bundle_config_list": json.dumps([bundle]),
        # No DAG has to be unpaused, which on Airflow 2 would start its whole history.
        "core.dags_are_paused_at_creation": "False",
        "scheduler.use_job_schedule": "False",
    }
    port = free_port()
    transport = {"type": "http", "url": f"http://127.0.0.1:{port}"}
    config["openlineage.transport"] = json.dumps(loop_facts.wrapped(transport) if enriched else transport)
    if enriched:
        config["openlineage.custom_run_facets"] = loop_facts.CARRIER
    env = {
        f"AIRFLOW_CONN_{name.upper()}": uri for s in scenarios for name, uri in s.setup.connections.items()
    }
    bare = [replace(one, setup=replace(one.setup, config={}, connections={})) for one in scenarios]
    with (
        deploy("celery" if AIRFLOW >= (3, 4) else "twin", ROOT / "dags", config, env=env) as services,
        RemoteEngine(services.url, collector_port=port, timeout=900) as engine,
    ):
        outcomes = list(engine.run(bare))
        assert [record.aborted for one in outcomes for record in one.ledger.scenarios if record.aborted] == []
        return {one.scenario.name: by_run(Capture(one.events, one.ledger)) for one in outcomes}


def scenario_names():
    files = load(ROOT / "expected_events", airflow="3.4.1", provider="2.21.0")
    return sorted(scenario.name for file in files for scenario in file.scenarios)


@pytest.mark.parametrize("name", scenario_names())
def test_the_engines_events_equal_those_of_stock_services(example, stock, name):
    capture, _ = example(name)
    differences = DeepDiff(stock[name], by_run(capture))
    assert not differences, differences.pretty()
