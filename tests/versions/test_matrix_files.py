"""tox.ini, constraints/ and docs/versions.md agree with one another."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from lineproof.engine.adapters import _ADAPTERS

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/versions.md").read_text()
FILES = sorted((ROOT / "constraints").glob("*.txt"))
WORKFLOW = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/upgrading.md").read_text(), re.S)[1]


def pins(file):
    """What the file pins on Python 3.12."""
    lines = [Requirement(line) for line in file.read_text().splitlines() if not line.startswith("#")]
    assert all(not line.url and re.fullmatch(r"==[\w.]+", str(line.specifier)) for line in lines)
    python = {"python_version": "3.12", "python_full_version": "3.12.0"}
    return {
        pin.name: str(pin.specifier)[2:] for pin in lines if not pin.marker or pin.marker.evaluate(python)
    }


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_the_pins_meet_the_dependencies(file):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = {"atlan": ["atlan"], "airflow-3.4": ["airflow", "dev"]}.get(file.stem, ["airflow"])
    wanted = project["dependencies"] + [
        line for extra in ("test", *extras) for line in project["optional-dependencies"][extra]
    ]
    pinned = pins(file)
    unmet = [
        str(need)
        for need in map(Requirement, wanted)
        if not need.marker
        and not ((pin := pinned.get(canonicalize_name(need.name))) and need.specifier.contains(pin, True))
    ]
    assert not unmet, "run: python constraints/refresh.py"


def test_each_file_of_pins_has_an_environment():
    section = re.search(r"\[pins\]\n(.*?)\n\n", (ROOT / "tox.ini").read_text(), re.S)[1]
    assert set(re.findall(r": (\S+)$", section, re.M)) == {file.stem for file in FILES}


def test_the_page_states_the_pinned_versions():
    rows = re.findall(r"^\| `airflow\S+` \| (\S+) \| (\S+) \| `(\S+)` \|$", PAGE, re.M)
    assert set(rows) == {
        (pins(file)["apache-airflow"], pins(file)["apache-airflow-providers-openlineage"], file.name)
        for file in FILES
        if file.stem.startswith("airflow")
    }


def test_the_page_states_the_first_releases_of_every_known_airflow():
    tox = (ROOT / "tox.ini").read_text()
    section = re.search(r"\[first\]\n(.*?)\n\n", tox, re.S)[1]
    rows = re.findall(r"^\| `first(\S+)-(py\d+)` \| (\S+) \| (\S+) \|", PAGE, re.M)
    assert [tuple(map(int, minor.split("."))) for minor, *_ in rows] == list(_ADAPTERS)
    for minor, python, airflow, day in rows:
        assert re.findall(rf"first{minor}\b.*: (\S+)", section) == [airflow, day]
        assert f"{minor}-{python}" in re.search(r"first = first\{(.*?)\}", tox)[1].split(",")


def actionlint(workflow):
    if not shutil.which("actionlint"):
        pytest.skip("actionlint is not on PATH; conda-forge has it")
    return subprocess.run(["actionlint", "-"], input=workflow, capture_output=True, text=True, check=False)


def test_actionlint_accepts_the_workflow():
    done = actionlint(WORKFLOW)
    assert done.returncode == 0, done.stdout


def test_actionlint_would_notice_a_slip_in_it():
    assert 'unexpected key "step"' in actionlint(WORKFLOW.replace("steps:", "step:")).stdout
