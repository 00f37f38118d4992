"""The remote engine on Celery with two workers, and on Airflow 2."""

import json
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import datetime, timezone
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import requests

from lineproof.captures import Capture
from lineproof.engine.remote import RemoteEngine
from lineproof.engine.remote.api import PASSWORD, TOKEN, USERNAME, Api
from lineproof.engine.rest import path
from lineproof.model.errors import LineproofError
from lineproof.model.scenario import DagRunSetup, Scenario, Setup, Step, Stub
from lineproof.verify import verify
from support.projects import finish, start, write_expected

pytestmark = [pytest.mark.airflow, pytest.mark.slow]

POLICY = [{"scope": {"dag_id": "shapes", "task_id": "silent_by_config"}, "controls": {"emit": False}}]
MARCH = datetime(2024, 3, 2, tzinfo=timezone.utc)
NO_API = "which cannot be done through the API"
STEPS = (Step("clear", "first"), Step("mark", "second", state="failed"))


@pytest.fixture(scope="module", params=["celery", "airflow2"])
def deployment(request, deploy):
    config = {
        "openlineage.emission_policy": json.dumps(POLICY),
        # Every collection then has several pages.
        "api.maximum_page_limit": "4",
        "api.fallback_page_limit": "4",
    }
    if request.param == "celery":
        config["scheduler.task_instance_heartbeat_timeout"] = "60"
    with deploy(request.param, Path(__file__).parent / "dags", config) as deployment:
        yield deployment


@pytest.fixture(scope="module")
def api(deployment):
    with closing(Api(deployment.url)) as api:
        yield api


def engine_for(deployment, url=None, **options):
    return RemoteEngine(url or deployment.url, **{"collector_port": deployment.collector_port, **options})


def scenario(dag_id, **setup):
    return Scenario(dag_id, dag_id, Setup(**setup))


def run_one(deployment, dag_id, url=None, **options):
    with engine_for(deployment, url, **options) as engine:
        (outcome,) = engine.run([scenario(dag_id)])
        return capture_of(outcome)


def capture_of(outcome):
    return Capture.of([json.loads(line) for line in outcome.events.read_text().splitlines()], outcome.ledger)


def findings(capture):
    return [(finding.rule, finding.run) for finding in verify(capture).findings]


def tries(capture, *fields):
    return Counter(
        (one.task_id, one.try_number, one.state, *(getattr(one, field) for field in fields))
        for one in capture.ledger.executions
    )


def wait_for(found):
    deadline = time.monotonic() + 300
    while not (value := found()):
        assert time.monotonic() < deadline
        time.sleep(0.5)
    return value


@pytest.fixture(scope="module")
def captures(deployment, api):
    """Several scenarios at once, beside runs that someone else started: one of them of the same DAG."""
    scenarios = [
        *map(scenario, ["shapes", "fails", "parent", "quiet_dag", "times_out"]),
        scenario("stepped", steps=STEPS),
    ]
    with engine_for(deployment) as engine:
        for dag_id in ("bystander", "fails"):
            api.call("PATCH", f"/dags/{dag_id}", json={"is_paused": False})
            body = {"dag_run_id": "theirs", "logical_date": "2025-01-01T00:00:00+00:00"}
            api.call("POST", f"/dags/{dag_id}/dagRuns", json=body)
        return {outcome.scenario.name: capture_of(outcome) for outcome in engine.run(scenarios)}


def test_the_ledger_has_tries_deferrals_reschedules_and_silences(captures):
    policy = "the emission policy"
    assert tries(captures["shapes"], "map_index", "deferrals", "reschedules", "silenced") == Counter(
        [
            ("second_try", 1, "success", 0, 0, 0, None),
            ("second_try", 1, "failed", 1, 0, 0, None),
            ("second_try", 2, "success", 1, 0, 0, None),
            ("empty", 1, "success", None, 0, 0, None),
            ("defers", 1, "success", None, 1, 0, None),
            ("second_poke", 1, "success", None, 0, 1, None),
            ("silent", 1, "success", None, 0, 0, policy),
            ("silent_by_config", 1, "success", None, 0, 0, policy),
        ]
    )
    assert [one.task_id for one in captures["shapes"].ledger.executions if not one.executed] == ["empty"]
    assert findings(captures["shapes"]) == []


