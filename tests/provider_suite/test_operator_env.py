"""The provider's operator with a Jinja ``env`` of its own."""

import json
import shutil
from types import SimpleNamespace

import pytest

from support.projects import HEADER, lineproof, write
from support.provider_source import provider_suite  # noqa: F401

pytestmark = [pytest.mark.airflow, pytest.mark.slow]

DAG = """
from system.openlineage.operator import OpenLineageTestOperator, setup_jinja

env = setup_jinja()
env.globals["named"] = lambda result, name: "true" if result == name else "false"
env.globals["is_datetime"] = lambda result: "false"
env.filters["shout"] = str.upper
env.tests["short"] = lambda result: len(result) < 3

with DAG("{name}", start_date=datetime(2024, 1, 1), schedule=None):
    task(task_id="work")(lambda: None)() >> OpenLineageTestOperator(task_id="check", env=env, {arguments})
"""
# What is said of the job's namespace, which is "default", and whether that holds.
CASES = {
    "helper": ("{{ named(result, 'default') }}", True),
    "other_name": ("{{ named(result, 'other') }}", False),
    "no_and_yes": ("{{ named(result, 'other') and named(result, 'default') }}", False),
    "filter": ("{{ result | shout == 'DEFAULT' }}", True),
    "test": ("{{ result is short }}", False),
    "raises": ("{{ named(result) }}", False),
}


def project(suite, root, templates):
    """One DAG for each template of a START. ``in_a_file`` keeps it in a flat file."""
    folder = root / "openlineage"
    shutil.copytree(suite, folder, ignore=shutil.ignore_patterns("example_*", "*.json"))
    for name, template in templates.items():
        arguments = f"event_templates={ {f'{name}.work.event.start': template} }"
        if name == "in_a_file":
            event = {"eventType": "START", "job": {"name": f"{name}.work", **template["job"]}}
            arguments = f"file_path={str(write(root / 'flat.json', json.dumps([event])))!r}"
        write(folder / f"{name}.py", HEADER + DAG.format(name=name, arguments=arguments))
    return folder


def statuses(output):
    return {
        one["name"]: one["status"] for one in json.loads(output[output.index('{\n  "ok"') :])["scenarios"]
    }


@pytest.fixture(scope="module")
def ran(provider_suite, tmp_path_factory):  # noqa: F811
    root = tmp_path_factory.mktemp("project")
    templates = {name: {"job": {"namespace": text}} for name, (text, _) in CASES.items()}
    templates["in_a_file"] = {"job": {"namespace": {"$optional": "why", "$value": CASES["helper"][0]}}}
    templates["replaced"] = {"eventTime": "{{ is_datetime(result) }}"}
    folder = project(provider_suite, root, templates)
    _, output = lineproof(root, "run", folder, "--events-out", "events.jsonl", "--format", "json")
    shutil.rmtree(folder)
    return SimpleNamespace(root=root, statuses=statuses(output))


@pytest.mark.parametrize("name", CASES)
def test_its_own_helpers_filters_and_tests_decide(ran, name):
    assert ran.statuses[name] == ("passed" if CASES[name][1] else "failed")


def test_they_decide_in_a_flat_file_too(ran):
    assert ran.statuses["in_a_file"] == "passed"


def test_a_helper_that_it_replaces_is_not_taken_for_the_built_in_one(ran):
    assert ran.statuses["replaced"] == "failed"


def test_the_saved_capture_has_the_same_verdicts_without_the_dags(ran):
    assert statuses(lineproof(ran.root, "verify", "events.jsonl", "--format", "json")[1]) == ran.statuses


def test_a_value_that_it_never_saw_does_not_pass(ran, tmp_path):
    shutil.copy(ran.root / "events.ledger.json", tmp_path)
    write(tmp_path / "events.jsonl", (ran.root / "events.jsonl").read_text().replace('"default"', '"other"'))
    assert (
        statuses(lineproof(tmp_path, "verify", "events.jsonl", "--format", "json")[1])["helper"] == "failed"
    )


def test_a_mistyped_variable_is_an_error_at_the_operator(provider_suite, tmp_path):  # noqa: F811
    folder = project(provider_suite, tmp_path, {"typo": {"job": {"namespace": "{{ named(reslt, 'x') }}"}}})
    status, output = lineproof(tmp_path, "run", folder)
    assert status == 2, output
    assert "typo.py:20: the operator's env does not know 'reslt'" in output
