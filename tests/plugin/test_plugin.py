from xml.etree import ElementTree

import pytest

from lineproof.captures import Capture
from support.projects import write, write_dag, write_expected


def test_a_project_that_does_not_use_lineproof_is_left_alone(pytester):
    write(pytester.path / "dags/test_in_dags.py", "def test_one(): assert True")
    pytester.makepyfile("""
        import sys

        def test_only_the_options_are_loaded():
            loaded = {n for n in sys.modules if n.startswith(("lineproof", "airflow", "openlineage"))}
            packages = {n.split(".")[1] for n in loaded - {"lineproof"}}
            assert packages == {"arguments", "model", "pytest_plugin"}
    """)
    result = pytester.runpytest_subprocess()
    result.assert_outcomes(passed=2)
    result.stdout.no_fnmatch_line("*= lineproof =*")


def test_airflow_does_not_start_for_tests_that_do_not_need_it(pytester):
    write_dag(pytester.path, "a")
    write_expected(pytester.path, "a")
    write(
        pytester.path / "tests/test_unit.py",
        "import psutil\ndef test_it(): assert not psutil.Process().children()",
    )
    pytester.runpytest_subprocess("tests").assert_outcomes(passed=1)


def test_a_mistake_in_the_settings_is_a_usage_error(pytester):
    pytester.makepyprojecttoml("[tool.lineproof]\ndgas = 'x'")
    result = pytester.runpytest_subprocess()
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines(["*has no setting 'dgas'. Did you mean 'dags'?"])


@pytest.fixture
def project(pytester, monkeypatch, real_cache):
    root = pytester.path
    pytester.makepyprojecttoml("[tool.pytest.ini_options]\ntestpaths = ['tests']")
    for name in ("right", "wrong"):
        write_dag(root, name)
    write_expected(root, "right")
    write_expected(root, "wrong", "runs:\n  - task: work\n    start: {run.facets.airflow.task.retries: 3}")
    write_expected(root, "gone")
    write_expected(root, "later", 'requires: {airflow: ">=99"}\nruns: [{task: work}]')
    write(
        root / "tests/test_own.py",
        """
        import sys

        def test_fixture(run_dag):
            capture = run_dag("right", conf={"batch": 7})
            facets = capture.run(task="work").start.data["run"]["facets"]
            assert facets["airflow"]["dagRun"]["conf"] == {"batch": 7}
            assert "airflow" not in sys.modules

        def test_fixture_with_the_wrong_state(run_dag):
            run_dag("right", state="failed")

        def test_fixture_with_a_typo(run_dag):
            run_dag("rigth")
        """,
    )
    return root


@pytest.fixture
def real_cache(monkeypatch, cache_folder):
    """Pytester moves the home directory, and with it the migrated database."""
    monkeypatch.setenv("LINEPROOF_CACHE", str(cache_folder))


@pytest.fixture(scope="session")
def cache_folder():
    from lineproof.engine.local.engine import cache_folder

    return cache_folder()


@pytest.mark.airflow
@pytest.mark.parametrize("workers", [[], ["-n", "2"]], ids=["alone", "xdist"])
def test_one_test_a_scenario(pytester, project, workers):
    outputs = ["--junitxml=junit.xml", "--lineproof-events-out=all.jsonl", "--lineproof-report=report.html"]
    result = pytester.runpytest_subprocess(*workers, *outputs)
    result.assert_outcomes(passed=2, failed=4, skipped=1)
    failures = {
        case.get("name"): "".join(failure.text for failure in case.iter("failure"))
        for case in ElementTree.parse(project / "junit.xml").iter("testcase")
    }
    assert failures["right"] == failures["test_fixture"] == ""
    assert "there is no such DAG" in failures["gone"]
    assert "the DAG run ended as success, not failed" in failures["test_fixture_with_the_wrong_state"]
    assert "Did you mean 'right'?" in failures["test_fixture_with_a_typo"]
    for part in (
        "wrong.work, try 1",
        "expected: 3",
        "actual:   0",
        "expected_events/wrong.yaml:4",
        "lineproof verify .lineproof/",
    ):
        assert part in failures["wrong"]
    assert [one.name for one in Capture.open(project / "all.jsonl").ledger.scenarios] == ["right", "wrong"]
    assert "wrong.work" in (project / "report.html").read_text()