def test_a_dag_may_silence_its_own_events(captures):
    assert [run.job for run in captures["quiet_dag"].runs()] == ["quiet_dag.plain"]
    assert findings(captures["quiet_dag"]) == []


def test_only_the_run_that_was_triggered_is_captured(captures, api):
    assert {api.get(f"/dags/{dag}/dagRuns/theirs")["state"] for dag in ("fails", "bystander")} == {
        "failed",
        "success",
    }
    ours = captures["fails"].ledger.scenarios[0].dag_run_id
    assert [(run.job, run.dag_run_id) for run in captures["fails"].runs()] == [
        ("fails", ours),
        ("fails.broken", ours),
    ]


def test_a_failed_dag_fails_with_its_tasks_log(captures):
    (finding,) = verify(captures["fails"]).findings
    assert finding.rule == "dag-state"
    assert "RuntimeError: the warehouse is closed" in finding.detail


def test_a_triggered_dag_is_part_of_the_scenario(captures):
    assert {run.job for run in captures["parent"].runs()} == {
        "parent",
        "parent.trigger",
        "child",
        "child.plain",
    }
    assert findings(captures["parent"]) == []


def test_a_dag_run_that_timed_out_keeps_the_try_that_failed(captures):
    assert [run.reason for run in captures["times_out"].ledger.dag_runs] == ["timed_out"]
    assert tries(captures["times_out"], "executed")["broken", 1, "failed", True] == 1
    assert findings(captures["times_out"]) == [("dag-state", None)]


def test_a_retry_delay_does_not_count_against_the_timeout(deployment):
    assert findings(run_one(deployment, "slow_retry", timeout=69)) == []


def test_steps_are_taken(captures):
    assert [run.clear_number for run in captures["stepped"].ledger.dag_runs] == [0, 1]
    assert tries(captures["stepped"], "clear_number", "marked") == Counter(
        [
            ("first", 1, "success", 0, False),
            ("second", 1, "success", 0, False),
            ("first", 2, "success", 1, False),
            ("second", 2, "success", 1, False),
            ("second", 2, "failed", 1, True),
        ]
    )
    assert findings(captures["stepped"]) == []


def test_pausing_is_as_it_was_and_nothing_is_deleted(captures, api):
    assert {
        dag["dag_id"] for dag in api.pages("/dags", "dags", order_by="dag_id") if not dag["is_paused"]
    } == {
        "bystander",
        "fails",
    }
    for capture in captures.values():
        for run in capture.ledger.dag_runs:
            assert api.get(f"/dags/{run.dag_id}/dagRuns/{run.dag_run_id}")["state"] in ("success", "failed")


def test_a_paused_dag_never_runs_its_history(deployment, api):
    with engine_for(deployment) as engine:
        if api.release < (3, 4):
            assert engine.unsupported(scenario("history")) == (
                "history is paused and has catchup on, so unpausing it would run its whole history"
            )
            return
    assert findings(run_one(deployment, "history")) == []
    assert api.get("/dags/history/dagRuns")["total_entries"] == 1
    assert api.get("/dags/history")["is_paused"]


def test_a_scenario_is_skipped_for_what_cannot_be_set(deployment, api):
    api.call("POST", "/variables", json={"key": "region", "value": "north"})
    api.call("POST", "/connections", json={"connection_id": "shop", "conn_type": "sqlite"})
    with engine_for(deployment) as engine:

        def reason(**setup):
            return engine.unsupported(scenario("child", **setup))

        there = {
            "openlineage.emission_policy": json.dumps(POLICY, indent=2),
            "openlineage.debug_mode": "false",
        }
        assert reason(config=there, variables={"region": "north"}, connections={"shop": "sqlite://"}) is None
        assert [
            reason(config={"openlineage.debug_mode": "true"}),
            reason(env={"REGION": "north"}),
            reason(variables={"region": "south"}),
            reason(loop_facts=True),
            reason(stubs=(Stub(task="plain"),)),
            reason(stubs=(Stub(task="pla*", shared=True),)),
            reason(steps=(Step("kill", "plain"),)),
            reason(audit=("shop",)),
            reason(dag_run=DagRunSetup("scheduled")),
        ] == [
            "needs another value of openlineage.debug_mode, which cannot be set through the API",
            "needs the environment variable REGION, which cannot be set through the API",
            "needs another value of the variable region, which lineproof does not change",
            "needs the loop-facts add-on, which this Airflow's configuration does not show",
            f"has stubs, and so replaces what a task executes, {NO_API}",
            f"has a shared stub for child.plain, and so replaces what it executes, {NO_API}",
            f"kills a task's process, {NO_API}",
            f"audits a database, and so marks each task's connections, {NO_API}",
            "needs a scheduled DAG run, which only this Airflow's scheduler can create",
        ]


