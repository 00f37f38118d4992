"""One run of a project whose scenarios misbehave, in a shell that points at the user's own systems."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from lineproof.captures import Capture
from support.projects import HEADER, lineproof, survivors, write, write_dag, write_expected

pytestmark = pytest.mark.airflow

PASSWORD = "correct-horse-battery"


def build(root):
    write_dag(
        root,
        "fine",
        decorator="@task(retries=1, retry_delay=timedelta(days=1))",
        body="assert ti.try_number > 1",
    )
    write_expected(root, "fine", "runs: [{task: work, try: 1, ends: FAIL}, {task: work, try: 2}]")
    write_dag(
        root,
        "paused",
        decorator='@task(pool="warehouse")',
        dag='schedule="@hourly", catchup=True, is_paused_upon_creation=True',
    )
    write_expected(root, "paused")
    write_dag(root, "breaks", 'print("about to break")\nraise KeyError("no such column")')
    write_expected(root, "breaks")
    write_dag(root, "hangs", 'os.system("setsid sleep 1000 &")\ntime.sleep(1000)')
    write_expected(root, "hangs", "timeout: 20\nruns: [{task: work}]")
    write_dag(root, "daemon", 'os.system("setsid sleep 1000 >/dev/null 2>&1 </dev/null &")')
    write_expected(root, "daemon")
    write_dag(root, "unlisted")
    write_expected(root, "gone")
    write_dag(root, "wrong")
    write_expected(
        root,
        "wrong",
        "runs:\n  - task: work\n    start: {job.namespace: other, run.facets.airflow.task.retries: 3}",
    )
    write(
        root / "dags/swallowed.py",
        HEADER
        + """
class Broken(BaseOperator):
    def execute(self, context): pass
    def get_openlineage_facets_on_start(self): raise RuntimeError("extractor bug")
with DAG("swallowed", schedule=None):
    Broken(task_id="work")
