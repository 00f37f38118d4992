"""The pool in which the provider builds DAG events, as the local engine holds it."""

import multiprocessing
import threading

import pytest

from lineproof.engine.provider import _HeldPool


class Witness:
    """Notes the thread that pickles it."""

    def __getstate__(self):
        return {"thread": threading.current_thread().name}


@pytest.fixture
def pool(tmp_path, monkeypatch):
    monkeypatch.setenv("AIRFLOW_HOME", str(tmp_path))
    with _HeldPool(1, multiprocessing.get_context("fork")) as held:
        yield held


def test_work_is_pickled_before_the_scheduler_can_change_it(pool):
    assert pool.submit(getattr, Witness(), "thread").result() == threading.current_thread().name


def test_work_that_cannot_be_pickled_fails_in_its_future(pool):
    assert "cannot pickle" in str(pool.submit(str, threading.Lock()).exception())
