"""The collector, driven by openlineage-python's own transports and by plain requests."""

import codecs
import gzip
import json
import os
import resource
import signal
import socket
import subprocess
import sys
import threading
import tracemalloc
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest
import requests
from hypothesis import given
from hypothesis import strategies as st
from openlineage.client.event_v2 import Job, Run, RunEvent, RunState
from openlineage.client.serde import Serde
from openlineage.client.transport.http import HttpConfig, HttpTransport

from lineproof.captures import Capture, reading
from lineproof.collector.body import MAX_BODY_BYTES, MAX_DEPTH, Refusal, decompress, read_events
from lineproof.collector.event_file import EventFile
from lineproof.collector.server import BATCH, SINGLE, Collector
from lineproof.model.errors import LineproofError

LIMIT = 10_000


@pytest.fixture(autouse=True)
def no_key(monkeypatch):
    monkeypatch.delenv("LINEPROOF_API_KEY", raising=False)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "events.jsonl"


@contextmanager
def collecting(file):
    with closing(EventFile(file)) as event_file:
        collector = Collector(
            lambda events: event_file.append([e.line for e in events]), max_body_bytes=LIMIT
        )
        with collector:
            yield collector


@pytest.fixture
def url(file):
    with collecting(file) as collector:
        yield collector.url


@contextmanager
def serving(file, *options, **popen):
    command = [sys.executable, "-m", "lineproof", "serve", "--port", "0", "--events-out", file, *options]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes, **popen) as process:
        try:
            yield process, process.stdout.readline().split()[2]
        finally:
            process.kill()


def event(state=RunState.START):
    return RunEvent(
        eventType=state,
        eventTime="2026-01-01T00:00:00Z",
        run=Run(runId=str(uuid.uuid4())),
        job=Job(namespace="shop", name="bestellungen.größe"),
        producer="https://example.com/producer",
    )


def nested(depth):
    return b'{"a":' * (depth - 1) + b"{}" + b"}" * (depth - 1)


@pytest.mark.parametrize("options", [{}, {"compression": "gzip"}])
def test_the_http_transport_delivers_events_unaltered(url, file, options):
    sent = [event(), event(RunState.COMPLETE)]
    transport = HttpTransport(HttpConfig.from_dict({"url": url, **options}))
    for count, one in enumerate(sent, 1):
        transport.emit(one)
        assert file.read_text().splitlines() == [Serde.to_json(e) for e in sent[:count]]


@pytest.mark.parametrize("options", [{}, {"compression": "gzip"}])
def test_the_async_http_transport_delivers_every_event(url, file, options):
    module = pytest.importorskip("openlineage.client.transport.async_http")
    sent = [event() for _ in range(20)]
    transport = module.AsyncHttpTransport(module.AsyncHttpConfig.from_dict({"url": url, **options}))
    for one in sent:
        transport.emit(one)
    assert transport.close(timeout=60)
    assert sorted(file.read_text().splitlines()) == sorted(map(Serde.to_json, sent))


def test_a_batch_keeps_each_events_own_spelling(url, file):
    body = b'[ {"n": 1.10, "big": 123456789012345678901234567890} ,\r\n {"s":\n"a\\nb ],{"} ]'
    answer = requests.post(url + BATCH, data=gzip.compress(body), headers={"Content-Encoding": "GZIP"})
    assert answer.json() == {"status": "success", "summary": {"received": 2, "successful": 2, "failed": 0}}
    assert file.read_bytes() == b'{"n": 1.10, "big": 123456789012345678901234567890}\n{"s":"a\\nb ],{"}\n'


def test_a_saved_file_posted_as_it_is_becomes_one_line(url, file):
    requests.post(url + SINGLE + "/", data=codecs.BOM_UTF8 + b'{\r\n"a": 1\r\n}\r\n\r\n').raise_for_status()
    assert file.read_bytes() == b'{"a": 1}\n'


values = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)


@given(st.lists(st.dictionaries(st.text(), values, max_size=3), max_size=4), st.sampled_from([None, 2]))
def test_any_batch_splits_into_its_events(events, indent):
    lines = [
        e.line
        for e in read_events(json.dumps(events, indent=indent, ensure_ascii=False).encode(), batch=True)
    ]
    assert [json.loads(line) for line in lines] == events
    assert all(len(line.splitlines()) == 1 for line in lines)


