"""``run --changed``, in a real git repository."""

import json
import subprocess

import pytest

from lineproof.model.errors import LineproofError
from lineproof.suite.git import compare
from support.projects import lineproof, write, write_dag, write_expected

TRIGGER = """
try:
    from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
except ImportError:
    from airflow.operators.trigger_dagrun import TriggerDagRunOperator
"""


def git(root, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    subprocess.run(["git", *identity, *arguments], cwd=root, check=True, capture_output=True)


def commit(root):
    git(root, "add", "--all")
    git(root, "commit", "--allow-empty", "-m", "A change")


@pytest.fixture
def repository(tmp_path):
    git(tmp_path, "init", "--initial-branch=main")
    return tmp_path


def test_the_changes_are_those_of_this_branch_and_of_the_work_tree(repository):
    for name in ("committed", "staged", "edited", "moved", "same"):
        write(repository / name, name)
    write(repository / ".gitignore", "ignored")
    commit(repository)
    git(repository, "branch", "work")
    write(repository / "only on main", "")
    commit(repository)
    git(repository, "switch", "work")
    write(repository / "committed", "")
    git(repository, "mv", "moved", "renamed")
    commit(repository)
    for name in ("staged", "edited", "sub/né w", "ignored", "sub/__pycache__/a.pyc"):
        write(repository / name, "")
    git(repository, "add", "staged")

    def names(ref):
        return {path.name for path in compare(repository / "sub", ref).changed}

    assert names("HEAD") == {"staged", "edited", "né w"}
    assert names("main") == {"staged", "edited", "né w", "committed", "moved", "renamed"}


@pytest.mark.parametrize("ref", ["mian", "--output=x", "dags"])
def test_an_unknown_commit_is_named(repository, ref):
    write(repository / "dags/a.py", "")
    commit(repository)
    with pytest.raises(LineproofError, match=f"git knows none called '{ref}'"):
        compare(repository, ref)


def test_it_needs_a_repository(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    with pytest.raises(LineproofError, match="--changed needs a git repository"):
        compare(tmp_path, "HEAD")


@pytest.fixture
def project(repository):
    """Each DAG file notes that it was imported."""
    for name in ("parent", "child", "other"):
        top = f'Path("{repository}/.imported-{name}").touch()' + TRIGGER * (name == "parent")
        write_dag(repository, name, top=top)
        write_expected(repository, name)
    with (repository / "dags/parent.py").open("a") as file:
        file.write('    TriggerDagRunOperator(task_id="start", trigger_dag_id="child")\n')
    write_expected(repository, "parent", "closed: false\nruns: [{task: work}]")
    write(repository / ".gitignore", ".imported-*")
    commit(repository)
    return repository


def run(project, *options):
    status, output = lineproof(project, "run", "--format=json", "--changed", *options)
    verdict = json.loads(output[output.index("\n{") :])
    return status, {one["name"]: one["status"] for one in verdict["scenarios"]}, verdict


@pytest.mark.airflow
def test_only_what_is_affected_is_imported_and_run(project):
    write_dag(project, "child", "print('edited')")
    write(project / "README.md", "")
    status, statuses, _ = run(project)
    assert (status, statuses) == (0, {"child": "passed", "parent": "passed", "other": "not-run"})
    assert [path.name for path in project.glob(".imported-*")] == [".imported-parent"]


@pytest.mark.airflow
def test_a_dag_that_takes_the_id_of_another_is_found(project):
    git(project, "switch", "--create", "work")
    write(project / "dags/child.py", (project / "dags/child.py").read_text().replace('"child"', '"other"'))
    commit(project)
    status, _, verdict = run(project, "main", "--dag", "child", "--dag", "dags/*", "--dag", "other")
    assert status == 2
    assert {"unused-expected-file", "unusable-input"} <= set(verdict["counts"])


@pytest.mark.airflow
def test_under_pytest_the_others_are_skipped_and_the_fixture_has_every_dag(project):
    write(project / "test_own.py", "def test_own(run_dag):\n    assert run_dag('other').runs()")
    status, output = lineproof(project, "-ra", "--lineproof-changed", module="pytest")
    assert (status, "1 passed, 3 skipped" in output) == (0, True), output
    assert "not run: no change since HEAD affects it" in output
