import os
import signal

import pytest

from support.projects import finish, start, survivors, write, write_dag, write_expected

pytestmark = pytest.mark.airflow

COUNT = 'with open(f"{ti.dag_id}.count", "a") as file: file.write(".")'


def next_round(command):
    lines = []
    while not (line := command.stdout.readline()).startswith("Watching"):
        assert line, "".join(lines)
        lines.append(line)
    return "".join(lines)


def save_within_the_same_second(path, text):
    """An edit that keeps the size and the time is one that Python's bytecode cache would miss."""
    before = path.stat()
    draft = write(path.parent.parent / "draft", text)
    os.utime(draft, ns=(before.st_atime_ns, before.st_mtime_ns))
    draft.replace(path)


def test_only_what_a_saved_file_affects_is_redone_and_nothing_is_stale(tmp_path):
    helper = write(tmp_path / "dags/owners.py", 'OWNER = "red"')
    write_dag(tmp_path, "a", COUNT, decorator="@task(owner=OWNER)", top="from owners import OWNER")
    write_dag(tmp_path, "b", COUNT)
    owned_by = "runs: [{{task: work, start: {{run.facets.airflow.task.owner: {}}}}}]".format
    write_expected(tmp_path, "a", owned_by("red"))
    write_expected(tmp_path, "b")

    def runs():
        return [len((tmp_path / f"{name}.count").read_text()) for name in "ab"]

    command = start(tmp_path, "run", "--watch")
    try:
        assert "PASSED" in next_round(command)
        assert runs() == [1, 1]

        save_within_the_same_second(helper, 'OWNER = "tan"')
        assert 'actual:   "tan"' in next_round(command)
        assert runs() == [2, 1]

        write_expected(tmp_path, "a", owned_by("tan"))
        assert "PASSED" in next_round(command)
        assert runs() == [2, 1]

        write(tmp_path / "dags/b.py", "from airflow import DAG\nDAG(")
        assert "dags/b.py does not import" in next_round(command)

        write_dag(tmp_path, "b", f"{COUNT}\nraise ValueError")
        assert "b: the DAG run ended as failed" in next_round(command)
        assert runs() == [2, 2]

        (tmp_path / "dags/b.py").unlink()
        assert "b: this DAG has an expected file, but there is no such DAG" in next_round(command)
    finally:
        command.send_signal(signal.SIGINT)
        finish(command)
    assert survivors(tmp_path) == []


@pytest.mark.slow
def test_it_sees_the_whole_project(tmp_path):
    write(tmp_path / "pyproject.toml", "[tool.lineproof]")
    write(tmp_path / "include/query.sql", "SELECT 1")
    write(tmp_path / "include/queries.py", "def load():\n    return open('include/query.sql').read()")
    body = f"{COUNT}\nfrom include.queries import load\nPath('result.json').write_text(load())"
    write_dag(tmp_path, "a", body)
    write_dag(tmp_path, "b", COUNT)
    write_expected(tmp_path, "a")
    write_expected(tmp_path, "b", "runs: [{task: work, start: {run.facets.airflow.task.owner: airflow}}]")

    def runs():
        return [len((tmp_path / f"{name}.count").read_text()) for name in "ab"]

    command = start(tmp_path, "run", "--watch")
    try:
        assert "PASSED" in next_round(command)

        write(tmp_path / "include/query.sql", "SELECT 2")
        assert "PASSED" in next_round(command)
        assert (runs(), (tmp_path / "result.json").read_text()) == ([2, 1], "SELECT 2")

        write(tmp_path / "expected_events/_shared.yaml", "env: {STAGE: test}")
        assert "PASSED" in next_round(command)
        assert runs() == [3, 2]

        policy = "def task_policy(task):\n    task.owner = 'platform'"
        write(tmp_path / "config/airflow_local_settings.py", policy)
        assert 'actual:   "platform"' in next_round(command)

        write(tmp_path / "plugins/broken.py", "raise ValueError")
        assert "broken.py does not import" in next_round(command)

        (tmp_path / "plugins/broken.py").unlink()
        assert 'actual:   "platform"' in next_round(command)

        write(tmp_path / "pyproject.toml", "[tool.lineproof]\ntimeout = 'long'")
        assert "timeout must be" in next_round(command)

        waiver = '{rule = "field-mismatch", job = "b.work", reason = "the policy sets it"}'
        write(tmp_path / "pyproject.toml", f"[tool.lineproof]\nwaivers = [{waiver}]")
        assert "PASSED" in next_round(command)
    finally:
        command.send_signal(signal.SIGINT)
        finish(command)
    assert survivors(tmp_path) == []