GZIP = {"Content-Encoding": "gzip"}
TOO_LARGE = "the body is over the limit of 10000 bytes"
REFUSED = {
    "empty": (SINGLE, b"", {}, 400, "the body is not JSON: "),
    "cut off": (SINGLE, b'{"a": ', {}, 400, "the body is not JSON: "),
    "latin-1": (SINGLE, '{"a": "é"}'.encode("latin-1"), {}, 400, "the body is not JSON: "),
    "array": (SINGLE, b"[{}]", {}, 400, "the body must be one event, a JSON object; send an array to "),
    "no array": (BATCH, b"{}", {}, 400, "a batch must be a JSON array of events"),
    "bad item": (BATCH, b"[{}, 3]", {}, 400, "item 1 of the batch is not a JSON object"),
    "deep": (SINGLE, nested(MAX_DEPTH + 1), {}, 400, "an event is nested more than 100 levels deep"),
    "deeper": (BATCH, b"[" + nested(1010) + b"]", {}, 400, "an event is nested more than 100 levels deep"),
    "large": (SINGLE, b" " * LIMIT + b"{}", {}, 413, TOO_LARGE),
    "large in chunks": (SINGLE, iter([b" " * LIMIT] * 3), {}, 413, TOO_LARGE),
    "large after gzip": (SINGLE, gzip.compress(b" " * 10**6), GZIP, 413, TOO_LARGE),
    "not gzip": (SINGLE, b"{}", GZIP, 400, "the body is not whole, valid gzip"),
    "gzip cut off": (
        SINGLE,
        gzip.compress(b"{}", mtime=0)[:-4],
        GZIP,
        400,
        "the body is not whole, valid gzip",
    ),
    "brotli": (
        SINGLE,
        b"{}",
        {"Content-Encoding": "br"},
        415,
        "the only Content-Encoding understood is gzip",
    ),
    "web page": (
        SINGLE,
        b"{}",
        {"Origin": "https://example.com"},
        403,
        "events are not taken from web pages",
    ),
    "path": ("/lineage", b"{}", {}, 404, "the endpoints are /api/v1/lineage and /api/v1/lineage/batch"),
}


@pytest.mark.parametrize(("endpoint", "body", "headers", "status", "reason"), REFUSED.values(), ids=REFUSED)
def test_a_bad_request_is_refused_and_harms_nothing(url, file, endpoint, body, headers, status, reason):
    answer = requests.post(url + endpoint, data=body, headers=headers)
    assert (answer.status_code, answer.json()["error"][: len(reason)]) == (status, reason)
    requests.post(url + SINGLE, data=b"{}").raise_for_status()
    assert file.read_bytes() == b"{}\n"


def test_only_post_is_taken(url):
    assert requests.get(url + SINGLE).json() == {"error": "events are sent with POST"}


def test_inflating_stops_at_the_limit():
    body = gzip.compress(bytes(10**6)) * 1000
    tracemalloc.start()
    with pytest.raises(Refusal, match=TOO_LARGE):
        decompress(body, "gzip", LIMIT)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**6


def test_whatever_is_accepted_can_be_read_as_a_capture(url, file):
    assert MAX_BODY_BYTES <= reading.MAX_EVENT_BYTES
    requests.post(url + SINGLE, data=nested(MAX_DEPTH)).raise_for_status()
    assert len(list(Capture.open(file).events())) == 1


def test_a_sender_that_stalls_holds_up_nobody_and_is_told(file, monkeypatch):
    monkeypatch.setattr("lineproof.collector.server.BODY_TIMEOUT", 0.1)
    with collecting(file) as collector, socket.create_connection((collector.host, collector.port)) as slow:
        slow.sendall(b"POST /api/v1/lineage HTTP/1.1\r\nHost: x\r\nContent-Length: 9\r\n\r\n{}")
        assert slow.recv(100).startswith(b"HTTP/1.1 408")
    assert file.read_bytes() == b""


def test_a_key_is_demanded_once_it_is_set(file, monkeypatch):
    monkeypatch.setenv("LINEPROOF_API_KEY", "open-sesame\n")

    def emit(key):
        auth = {"auth": {"type": "api_key", "apiKey": key}} if key else {}
        HttpTransport(HttpConfig.from_dict({"url": collector.url, **auth})).emit(event())

    with collecting(file) as collector:
        for wrong in (None, "open", "öpen"):
            with pytest.raises(requests.HTTPError, match="401"):
                emit(wrong)
        emit("open-sesame")
    assert len(file.read_text().splitlines()) == 1


def test_another_address_needs_a_key(cli, file, monkeypatch):
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it tried to listen"))
    assert cli("serve", "--host", "0.0.0.0", "--events-out", file) == (
        2,
        "",
        "lineproof: error: 0.0.0.0 is not a loopback address, so the collector needs an API key; "
        "set LINEPROOF_API_KEY\n",
    )


