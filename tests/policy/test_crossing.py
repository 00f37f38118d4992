"""The generated scenario: it is current, it crosses what it claims to, and each of its checks can fail."""

from copy import deepcopy
from dataclasses import asdict, replace
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lineproof.expected import load
from support import policy_crossing as crossing
from support.policy_breaks import Broken
from support.policy_model import DEFAULTS, TASK_FLAGS, Dag, Rule, Shown, Subject

MODEL = crossing.modelled()
SILENT = [name for name, task in MODEL.tasks.items() if not task.shown()]
EMITTING = [name for name in MODEL.tasks if name not in SILENT]
CALLS = st.dictionaries(st.sampled_from(list(DEFAULTS)), st.sampled_from([True, False, None]))


def test_the_generated_files_are_current():
    for path, text in crossing.files().items():
        assert path.read_text() == text, "run: PYTHONPATH=tests python -m support.policy_crossing"


@pytest.mark.parametrize(("provider", "skipped"), [("2.18.1", True), ("2.19.0", False)])
def test_providers_without_the_policy_are_skipped_with_the_reason(provider, skipped):
    paths = sorted(crossing.ROOT.glob("expected_events/policy/policy_*.yaml"))
    files = [file for path in paths for file in load(path, airflow="3.1.0", provider=provider)]
    assert ["came with provider 2.19" in (file.skip or "") for file in files] == [skipped] * 6


def decides(task, flag):
    """Whether the events would differ if the author, or the lock, that wins this flag had lost."""
    otherwise = deepcopy(task)
    if flag in task.rules and task.rules[flag].locked:
        del otherwise.rules[flag]
    else:
        del otherwise.authored[flag]
    return otherwise.shown() != task.shown()


@pytest.mark.parametrize("scope", crossing.SCOPES)
def test_each_flag_decides_a_task_in_each_situation(scope):
    tasks = [MODEL.tasks[row.task_id] for row in crossing.rows() if row.scope == scope and row.flags]
    met = {
        (flag, (value, task.rules.get(flag)))
        for task in tasks
        for flag, value in task.authored.items()
        if decides(task, flag)
    }
    assert met == {
        (flag, crossing.situation(flag, name)) for flag, name in product(TASK_FLAGS, crossing.SITUATIONS)
    }


def test_the_model_gives_the_documents_examples():
    dag = Dag(tasks={"extract": Subject(), "other": Subject()})
    dag.tasks["locked"] = Subject({"include_source_code": Rule(False, locked=True)})
    dag.extend(None, {"include_source_code": False, "emit": True, "emit_dag_events": False})
    dag.extend("extract", {"include_source_code": True})
    dag.extend("locked", {"include_source_code": True})
    dag.tasks |= {"late": Subject(), "sensitive": Subject()}
    dag.extend("sensitive", {"emit": False})
    plain = Shown(extractor=True, source=True, hooks=True, full=False)
    bare = replace(plain, source=False)
    assert [task.shown() for task in dag.tasks.values()] == [plain, bare, bare, plain, None]
    assert not dag.emits("emit_dag_events")


@given(st.lists(st.tuples(st.sampled_from([None, "task"]), CALLS)), st.booleans())
def test_in_the_model_no_calls_get_past_a_lock(calls, value):
    rules = dict.fromkeys(DEFAULTS, Rule(value, locked=True))
    dag = Dag(rules, tasks={"task": Subject(rules)})
    for task_id, flags in calls:
        dag.extend(task_id, flags)
    assert dag.tasks["task"].shown() == (Shown(True, True, True, True) if value else None)
    assert dag.emits("emit_dag_events") is value


@pytest.fixture
def broken(example):
    return Broken(example, crossing.NAME)


def of_the_file(broken):
    return {(f.rule, f.job, f.path) for f in broken.errors() if f.location}


@pytest.mark.airflow
def test_the_provider_agrees_with_the_model(broken):
    assert broken.verdict().findings == ()
    assert {e.task_id for e in broken.ledger.executions if e.executed} == set(MODEL.tasks)


@pytest.mark.airflow
@pytest.mark.parametrize("shown", asdict(Subject().shown()))
def test_each_task_fails_when_it_shows_otherwise(broken, shown):
    due = {broken.flip(task, shown) for task in EMITTING}
    assert of_the_file(broken) == due


@pytest.mark.airflow
@pytest.mark.parametrize(
    ("method", "tasks", "silenced"),
    [
        ("silence", [None, *EMITTING], "the emission policy"),
        ("voice", SILENT, None),
        ("never_run", SILENT, None),
    ],
)
def test_the_model_decides_who_emits_whatever_the_provider_tells_the_ledger(broken, method, tasks, silenced):
    due = {getattr(broken, method)(task) for task in tasks}
    for execution in broken.ledger.executions:
        broken.change_ledger(execution, silenced=silenced)
    assert of_the_file(broken) == due


@pytest.mark.airflow
def test_each_lock_that_is_hit_must_be_logged(broken):
    broken.relog("locked by conf rule", None)
    hit = [None, *(name for name, task in MODEL.tasks.items() if task.hits_a_lock())]
    assert of_the_file(broken) == {("log-mismatch", broken.job(task), None) for task in hit}
