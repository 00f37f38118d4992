import json
import multiprocessing
import uuid
from concurrent.futures import ThreadPoolExecutor
from inspect import signature

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openlineage.client import OpenLineageClient
from openlineage.client.event_v2 import Job, Run, RunEvent, RunState
from openlineage.client.serde import Serde
from openlineage.client.transport import get_default_factory

TYPE = "lineproof.transport.CaptureTransport"


def transport(path):
    return get_default_factory().create({"type": TYPE, "path": str(path)})


def event(name):
    return RunEvent(
        eventTime="2026-01-01T00:00:00+00:00",
        eventType=RunState.START,
        run=Run(runId=str(uuid.UUID(int=1))),
        job=Job(namespace="test", name=name),
        producer="https://example.com/producer",
    )


def name_of(process, thread, number):
    return f"{process}-{thread}-{number}-" + "x" * (200_000 if number % 10 == 0 else 10)


def emit_many(path, process):
    capture = transport(path)
    with ThreadPoolExecutor(3) as threads:
        for thread in range(3):
            threads.submit(lambda t=thread: [capture.emit(event(name_of(process, t, n))) for n in range(20)])


def test_nothing_is_lost_or_torn_when_many_processes_and_threads_emit(tmp_path):
    path = tmp_path / "deep" / "events.jsonl"
    context = multiprocessing.get_context("fork")
    processes = [context.Process(target=emit_many, args=(path, number)) for number in range(6)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    names = [json.loads(line)["job"]["name"] for line in path.read_text().splitlines()]
    assert sorted(names) == sorted(name_of(p, t, n) for p in range(6) for t in range(3) for n in range(20))


@given(st.text())
def test_a_line_is_exactly_what_the_client_would_send(tmp_path_factory, name):
    path = tmp_path_factory.mktemp("capture") / "events.jsonl"
    transport(path).emit(event(name))
    assert path.read_bytes() == Serde.to_json(event(name)).encode() + b"\n"


@pytest.mark.skipif(
    "config" not in signature(OpenLineageClient).parameters, reason="this client has no config"
)
def test_any_client_can_be_configured_with_it(tmp_path):
    path = tmp_path / "events.jsonl"
    OpenLineageClient(config={"transport": {"type": TYPE, "path": str(path)}}).emit(event("job"))
    assert json.loads(path.read_text())["job"]["name"] == "job"


def test_a_line_that_a_killed_writer_left_does_not_swallow_the_next(tmp_path):
    path = tmp_path / "events.jsonl"
    path.write_text('{"eventType": "STA')
    transport(path).emit(event("job"))
    torn, whole = path.read_text().splitlines()
    assert (torn, json.loads(whole)["job"]["name"]) == ('{"eventType": "STA', "job")


def test_it_needs_a_path():
    with pytest.raises(ValueError, match="needs `path`"):
        get_default_factory().create({"type": TYPE})
