import re
from importlib.metadata import distribution
from pathlib import Path

import pytest

from lineproof import Request
from support.projects import lineproof, write

ROOT = Path(__file__).resolve().parents[2]


def test_the_project_is_not_read(tmp_path):
    write(tmp_path / "pyproject.toml", "[tool.lineproof]\nmistyped = 1")
    assert Request(examples=True).settings(tmp_path).expected == ROOT / "expected_events"


@pytest.mark.parametrize("more", [["dags"], ["--expected", "mine"], ["--changed"]])
def test_it_goes_with_no_other_source_of_scenarios(cli, more):
    status, _, err = cli("run", "--examples", *more)
    assert (status, "choose among them with --dag" in err) == (2, True)


def test_pytest_does_not_record_them(tmp_path):
    status, output = lineproof(tmp_path, "--lineproof-examples", "--lineproof-update", module="pytest")
    assert (status, "are not recorded" in output) == (4, True)


@pytest.mark.airflow
def test_pytest_runs_them_from_an_empty_folder(tmp_path):
    status, output = lineproof(tmp_path, "--lineproof-examples", "--lineproof-dag=branching", module="pytest")
    assert (status, "1 passed" in output) == (0, True), output


def test_each_option_of_the_provider_is_in_a_scenario():
    info = distribution("apache-airflow-providers-openlineage").locate_file(
        "airflow/providers/openlineage/get_provider_info.py"
    )
    names = {}
    exec(Path(info).read_text(), names)
    options = names["get_provider_info"]()["config"]["openlineage"]["options"]
    files = "".join(path.read_text() for path in (ROOT / "expected_events").rglob("*.yaml"))
    used = re.findall(r"(?m)^(?: +|config: {)openlineage\.(\w+):", files)
    used += re.findall(r"(\w+)=", (ROOT / "dags/config/transports.py").read_text())
    assert options.keys() - set(used) == set()
