"""The helper that every patch goes through."""

import ast
import os
from pathlib import Path

import pytest

import lineproof
from lineproof.engine import patches, processes


@pytest.fixture
def log(tmp_path, monkeypatch):
    monkeypatch.setenv(patches.LOG_VARIABLE, str(tmp_path / "log"))
    monkeypatch.setattr(patches, "_logged", set())
    return lambda: patches.read(tmp_path / "log")


@pytest.fixture
def kind():
    class Base:
        def inherited(self):
            return 1

    class Kind(Base):
        @staticmethod
        def own():
            return 2

    return Kind


def test_a_target_that_was_renamed_is_an_error(kind, log):
    with pytest.raises(AttributeError, match=r"Kind\.renamed does not exist"):
        patches.replace(kind, "renamed", None)
    assert (hasattr(kind, "renamed"), log()) == (False, [])


def test_a_wrapper_gets_the_original_and_is_logged(kind, log):
    patches.wrap(kind, "inherited")(lambda original, self: original(self) + 10)
    assert kind().inherited() == 11
    assert [(entry.kind, entry.text.rpartition("<locals>.")[2]) for entry in log()] == [
        ("patch", "Kind.inherited")
    ]


def test_a_wrapped_method_of_an_instance_is_still_bound(kind):
    instance = kind()
    patches.wrap(instance, "inherited")(lambda original: original() + 10)
    assert (instance.inherited(), instance.inherited.__self__) == (11, instance)


def test_a_shortcut_that_fails_halfway_is_undone_and_noted(kind, log):
    def halfway():
        patches.replace(kind, "inherited", None)
        patches.replace(kind, "own", None)
        patches.replace(kind, "gone", None)

    patches.shortcut(halfway)
    assert (kind().inherited(), kind().own()) == (1, 2)
    assert log()[-1].text.startswith("Running without a shortcut that does not fit this Airflow: halfway (")


def test_a_fault_in_a_shortcut_is_not_taken_for_a_misfit():
    with pytest.raises(ZeroDivisionError):
        patches.shortcut(lambda: 1 / 0)


def test_a_shortcut_can_be_left_out(monkeypatch):
    def shortcut():
        applied.append(True)

    applied = []
    monkeypatch.setenv(patches.WITHOUT_VARIABLE, "other,shortcut")
    patches.shortcut(shortcut)
    assert applied == []


def test_a_note_made_in_a_fork_is_kept(log):
    os.waitpid(processes.fork(lambda: patches.note("from a task")), 0)
    assert log() == [("note", "from a task")]


def bare_patches(source):
    """The lines that assign to something imported, or that call setattr or mock's patch."""
    tree = ast.parse(source)
    imports = (node for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom))
    imported = {(alias.asname or alias.name).partition(".")[0] for node in imports for alias in node.names}
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            if ast.unparse(node).partition(".")[0].partition("(")[0] in imported:
                yield node.lineno
        elif isinstance(node, ast.Call) and ast.unparse(node.func) in ("setattr", "patch", "patch.object"):
            yield node.lineno


def test_the_engine_has_no_patch_that_goes_round_the_helper():
    assert list(bare_patches("from airflow import DAG\nDAG.add_task = None\nsetattr(x, 'y', 1)")) == [2, 3]
    files = set((Path(lineproof.__file__).parent / "engine").rglob("*.py")) - {Path(patches.__file__)}
    assert [f"{file}:{line}" for file in files for line in bare_patches(file.read_text())] == []