def test_what_the_api_hides_is_assumed_and_said(deployment, api):
    hidden = {"api_key": "dummy-key", "login": json.dumps({"user": "etl", "password": "dummy-password"})}
    for key, value in hidden.items():
        api.call("POST", "/variables", json={"key": key, "value": value})
    with engine_for(deployment) as engine:
        assert engine.unsupported(scenario("child", variables=hidden, connections={"env": "x://"})) is None
        assert engine.notes[0] == "The API does not list the connection env; it is assumed to exist."
        if not api.old:  # which redacts nothing here
            assert "The API does not show the variable api_key; it is assumed to match." in engine.notes
        other = {"login": hidden["login"].replace("etl", "admin")}
        assert engine.unsupported(scenario("child", variables=other)).startswith("needs another value")


def test_a_dag_runs_before_with_the_same_date_which_cannot_be_used_twice(deployment, api):
    dated = scenario("child", before=("stepped",), dag_run=DagRunSetup(logical_date=MARCH))
    with engine_for(deployment) as engine:
        assert engine.unsupported(dated) is None
        (outcome,) = engine.run([dated])
        capture = capture_of(outcome)
        assert engine.unsupported(dated) == (
            f"needs the logical date {MARCH.isoformat()}, for which stepped has a run already"
        )
    assert ([run.job for run in capture.runs()], findings(capture)) == (["child", "child.plain"], [])
    assert capture.ledger.scenarios[0].tasks == ("child.plain",)


def test_a_dag_that_is_not_deployed_is_named(deployment):
    with engine_for(deployment, dag_ids=["shape"]) as engine, pytest.raises(LineproofError) as raised:
        engine.discover()
    assert str(raised.value) == f"the Airflow at {deployment.url} has no DAG shape. Did you mean shapes?"


@pytest.mark.parametrize("variable", [PASSWORD, TOKEN])
def test_wrong_credentials_are_named_and_not_repeated(deployment, monkeypatch, variable):
    monkeypatch.setenv(variable, "not-the-right-one")
    with pytest.raises(LineproofError, match=f"{USERNAME}|The credentials are wrong") as raised:
        engine_for(deployment)
    assert "not-the-right-one" not in str(raised.value)


def test_a_token_that_is_no_longer_good_is_replaced(api):
    if api.old:
        pytest.skip("Airflow 2 has no tokens")
    api._bearer = "expired"
    assert api.get("/dags/child")["dag_id"] == "child"


@contextmanager
def gateway(url):
    """In front of Airflow: it hides the configuration, and loses the first answer to each request."""
    asked = set()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            answer = requests.request(self.command, url + self.path, data=body, headers=dict(self.headers))
            lost = (self.command, self.path) not in asked
            asked.add((self.command, self.path))
            self.send_response(403 if self.path.endswith("/config") else 502 if lost else answer.status_code)
            self.end_headers()
            self.wfile.write(b"" if lost else answer.content)

        do_POST = do_PATCH = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_lost_answers_and_a_hidden_configuration_change_no_verdict(deployment, api):
    before = api.get("/dags/shapes/dagRuns")["total_entries"]
    with gateway(deployment.url) as url:
        capture = run_one(deployment, "shapes", url)
    assert findings(capture) == []
    assert {one.task_id for one in capture.ledger.executions if one.silenced} == {
        "silent",
        "silent_by_config",
    }
    assert api.get("/dags/shapes/dagRuns")["total_entries"] == before + 1


def test_a_step_whose_answer_is_lost_is_taken_once(deployment):
    with gateway(deployment.url) as url, engine_for(deployment, url) as engine:
        (outcome,) = engine.run([scenario("stepped", steps=STEPS)])
        capture = capture_of(outcome)
    assert tries(capture, "marked")["second", 2, "failed", True] == 1
    assert (len(capture.ledger.executions), findings(capture)) == (5, [])


