"""For each statement of the emission policy: break the events or the logs, and see that very check fail."""

import json
import re
from pathlib import Path

import pytest

from lineproof.verify import verify
from support.policy_breaks import Broken

ROOT = Path(__file__).parents[2]
TASKS, OFF, CONF = "policy_tasks", "policy_dag_off", "policy_conf"
DAG_ONLY, TASKS_ONLY = "policy_dag_events_only", "policy_task_events_only"
DAG = None
SHOWN = ("extractor", "source", "hooks", "full")
LOCKED = "locked by conf rule"


def flips(scenario, tasks, *shown):
    return [(scenario, "flip", task, one) for task in tasks.split() for one in shown]


# By the statement's name in docs/emission-policy.md: the scenario, a method of Broken, and its arguments.
BREAKS = {
    "emit": [
        (TASKS, "voice", "emit_off"),
        (TASKS, "silence", "control"),
        (OFF, "silence", "overrides"),
        (DAG_ONLY, "silence", DAG),
    ],
    "emit_task_events": [(TASKS, "voice", "task_events_off"), (TASKS, "silence", "task_events_on")],
    "emit_dag_events": [(TASKS_ONLY, "voice", DAG), (CONF, "silence", DAG)],
    "extract_operator_metadata": [
        *flips(TASKS, "reader_control reader_extractor_off", "inputs"),
        *flips(TASKS, "control extractor_off", "extractor"),
        *flips(TASKS_ONLY, "overrides_one", "extractor"),
    ],
    "include_source_code": [
        *flips(TASKS, "control source_off bash_control bash_source_off", "source"),
        *flips(TASKS_ONLY, "overrides_all", "source"),
    ],
    "hook_lineage": [*flips(TASKS, "control hooks_off", "hooks"), *flips(CONF, "authored", "hooks")],
    "include_full_task_info": [*flips(TASKS, "control full_on", "full"), *flips(CONF, "authored", "full")],
    "Silence": [
        (TASKS, "never_run", "emit_off"),
        (TASKS, "never_run", "task_events_off"),
        (OFF, "never_run", "inherits"),
        (DAG_ONLY, "never_run", "inherits"),
    ],
    "Mapped task": flips(TASKS, "mapped_control mapped", "source"),
    "XComArg": [*flips(TASKS, "xcom_control xcom", "hooks"), *flips(TASKS, "xcom", "extractor")],
    "DAG": [*flips(TASKS_ONLY, "inherits", "extractor", "full"), *flips(TASKS_ONLY, "overrides_one", *SHOWN)],
    "Task over DAG": [*flips(TASKS_ONLY, "overrides_all", *SHOWN), (DAG_ONLY, "silence", "overrides")],
    "Late task": flips(TASKS_ONLY, "late", *SHOWN),
    "Merging": flips(TASKS, "merged", "source", "hooks", "full"),
    "None": [*flips(TASKS, "none_unsets_nothing", "source", "hooks"), *flips(CONF, "configured", "hooks")],
    "All events off": [(OFF, "voice", DAG), (OFF, "voice", "inherits")],
    "DAG events only": [(DAG_ONLY, "voice", "inherits"), (DAG_ONLY, "silence", DAG)],
    "Task events only": [(TASKS_ONLY, "voice", DAG), (TASKS_ONLY, "silence", "inherits")],
    "Precedence": [
        (TASKS, "silence", "task_events_on"),
        (CONF, "silence", "configured"),
        (CONF, "silence", DAG),
    ],
    "Over a rule": flips(CONF, "configured authored", "hooks", "full"),
    "Lock": flips(CONF, "locked", "source", "hooks"),
    "Lock's record": [(CONF, "relog", LOCKED, None)],
    "DAG flag on a task": [
        (TASKS, "relog", "has no effect on a task", None),
        (TASKS, "relog", "has no effect on a task", "INFO"),
        (TASKS, "silence", "dag_events_off"),
        (TASKS, "silence", DAG),
    ],
    "Other objects": [
        (TASKS, "answer", kind, wrong)
        for kind in ("text", "nothing", "function", "list_of_tasks", "task_group")
        for wrong in ("the same object", "AttributeError")
    ],
    "Return value": [
        (TASKS, "answer", kind, "another object") for kind in ("dag", "task", "mapped_task", "xcom_arg")
    ],
}


def test_the_documented_statements_are_those_that_are_broken():
    page = (ROOT / "docs/emission-policy.md").read_text()
    assert re.findall(r"^\| \*\*`?(.*?)`?\.\*\*", page, re.MULTILINE) == list(BREAKS)


@pytest.mark.airflow
@pytest.mark.parametrize(
    ("scenario", "known"),
    [
        (TASKS, {("field-mismatch", "policy_tasks.reader_control")}),
        (OFF, {("missing-run", "policy_dag_off.late")}),
        (CONF, {("log-mismatch", "policy_conf.locked")}),
        (DAG_ONLY, set()),
        (TASKS_ONLY, set()),
    ],
)
def test_unbroken_events_show_only_the_known_bugs(example, scenario, known):
    assert {(f.rule, f.job) for f in Broken(example, scenario).verdict().findings} == known
    assert Broken(example, scenario).verdict().ok


@pytest.mark.airflow
@pytest.mark.parametrize(
    "case",
    [
        pytest.param(case, id=f"{statement}: {' '.join(map(str, case))}")
        for statement, cases in BREAKS.items()
        for case in cases
    ],
)
def test_a_broken_statement_fails_its_own_check(example, case):
    scenario, method, *arguments = case
    broken = Broken(example, scenario)
    due = getattr(broken, method)(*arguments)
    # Only findings of the expected file have a location; the default rules may object as well.
    assert {(f.rule, f.job, f.path) for f in broken.errors() if f.location} == {due}


@pytest.mark.airflow
@pytest.mark.parametrize(
    "case",
    [
        (CONF, "relog", LOCKED, "INFO", "locked"),
        (OFF, "voice", "late"),
        (TASKS, "answer", "lookalike", "TypeError"),
    ],
    ids=lambda case: case[0],
)
def test_a_known_bug_fails_once_the_provider_does_as_documented(example, case):
    scenario, method, *arguments = case
    broken = Broken(example, scenario)
    _, job, _ = getattr(broken, method)(*arguments)
    assert {(f.rule, f.job) for f in broken.errors() if f.location} == {("known-bug-fixed", job)}


@pytest.mark.airflow
def test_a_lock_on_the_global_scope_wins_too(example, run_dag):
    _, (file,) = example(CONF)
    rules = json.loads(file.scenarios[0].setup.config["openlineage.emission_policy"])
    (lock,) = (rule for rule in rules if rule.get("locked"))
    lock["scope"] = {}
    capture = run_dag(CONF, config={"openlineage.emission_policy": rules}, check=False)
    assert any("Rule(scope={}," in record.message for record in capture.ledger.logs)
    assert verify(capture, [file]).ok
