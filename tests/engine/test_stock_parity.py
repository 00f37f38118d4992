"""No shortcut changes an event or the ledger: the local engine against the stock engine."""

import ast
import re
from collections import Counter
from pathlib import Path

import pytest
from deepdiff import DeepDiff

from lineproof.captures import Capture
from lineproof.engine.local.engine import LocalEngine
from lineproof.engine.stock.engine import StockEngine
from lineproof.expected import load
from lineproof.pytest_plugin.project import project_of
from lineproof.suite import Request, Suite
from support import setups

pytestmark = [pytest.mark.airflow, pytest.mark.slow]

ROOT = Path(__file__).parents[2]
# Written apart from lineproof's own notion of what varies, so that a fault there cannot hide one here.
IDS_TIMES_AND_ADDRESSES = {
    r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}": "<uuid>",
    r"\d{4}-\d\d-\d\d[T ]\d\d(:|%3A)\d\d(:|%3A)\d\d(\.\d+)?(Z|(\+|%2B)00(:|%3A)?00)?": "<time>",
    r"//(localhost|127\.0\.0\.1):\d+": "//<address>",
    r'/[^" ]*/site-packages/': "<environment>/",
    r"\b0x[0-9a-f]{6,}": "<memory address>",
}
VARYING_KEYS = {"duration", "triggering_user_name"}


def normalized(value, key=None):
    if key == "tasksDuration":
        return sorted(value)
    if isinstance(value, dict):
        return {name: normalized(item, name) for name, item in value.items()}
    if isinstance(value, list):
        items = [normalized(item) for item in value]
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
        runs.setdefault(run.label, []).append([normalized(event.data) for event in run.events])
    return runs


def account(ledger):
    """The ledger without its ids, times and task logs."""
    (scenario,) = ledger.scenarios
    of_tries = "dag_id task_id state try_number map_index iteration trajectory clear_number executed"
    of_tries += " deferrals reschedules marked killed stubbed silenced"
    return {
        "aborted": scenario.aborted and scenario.aborted.splitlines()[0],
        "refused": scenario.refused,
        "tasks": sorted(scenario.tasks) if ledger.dag_runs else None,
        "dag_runs": Counter(
            (r.dag_id, r.state, r.clear_number, r.silenced, r.reason) for r in ledger.dag_runs
        ),
        "tries": Counter(tuple(getattr(one, name) for name in of_tries.split()) for one in ledger.executions),
        "warnings": {normalized(one.message) for one in ledger.logs if one.level != "INFO"},
    }


def assert_equal(stock, local):
    differences = DeepDiff(*({"ledger": account(c.ledger), "events": by_run(c)} for c in (stock, local)))
    assert not differences, differences.pretty()


def selected(request, parameter):
    """The values of a parameter among this module's tests that will run."""
    items = (item for item in request.session.items if item.path == request.path)
    return [item.callspec.params[parameter] for item in items if parameter in item.callspec.params]


def captures(engine, scenarios):
    return {one.scenario.name: Capture(one.events, one.ledger) for one in engine.run(scenarios)}


@pytest.fixture(scope="module")
def stock_examples(request):
    chosen, settings = selected(request, "name"), project_of(request.config).settings
    with Suite(Request(engine="stock", timeout=900), settings) as suite:
        yield captures(suite.engine, [c.scenario for c in suite.cases() if c.runnable and c.name in chosen])


def example_names():
    files = load(ROOT / "expected_events", airflow="3.4.1", provider="2.21.0")
    return sorted(scenario.name for file in files for scenario in file.scenarios)


@pytest.mark.parametrize("name", example_names())
def test_an_example_is_the_same_on_both_engines(example, stock_examples, name):
    local, _ = example(name)
    assert_equal(stock_examples[name], local)


@pytest.fixture(scope="module")
def both_engines(request, tmp_path_factory):
    root, chosen = tmp_path_factory.mktemp("project"), selected(request, "setup")
    with setups.engine_for(StockEngine, root) as stock, setups.engine_for(LocalEngine, root) as local:
        yield [captures(engine, map(setups.scenario, chosen)) for engine in (stock, local)]


@pytest.mark.parametrize("setup", setups.SETUPS | setups.ON_DEMAND)
def test_a_setup_is_the_same_on_both_engines(both_engines, setup):
    assert_equal(*(found[setup] for found in both_engines))