def test_an_event_that_the_collector_refused_is_a_finding_unless_it_is_someone_elses(deployment, api):
    def send_bad_events():
        wait_for(lambda: api.get("/dags/child/dagRuns")["total_entries"] > before)
        for body in ('{"run": {"runId": "theirs"}, "rows": NaN}', "not JSON"):
            requests.post(f"http://127.0.0.1:{deployment.collector_port}/api/v1/lineage", data=body)

    before = api.get("/dags/child/dagRuns")["total_entries"]
    with ThreadPoolExecutor() as pool:
        pool.submit(send_bad_events)
        assert findings(run_one(deployment, "child")) == [("event-refused", None)]


def test_the_ledger_says_when_a_person_set_the_state_of_a_dag_run(deployment, api):
    def mark():
        runs = wait_for(lambda: api.get("/dags/times_out/dagRuns", state="running")["dag_runs"])
        api.call(
            "PATCH", path("dags", "times_out", "dagRuns", runs[0]["dag_run_id"]), json={"state": "failed"}
        )

    with ThreadPoolExecutor() as pool:
        pool.submit(mark)
        (run,) = run_one(deployment, "times_out", grace=1).ledger.dag_runs
    assert (run.state, run.marked, run.reason) == ("failed", True, None)


def test_events_that_go_elsewhere_fail_the_scenario(deployment):
    with engine_for(deployment):  # It takes the events, so that the provider does not spend time on retries.
        capture = run_one(deployment, "child", collector_port=0, grace=1)
    aborted = capture.ledger.scenarios[0].aborted
    assert aborted.startswith("no event reached the collector at http://127.0.0.1:")
    assert aborted.endswith("; point [openlineage] transport at it")
    assert not verify(capture).ok


def test_a_hung_task_is_named_and_its_dag_run_is_ended(deployment, api):
    capture = run_one(deployment, "hangs", timeout=45)
    (record,) = capture.ledger.scenarios
    assert record.aborted == "timed out after 45 s, waiting for hangs.hangs_once, try 1 (running)"
    assert not verify(capture).ok
    assert api.get(f"/dags/hangs/dagRuns/{record.dag_run_id}")["state"] == "failed"


@pytest.mark.parametrize(("module", "stop"), [("lineproof", signal.SIGINT), ("pytest", signal.SIGTERM)])
def test_an_interrupted_run_is_ended_and_its_dag_paused_again(deployment, api, tmp_path, module, stop):
    def running():
        return [
            r["dag_run_id"] for r in api.pages("/dags/hangs/dagRuns", "dag_runs") if r["state"] == "running"
        ]

    api.call("PATCH", "/dags/hangs", json={"is_paused": True})
    write_expected(tmp_path, "hangs")
    first, prefix = ("run", "--") if module == "lineproof" else ("expected_events", "--lineproof-")
    where = [f"{prefix}airflow-url={deployment.url}", f"{prefix}collector={deployment.collector_port}"]
    process = start(tmp_path, first, *where, module=module)
    (run_id,) = wait_for(running)
    process.send_signal(stop)
    status, output = finish(process)
    assert status == {"lineproof": 130, "pytest": pytest.ExitCode.INTERRUPTED}[module], output
    assert api.get(f"/dags/hangs/dagRuns/{run_id}")["state"] == "failed"
    assert api.get("/dags/hangs")["is_paused"]


def test_the_verdict_after_a_killed_worker_is_what_really_happened(deployment):
    if not deployment.celery:
        pytest.skip("there are no workers to kill")

    def kill():
        file = deployment.home / "loses_worker.pid"
        worker = deployment.service_of(int(wait_for(lambda: file.exists() and file.read_text())))
        deployment.end(worker)
        return worker

    with ThreadPoolExecutor() as pool:
        killed = pool.submit(kill)
        capture = run_one(deployment, "loses_worker")
    assert killed.result() in ("worker-1", "worker-2")
    assert capture.ledger.scenarios[0].aborted is None
    assert tries(capture, "executed") == Counter(
        [("hangs_once", 1, "failed", True), ("hangs_once", 2, "success", True)]
    )
    assert "the scheduler: heartbeat timeout" in capture.ledger.executions[0].log
    told = [[event.type for event in run.events] for run in capture.runs(task="hangs_once")]
    assert (told, findings(capture)) == ([["START", "FAIL"], ["START", "COMPLETE"]], [])
