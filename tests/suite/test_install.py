"""``matrix --install``."""

import json
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import lineproof as package
from lineproof.captures import Capture, save
from lineproof.model.errors import LineproofError
from lineproof.suite.install import wheel
from lineproof.suite.install.requirements import parse_spec, project_requirements
from support import airflow_events as made
from support.projects import lineproof, write, write_dag, write_expected

CONSTRAINTS = Path(__file__).parents[2] / "constraints"
IMPOSSIBLE = "apache-airflow>3 apache-airflow<3"


def wanted(root, spec="apache-airflow==3.4.1"):
    return list(map(str, project_requirements(root).beside(parse_spec(spec))))


@pytest.mark.parametrize(
    ("text", "packages"),
    [
        ("apache-airflow==3.4.1", ["apache-airflow==3.4.1"]),
        (" apache-airflow >= 3.1, < 3.2 ", ["apache-airflow<3.2,>=3.1"]),
        ("apache-airflow[postgres]==2.11.2 pandas<3", ["apache-airflow[postgres]==2.11.2", "pandas<3"]),
        ("a==1 'b >= 2' -c pins.txt --python=3.12 --exclude-newer 2025-05-21", ["a==1", "b>=2"]),
    ],
)
def test_a_spec_is_one_or_more_requirements(text, packages):
    assert list(map(str, parse_spec(text).packages)) == packages


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("3.4.1", "'3.4.1' is not a requirement such as apache-airflow==3.4.1"),
        ("apache-airflow 3.4.1", "'3.4.1' is not a requirement"),
        ("apache-airflow=3.4.1", "'apache-airflow=3.4.1' is not a requirement"),
        ("", "it needs a requirement"),
        ("a --system", "and not --system"),
        ("a -c", "-c needs a value"),
        ("a 'b", "No closing quotation"),
        ("./no/such/folder", "does not exist"),
        ("LineProof[airflow]", "leave out lineproof"),
    ],
)
def test_a_mistyped_spec_is_refused(cli, text, message):
    status, _, err = cli("matrix", f"--install={text}")
    assert (status, message in err) == (2, True), err


@given(st.text(" -=<>'\"[]@;,acpython3."))
def test_no_spec_gives_a_traceback(text):
    try:
        assert parse_spec(text).text == text.strip()
    except LineproofError as error:
        assert str(error).startswith("--install ")


def test_the_spec_replaces_the_versions_that_the_project_pins(tmp_path):
    write(tmp_path / "base.txt", "-r requirements.txt\napache-airflow-core==3.1.0\nhumanize>=4  # why\n")
    write(
        tmp_path / "requirements.txt",
        "-c old.txt\n-r base.txt\nApache_Airflow[statsd]==3.1.0 \\\n  --hash=sha256:00\n",
    )
    write(tmp_path / "pyproject.toml", '[project]\nname = "shop"\ndependencies = ["pandas<3"]')
    assert wanted(tmp_path) == ["humanize>=4", "Apache_Airflow[statsd]", "pandas<3"]
    assert "Apache_Airflow[statsd]==3.1.0" in wanted(tmp_path, "pandas==3")
    assert project_requirements(tmp_path).lines == ()


@pytest.mark.parametrize(
    "line",
    [
        "lineproof",
        "Lineproof[airflow]>=0.1",
        "lineproof @ git+https://example.com/x.git",
        "git+https://example.com/lineproof.git@main",
        "-e git+https://example.com/x.git#egg=lineproof",
        "-e ../lineproof",
        "wheels/lineproof-0.1.0-py3-none-any.whl",
    ],
)
def test_lineproof_is_never_taken_from_the_project(tmp_path, line):
    write(tmp_path / "requirements.txt", line)
    found = project_requirements(tmp_path)
    assert (found.packages, found.paths, found.lines) == ((), (), ())


def test_a_file_from_windows_reads_the_same_or_is_refused(tmp_path):
    (tmp_path / "requirements.txt").write_bytes("humanize\r\n\r\npandas<3\r\n".encode("utf-8-sig"))
    assert wanted(tmp_path) == ["humanize", "pandas<3"]
    (tmp_path / "requirements.txt").write_bytes("humanize".encode("utf-16"))
    with pytest.raises(LineproofError, match="is not text in UTF-8"):
        wanted(tmp_path)


