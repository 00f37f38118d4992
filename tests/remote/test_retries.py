"""What the client repeats, against a server on loopback that fails as it is told to."""

import json
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from lineproof.engine.remote import api
from lineproof.engine.remote.api import Api, ApiError

TOKEN, MARK = "/auth/token", "/api/v2/mark"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.asked.append(self.path)
        status, headers = (self.server.script.get(self.path) or [(200, {})]).pop(0)
        if status:  # otherwise the connection is closed with no answer
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(json.dumps({"version": "3.4.1", "access_token": "t"}).encode())

    do_POST = do_PATCH = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.script, server.pauses = [], {}, []
        monkeypatch.setattr(api.time, "sleep", server.pauses.append)
        server.client = lambda: closing(Api(f"http://127.0.0.1:{server.server_port}", ("admin", "dummy")))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("status", [429, 503, None])
def test_the_token_request_is_repeated(server, status):
    server.script[TOKEN] = [(status, {})]
    with server.client():
        assert server.asked.count(TOKEN) == 2


@pytest.mark.parametrize(("header", "pause"), [("7", 7), ("86400", 120), ("soon", None)])
def test_retry_after_is_obeyed_up_to_a_limit(server, header, pause):
    server.script = {"/api/v2/dags": [(429, {"Retry-After": header})], MARK: [(429, {"Retry-After": header})]}
    with server.client() as client:
        client.get("/dags")
        client.change("PATCH", "/mark", {}, lambda: False)
    assert server.pauses == ([pause, pause] if pause else [0.5])


@pytest.mark.parametrize("status", [502, None])
@pytest.mark.parametrize(("done", "requests"), [(True, 1), (False, 2)])
def test_a_change_whose_answer_is_lost_is_repeated_only_if_it_had_no_effect(server, status, done, requests):
    server.script[MARK] = [(status, {})]
    with server.client() as client:
        client.change("PATCH", "/mark", {}, lambda: done)
    assert server.asked.count(MARK) == requests


def test_a_conflict_with_ones_own_earlier_attempt_is_success(server):
    server.script[MARK] = [(504, {}), (409, {})]
    with server.client() as client:
        client.change("PATCH", "/mark", {}, iter([False, True]).__next__)
    assert server.asked.count(MARK) == 2


@pytest.mark.parametrize(("answers", "status"), [([409], 409), ([503] * 6, 503)])
def test_a_change_that_is_refused_or_never_gets_through_fails(server, answers, status):
    server.script[MARK] = [(answer, {}) for answer in answers]
    with server.client() as client, pytest.raises(ApiError, match=f"answered {status} to PATCH"):
        client.change("PATCH", "/mark", {}, lambda: False)
    assert server.asked.count(MARK) == len(answers)
