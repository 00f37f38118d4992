"""Temporary folders, and what a full disk is called."""

import shutil
import subprocess
import sys
import tempfile
from types import SimpleNamespace

import pytest

from lineproof.model.errors import LineproofError
from lineproof.scratch import Scratch, require_space
from support.projects import survivors, wait_until, write_dag

KILLED = "import os, lineproof.scratch as s; print(s.Scratch().path, flush=True); os.kill(os.getpid(), 9)"


@pytest.fixture(autouse=True)
def temporary(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))


def test_only_the_folder_of_a_dead_process_is_removed(tmp_path):
    (users := tmp_path / "lineproof-notes").mkdir()
    with Scratch() as alive:
        assert subprocess.run([sys.executable, "-c", KILLED], capture_output=True).stdout
        assert len(list(tmp_path.iterdir())) == 3
        with Scratch() as new:
            assert set(tmp_path.iterdir()) == {users, alive, new}
    assert list(tmp_path.iterdir()) == [users]


def test_a_folder_that_airflow_would_misread_is_avoided(tmp_path, monkeypatch):
    (odd := tmp_path / "a%20b?c").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(odd))
    with Scratch() as folder:
        assert odd not in folder.parents


def test_a_full_disk_is_named(tmp_path, monkeypatch):
    require_space(tmp_path)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
    with pytest.raises(LineproofError, match=f"the disk that holds {tmp_path} is full"):
        require_space(tmp_path)


@pytest.mark.airflow
def test_what_a_killed_pytest_left_is_removed(tmp_path, tmp_path_factory):
    project = tmp_path_factory.mktemp("project")
    (project / "test_it.py").write_text("import os\ndef test_it(run_dag): os.kill(os.getpid(), 9)")
    write_dag(project, "one")
    command = [sys.executable, "-m", "pytest", "--lineproof-dags=dags", "-k", "test_it"]
    assert subprocess.run(command, cwd=project, capture_output=True).returncode == -9
    assert list(tmp_path.glob("lineproof-*"))
    wait_until(lambda: not survivors(project))
    Scratch().close()
    assert not list(tmp_path.glob("lineproof-*"))
