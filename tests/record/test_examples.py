"""Recording on real Airflow."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
import yaml

from lineproof.expected.document import parse, plain
from lineproof.expected.schema import SETUP_KEYS
from lineproof.record import record
from lineproof.record.yaml_writer import block
from lineproof.rules.names import RULES
from lineproof.rules.waivers import WaiverRule
from lineproof.verify import Options
from support.projects import lineproof, write

ROOT = Path(__file__).resolve().parents[2]
SETUP = {*SETUP_KEYS, "dag", "scenario", "requires", "state", "logs"}
# Each is a DAG file with one DAG, and an expected file of the same name.
EXAMPLES = (
    "datasets/inlets_outlets",
    "facets/catalog_fields",
    "lifecycle/branching",
    "lifecycle/clear_and_mark",
    "lifecycle/dagrun_timeout",
    "lifecycle/deferred_task",
    "lifecycle/plain_task",
    "lifecycle/reschedule_sensor",
    "lifecycle/retries",
    "loops/task_loop",
    "mapping/mapped_group",
    "mapping/mapped_task",
    "parents/outside_parent",
    "parents/trigger_parent",
    "policy/policy_tasks",
    "sql/sql_on_sqlite",
)
FILES = [ROOT / f"expected_events/{name}.yaml" for name in EXAMPLES]

pytestmark = pytest.mark.airflow


def accepted_rules():
    """The rules that some example breaks on purpose, or through a known bug."""
    files = [yaml.safe_load(path.read_text()) for path in FILES]
    named = {
        item["rule"] for file in files for key in ("waivers", "known_bugs") for item in file.get(key, ())
    }
    return sorted((named | {"provider-warning"}) & set(RULES))


def kills_every_mutant(example, name, folder, survivors, most):
    capture, _ = example(name)
    options = Options(
        waivers=tuple(WaiverRule(rule, "*", "the example means it") for rule in accepted_rules())
    )
    result = record(capture, folder, options=options, allow_failure=True)
    assert result.ok, result.findings
    assert survivors(result.files[0].file, capture, most) == []


@pytest.mark.parametrize(
    "name", ["retries", "sql_on_sqlite", "trigger_parent", "deferred_task", "clear_and_mark"]
)
def test_a_recorded_example_kills_a_sample_of_mutants(example, name, tmp_path, survivors):
    kills_every_mutant(example, name, tmp_path, survivors, 80)


@pytest.mark.slow
@pytest.mark.parametrize("name", [path.stem for path in FILES])
def test_a_recorded_example_kills_every_mutant(example, name, tmp_path, survivors):
    capture, _ = example(name)
    # Each mutant is judged with all of the scenario's runs, so a large one is sampled.
    kills_every_mutant(example, name, tmp_path, survivors, None if len(capture.runs()) < 10 else 150)


@pytest.mark.slow
def test_recorded_examples_pass_five_further_runs_elsewhere_on_other_days(tmp_path):
    first = tmp_path / "first"
    for name, path in zip(EXAMPLES, FILES, strict=True):
        write(first / f"dags/{name}.py", (ROOT / f"dags/{name}.py").read_text())
        # Each file keeps how its scenario is run. Its checks are recorded anew.
        file = plain(parse(path.read_text(), path.name))
        setup = {key: value for key, value in file.items() if key in SETUP and value != "both"}
        write(first / "expected_events" / path.name, "\n".join(block(setup)) + "\n")
    waivers = [word for rule in accepted_rules() for word in ("--waive", rule, "*", "the example means it")]
    _, output = lineproof(first, "record", "--update", "--allow-failure", *waivers)
    assert "refused" not in output, output
    for month in range(1, 6):
        shutil.copytree(first, elsewhere := tmp_path / f"elsewhere {month}")
        status, output = lineproof(elsewhere, "run", "--logical-date", f"2025-0{month}-1{month}")
        assert status == 0, output


def test_the_tutorial_does_what_it_says(tmp_path):
    blocks = re.findall(r"(?ms)^```(\w+)\n(.*?)^```", (ROOT / "docs/tutorial.md").read_text())
    file, commands = tmp_path / "expected_events/orders.yaml", 0
    for language, text in blocks:
        if language == "python":
            write(tmp_path / "dags/orders.py", text)
        elif language == "yaml":
            assert_in_order(text, file.read_text())
        elif language == "diff":
            name, *lines = text.splitlines(True)
            old, new = ("".join(line[1:] for line in lines if line[0] in (" ", sign)) for sign in "-+")
            target = tmp_path / name.removeprefix("--- ").strip()
            assert old in target.read_text()
            target.write_text(target.read_text().replace(old, new, 1))
        for command, shown in re.findall(r"(?m)^\$ lineproof (.*)\n((?:[^$].*\n)*)", text):
            status, output = lineproof(tmp_path, *shlex.split(command))
            assert status == ("FAILED" in shown), output
            assert_in_order(shown, output)
            commands += 1
    assert commands == 5
    assert "# The mart reads these." in file.read_text()


def assert_in_order(shown, actual):
    """``...`` stands for any text."""
    assert re.search(".*".join(re.escape(part.strip()) for part in shown.split("...")), actual, re.DOTALL), (
        actual
    )