@pytest.mark.airflow
@pytest.mark.parametrize(
    ("arguments", "collected"),
    [
        (["-k", "right"], ["dags/right.py::right"]),
        (
            ["dags/wrong.py::wrong", "expected_events/right.yaml"],
            ["dags/wrong.py::wrong", "expected_events/right.yaml::right"],
        ),
        (
            ["dags"],
            [
                "dags/right.py::right",
                "dags/wrong.py::wrong",
                "expected_events/gone.yaml::gone",
                "expected_events/later.yaml::later",
            ],
        ),
    ],
)
def test_selection(pytester, project, arguments, collected):
    result = pytester.runpytest_subprocess("--collect-only", "-q", *arguments)
    assert sorted(line for line in result.outlines if "::" in line) == collected


@pytest.mark.airflow
def test_a_dag_that_does_not_import_is_status_2_and_the_others_still_run(pytester, project):
    write(project / "dags/bad.py", "from airflow import DAG\nimport no_such_module")
    result = pytester.runpytest_subprocess("dags/bad.py", "dags/right.py")
    assert result.ret == 2
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["*dags/bad.py does not import", "*No module named 'no_such_module'"])


@pytest.mark.airflow
def test_selecting_only_skipped_scenarios_fails(pytester, project):
    result = pytester.runpytest_subprocess("-k", "later")
    assert result.ret == 1
    result.assert_outcomes(skipped=1)
    result.stdout.fnmatch_lines(["error [[]nothing-checked[]] every scenario was skipped*"])


@pytest.mark.airflow
@pytest.mark.parametrize(
    "workers", [[], pytest.param(["-n", "2"], marks=pytest.mark.slow)], ids=["alone", "xdist"]
)
def test_session_fixtures_reach_imports_setup_and_tasks(pytester, real_cache, workers):
    root = pytester.path
    pytester.makeconftest("""
        import os, pytest

        @pytest.fixture(scope="session", autouse=True)
        def service():
            os.environ["SERVICE_PORT"] = "5433"

        @pytest.fixture(autouse=True)
        def for_each_test(request):
            assert not request.node.get_closest_marker("lineproof")
    """)
    body = "assert (PORT, os.environ['URL']) == ('5433', 'db:5433') and dag_run.conf['mode'] != 'bad'"
    write_dag(root, "etl", body, top="PORT = os.environ['SERVICE_PORT']")
    write(root / "expected_events/_shared.yaml", "env: {URL: 'db:${SERVICE_PORT}'}")
    write_expected(root, "etl", "conf: {mode: full}\nruns: [{task: work}]")
    bad = "dag: etl\nscenario: bad\nconf: {mode: bad}\nstate: failed\nruns: [{task: work, ends: FAIL}]"
    write(root / "expected_events/etl_bad.yaml", bad)
    write(root / "test_own.py", "def test_it(run_dag): run_dag('etl', conf={'mode': 'own'})")
    result = pytester.runpytest_subprocess("-v", *workers)
    result.assert_outcomes(passed=3)
    assert result.ret == 0
    result.stdout.fnmatch_lines(["*dags/etl.py::etl[[]bad[]]*"])


@pytest.mark.airflow
def test_recording_under_xdist(pytester, real_cache):
    for name in ("a", "b"):
        write_dag(pytester.path, name)
    result = pytester.runpytest_subprocess("--lineproof-record", "-n", "2")
    result.assert_outcomes(passed=2)
    result.stdout.fnmatch_lines(
        ["note: Created expected_events/a.yaml.", "note: Created expected_events/b.yaml."]
    )
    written = sorted(path.name for path in (pytester.path / "expected_events").iterdir())
    assert written == ["_shared.yaml", "a.yaml", "b.yaml"]
    write_dag(pytester.path, "b", decorator="@task(retries=4)")
    result = pytester.runpytest_subprocess("--lineproof-record")
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["*--lineproof-update*"])
    pytester.runpytest_subprocess("--lineproof-update").assert_outcomes(passed=2)
    assert "retries: 4" in (pytester.path / "expected_events/b.yaml").read_text()