def test_a_port_in_use_and_one_that_is_none_are_named(cli, url, tmp_path):
    status, _, error = cli("serve", "--port", url.rpartition(":")[2], "--events-out", tmp_path / "other")
    assert (status, error) == (
        2,
        f"lineproof: error: the collector cannot listen on {url}: Address already in use\n",
    )
    status, _, error = cli("serve", "--port", 70000, "--events-out", tmp_path / "other")
    assert (status, error) == (2, "lineproof: error: 70000 is not a port; ports go from 0 to 65535\n")


def test_two_collectors_cannot_share_a_file(url, file):
    with pytest.raises(LineproofError, match="another collector is writing here"):
        EventFile(file)


@pytest.mark.parametrize(
    ("before", "after", "aside"),
    [
        (b'{"a":1}\n', b'{"a":1}\n{}\n', None),
        (b'{"a":1}', b'{"a":1}\n{}\n', None),
        (codecs.BOM_UTF8 + b'\r\n{"a":1}\r\n', codecs.BOM_UTF8 + b'\r\n{"a":1}\r\n{}\n', None),
        (b'{"a":1}\n{"b', b'{"a":1}\n{}\n', b'{"b\n'),
        (b'{"b', b"{}\n", b'{"b\n'),
    ],
)
def test_an_existing_file_is_continued(file, before, after, aside):
    file.write_bytes(before)
    with closing(EventFile(file, fsync=True)) as event_file:
        event_file.append([b"{}"])
    assert (file.read_bytes(), event_file.set_aside and event_file.set_aside.read_bytes()) == (after, aside)


@pytest.mark.parametrize(
    "content", [b"[{}]", b'{\n "a": 1\n}', gzip.compress(b"{}\n", mtime=0), "{}\n".encode("utf-16")]
)
def test_a_file_of_another_kind_is_left_alone(file, content):
    file.write_bytes(content)
    with pytest.raises(LineproofError, match="this is not JSON Lines, so events cannot be added to it"):
        EventFile(file)
    assert file.read_bytes() == content


def test_what_cannot_be_written_is_not_acknowledged_and_leaves_no_trace(file):
    env = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1"}
    small_disk = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20)), "env": env}
    with serving(file, **small_disk) as (process, url):
        assert requests.post(url + SINGLE, json={"n": 1}).status_code == 200
        assert requests.post(url + BATCH, json=[{"n": 2}, {"n": 3}]).status_code == 507
        process.send_signal(signal.SIGTERM)
        assert process.communicate() == (
            "Collected 1 event\n",
            f"lineproof: refused a request with 507: the events could not be written to {file}: "
            "File too large\n",
        )
        assert process.returncode == 0
    assert file.read_text() == '{"n": 1}\n'


def test_kill_9_loses_nothing_that_was_acknowledged(file):
    acknowledged, enough = [], threading.Event()

    def send(_):
        with requests.Session() as session, pytest.raises(requests.ConnectionError):
            while True:
                name = uuid.uuid4().hex
                session.post(url + SINGLE, json={"id": name, "padding": "x" * 6000}).raise_for_status()
                acknowledged.append(name)
                if len(acknowledged) >= 150:
                    enough.set()

    with ThreadPoolExecutor(4) as senders, serving(file) as (process, url):
        sending = senders.map(send, range(4))
        assert enough.wait(120)
        process.kill()
        list(sending)
    EventFile(file).close()
    assert set(acknowledged) <= {json.loads(line)["id"] for line in file.read_text().splitlines()}


@pytest.mark.parametrize("replaced", [False, True])
def test_no_event_is_acknowledged_once_the_file_is_gone(file, replaced):
    with serving(file) as (process, url):
        assert requests.post(url + SINGLE, json={}).status_code == 200
        file.unlink()
        if replaced:
            file.touch()
        answer = requests.post(url + SINGLE, json={})
        process.terminate()
        _, errors = process.communicate()
    assert answer.status_code == 507
    assert answer.json()["error"] == f"the events could not be written to {file}: the file was deleted"
    assert process.returncode == 2
    assert f"{file} was deleted while collecting, so its events are lost" in errors


def test_only_a_refused_post_counts_as_a_lost_event(monkeypatch):
    monkeypatch.setenv("LINEPROOF_API_KEY", "for another collector")
    lost, listening = [], socket.create_server(("127.0.0.1", 0))
    with Collector(print, sock=listening, api_key="", on_lost_event=lambda *one: lost.append(one)) as server:
        assert server.port == listening.getsockname()[1]
        assert requests.get(server.url + "/health").status_code == 404
        assert requests.post(server.url + SINGLE, data=b'{"rows": Infinity}').status_code == 400
    assert [(reason[:25], body) for reason, body in lost] == [
        ("400: the body is not JSON", b'{"rows": Infinity}')
    ]