""",
    )
    write_expected(root, "swallowed")
    write_dag(root, "leaks", f'raise ConnectionError("cannot log in with {PASSWORD}")')
    write_expected(
        root,
        "leaks",
        f"""
        state: failed
        connections: {{warehouse: "postgres://etl:{PASSWORD}@db.example.com/shop"}}
        runs: [{{task: work, ends: FAIL}}]
        """,
    )
    write_dag(
        root,
        "configured",
        'assert (dag_run.conf, os.environ["AIRFLOW_VAR_LIMIT"], REGION) == ({"batch": 7}, "5", "north")',
        top='REGION = os.environ["REGION"]',
    )
    write_expected(
        root,
        "configured",
        """
        config: {openlineage.namespace: own, operators.default_owner: analytics}
        conf: {batch: 7}
        variables: {limit: 5}
        env: {REGION: north}
        runs: [{task: work, every_event: {job.namespace: own, run.facets.airflow.task.owner: analytics}}]
        """,
    )
    write_dag(root, "unconfigured", 'assert "REGION" not in os.environ')
    write_expected(
        root, "unconfigured", "runs: [{task: work, every_event: {job.namespace: from-the-command-line}}]"
    )
    assets = "from airflow.providers.common.compat.assets import Asset"
    write_dag(root, "producer", decorator='@task(outlets=[Asset("file:///orders")])', top=assets)
    write_dag(root, "consumer", dag='schedule=[Asset("file:///orders")]', top=assets)
    write_expected(root, "producer", "runs: [{task: work}, {dag: consumer}, {dag: consumer, task: work}]")
    write(root / "dags/future.py", 'from airflow.sdk import DAG, NotInventedYet\nDAG("future")')
    write_expected(root, "future", 'requires: {airflow: ">=99"}\nruns: [{task: work}]')


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    root = tmp_path_factory.mktemp("project")
    build(root)
    requests = []

    class Backend(BaseHTTPRequestHandler):
        def handle(self):
            requests.append(self.rfile.readline())

    with ThreadingHTTPServer(("127.0.0.1", 0), Backend) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        transport = json.dumps({"type": "http", "url": url})
        theirs = f'{{"transport": {transport}, "filters": [{{"type": "regex", "regex": ".*"}}]}}'
        home = root / "theirs"
        write(home / "airflow.cfg", f"[openlineage]\ntransport = {transport}\n")
        write(root / "openlineage.yml", theirs)
        shell = {
            "AIRFLOW_HOME": str(home),
            "AIRFLOW_CONFIG": str(home / "airflow.cfg"),
            "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": f"sqlite:///{home}/airflow.db",
            "AIRFLOW__CORE__EXECUTION_API_SERVER_URL": url,
            "AIRFLOW__OPENLINEAGE__TRANSPORT": transport,
            "AIRFLOW__OPENLINEAGE__CONFIG_PATH": str(root / "openlineage.yml"),
            "OPENLINEAGE_CONFIG": str(root / "openlineage.yml"),
            "OPENLINEAGE_URL": url,
            "OPENLINEAGE_DISABLED": "true",
            "OPENLINEAGE__TRANSPORT__TYPE": "http",
            "OPENLINEAGE__TRANSPORT__URL": url,
            "http_proxy": url,
        }
        arguments = ["--events-out", "out/events.jsonl", "--report", "out/report.html", "--format", "json"]
        status, output = lineproof(
            root, "run", *arguments, "--config", "openlineage.namespace=from-the-command-line", env=shell
        )
        server.shutdown()
    assert status == 1, output
    verdict = json.loads(output[output.index("\n{") :])
    return SimpleNamespace(root=root, output=output, verdict=verdict, requests=requests, home=home)


def findings(ran, scenario):
    return [finding for finding in ran.verdict["findings"] if finding.get("scenario") == scenario]


def test_each_scenario_has_its_own_verdict(ran):
    statuses = {scenario["name"]: scenario["status"] for scenario in ran.verdict["scenarios"]}
    assert statuses == {
        **dict.fromkeys(["fine", "paused", "daemon", "configured", "unconfigured", "producer"], "passed"),
        **dict.fromkeys(["breaks", "hangs", "unlisted", "gone", "wrong", "swallowed", "leaks"], "failed"),
        "future": "skipped",
    }, ran.output


def test_the_users_backend_home_and_database_are_untouched(ran):
    assert ran.requests == []
    assert [path.name for path in ran.home.iterdir()] == ["airflow.cfg"]


def test_no_process_is_left_not_even_a_tasks_daemon(ran):
    assert survivors(ran.root) == []


def test_an_unexpected_failure_shows_the_tasks_log(ran):
    (finding,) = (f for f in findings(ran, "breaks") if f["rule"] == "dag-state")
    assert "about to break" in finding["detail"]
    assert "KeyError: 'no such column'" in finding["detail"]


def test_a_hung_task_is_named(ran):
    assert [finding["message"] for finding in findings(ran, "hangs")] == [
        "the scenario was cut short: timed out after 20 s, waiting for hangs.work, try 1 (running)"
    ]


def test_an_exception_that_the_provider_swallowed_is_a_finding(ran):
    assert {finding["rule"] for finding in findings(ran, "swallowed")} == {"provider-warning"}
    assert "extractor bug" in json.dumps(findings(ran, "swallowed"))


def test_every_difference_is_shown(ran):
    assert {(f["path"], f["expected"], f["actual"]) for f in findings(ran, "wrong")} == {
        ("job.namespace", '"other"', '"from-the-command-line"'),
        ("run.facets.airflow.task.retries", "3", "0"),
    }


def test_a_dag_with_no_file_is_told_how_to_get_one(ran):
    (finding,) = findings(ran, "unlisted")
    assert finding["hint"] == "Write one with: lineproof record dags/unlisted.py --expected expected_events"


def test_a_file_with_no_dag_fails(ran):
    assert [finding["rule"] for finding in findings(ran, "gone")] == ["unused-expected-file"]


def test_a_connections_password_in_an_event_is_found_and_masked(ran):
    assert "secret-leak" in {finding["rule"] for finding in findings(ran, "leaks")}
    assert PASSWORD not in ran.output + (ran.root / "out/report.html").read_text()


def test_the_saved_capture_gives_the_same_verdict(ran):
    _, output = lineproof(
        ran.root, "verify", "out/events.jsonl", "--expected", "expected_events", "--format", "json"
    )

    def essence(verdict):
        return sorted((f["scenario"], f["rule"], f.get("path") or "") for f in verdict["findings"])

    assert essence(json.loads(output)) == essence(ran.verdict)
    assert len(Capture.open(ran.root / "out/events.jsonl").ledger.scenarios) == 12


def test_the_failed_captures_are_kept_with_the_command_that_verifies_them(ran):
    (folder,) = (ran.root / ".lineproof").glob("run-*")
    names = {path.stem for path in folder.glob("*.jsonl")}
    assert names == {"breaks", "hangs", "unlisted", "wrong", "swallowed", "leaks"}
    command = f"lineproof verify .lineproof/{folder.name}/*.jsonl --expected expected_events --partial"
    assert any(note.endswith(command) for note in ran.verdict["notes"])