def test_local_packages_and_indexes_are_kept(tmp_path):
    (tmp_path / "libs/shop").mkdir(parents=True)
    write(tmp_path / "requirements.txt", "--find-links wheels\n-e ./libs/shop\n")
    found = project_requirements(tmp_path)
    assert (found.paths, found.lines) == ((tmp_path / "libs/shop",), ("--find-links wheels",))


def test_a_bad_line_is_named(tmp_path):
    write(tmp_path / "requirements.txt", "humanize\n\npandas=3\n")
    with pytest.raises(LineproofError, match=r"requirements.txt:3: 'pandas=3' is neither"):
        project_requirements(tmp_path)


def test_the_wheel_holds_the_running_source_and_moves_when_that_changes(tmp_path, monkeypatch):
    first = wheel.write_wheel(tmp_path / "wheel")
    with zipfile.ZipFile(first) as archive:
        assert archive.read("lineproof/__init__.py") == Path(package.__file__).read_bytes()
        assert "lineproof/catalog/consumers/atlan.yaml" in archive.namelist()
    assert wheel.write_wheel(tmp_path / "wheel") == first
    monkeypatch.setattr(wheel, "_PACKAGE", write(tmp_path / "lineproof/__init__.py", "").parent)
    assert wheel.write_wheel(tmp_path / "wheel") != first


def test_an_environment_that_does_not_resolve_is_named_and_never_a_pass(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LINEPROOF_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("UV_OFFLINE", "1")
    save([Capture.of(made.dag_run(*made.task_run()), made.ledger(made.execution()))], "now.jsonl")
    assert cli("matrix", "now.jsonl")[0] == 0

    status, out, _ = cli("matrix", "now.jsonl", "--install", IMPOSSIBLE)
    assert status == 2
    assert ["(overall)", "passed", "ERROR"] in map(str.split, out.splitlines())
    assert f"{IMPOSSIBLE}: the environment could not be built\n  " in out
    assert not any(path.is_dir() for path in (tmp_path / "cache/environments").iterdir())
    data = json.loads(cli("matrix", "now.jsonl", "--install", IMPOSSIBLE, "--format", "json")[1])
    assert (data["ok"], [capture["ok"] for capture in data["captures"]]) == (False, [True, False])


def test_options_that_need_an_environment_are_refused_without_one(cli):
    assert cli("matrix")[0] == 2
    assert "--dag needs --install" in cli("matrix", "a.jsonl", "--dag", "a")[2]


@pytest.mark.airflow
@pytest.mark.slow
def test_an_upgrade(tmp_path):
    write(tmp_path / "requirements.txt", "apache-airflow==2.10.5\nlineproof\nhumanize\n")
    write_dag(tmp_path, "orders", "import humanize")
    write_expected(tmp_path, "orders")
    write_dag(tmp_path, "moves")
    operator = "airflow.decorators.python._PythonDecoratedOperator"
    check = f"{{run.facets.airflow.task.operator_class_path: {operator}}}"
    write_expected(tmp_path, "moves", f"runs: [{{task: work, start: {check}}}]")
    old, new = (f"apache-airflow=={v}.* -c {CONSTRAINTS}/airflow-{v}.txt" for v in ("2.11", "3.3"))
    env = {"LINEPROOF_CACHE": str(tmp_path / "cache")}

    status, output = lineproof(
        tmp_path, "matrix", "--install", new, "--install", IMPOSSIBLE, "--install", old, env=env
    )
    rows = [line.split() for line in output.splitlines()]
    assert status == 2, output
    assert ["moves", "passed", "FAILED", "-"] in rows
    assert ["orders", "passed", "passed", "-"] in rows
    assert f"{new}: [field-mismatch] moves.work" in output
    assert "run.facets.airflow.task.operator_class_path changed" in output

    env |= {"UV_OFFLINE": "1", "UV_NO_CACHE": "1"}
    status, output = lineproof(
        tmp_path, "matrix", "--install", old, "--dag", "orders", "--events-out", "kept", env=env
    )
    assert status == 0, output
    assert len(list((tmp_path / "kept").glob("*.jsonl"))) == 1
