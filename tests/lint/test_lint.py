import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
RUN = "dag: etl\nruns:\n  - task: a\n"
FLAT = '[{"eventType": "START", "job": {"name": "etl.a"},\n"inputs": []}]'


@pytest.fixture
def lint(cli, tmp_path, monkeypatch):
    """Write files into expected_events, and give the status and the lines of findings."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "expected_events").mkdir()

    def call(files, *argv):
        for name, text in files.items() if isinstance(files, dict) else [("etl.yaml", files)]:
            (tmp_path / "expected_events" / name).write_text(text)
        status, out, _ = cli("lint", *argv)
        return status, [line.removeprefix("expected_events/") for line in out.splitlines()[:-1]]

    return call


@pytest.mark.parametrize(
    ("text", "finding"),
    [
        (
            RUN + "    strt: {}",
            "4: error [invalid-file] an entry of `runs` has no key 'strt'. Did you mean 'start'?",
        ),
        (
            RUN + "    start: {inputs: {$when: {airflow: '>=9'}, $value: '{{ reslt }}'}}",
            "4: error [invalid-file] unknown variable 'reslt' for the run on line 3. Did you mean 'result'?",
        ),
        (
            RUN + "    start: {inputs: {$cases: [{$when: {airflow: '<3'}, $value: []}]}}",
            "4: error [invalid-file] no case holds for Airflow 3.0.0 and provider 1.10.0. "
            "Add one, or a last one without $when",
        ),
        (
            RUN + "waivers: [{rule: missing-rn, task: a, reason: x}]",
            "4: error [invalid-file] there is no rule 'missing-rn'. Did you mean 'missing-run'?",
        ),
        (
            RUN + "catalog: [{task: a, require: airflowTaskQueu}]",
            "4: error [invalid-file] Atlan has no task property 'airflowTaskQueu'. "
            "Did you mean 'airflowTaskQueue'?",
        ),
        (
            RUN + "    start: {inputs: '{{ result }}'}",
            "4: error [cannot-fail] {{ result }} passes every value. "
            "To demand only that it is there, write {{ any(result) }}",
        ),
        (RUN + "    start: {}", "4: error [cannot-fail] this template checks no value"),
        (RUN + "    start: {run: {facets: {}}}", "4: error [cannot-fail] this template checks no value"),
        (
            RUN + "    start: {inputs: {$contains: []}}",
            "4: error [cannot-fail] everything holds what this $contains asks for",
        ),
        (
            RUN + "    start: {inputs: {$optional: x, $value: '{{ any(result) }}'}}",
            "4: error [cannot-fail] this passes whether the key is there or not",
        ),
        (
            RUN + "    start: {job.facet.sql: null}",
            "4: error [invalid-file] no event has job.facet, so this check cannot fail. "
            "Did you mean 'facets'?",
        ),
        (
            RUN + "logs: [{contains: x, count: '>=0'}]",
            "4: error [cannot-fail] any number of records satisfies this count",
        ),
        (
            RUN + "    start: {input: []}",
            "4: error [cannot-match] no event has input. Did you mean 'inputs'?",
        ),
        (RUN + "    iteration: 0..1", "3: error [cannot-match] `iteration` counts from 1"),
        (
            RUN + "    start: {job.name: etl.b}",
            '3: error [cannot-match] job.name of START cannot be both "etl.a" and "etl.b"',
        ),
        (
            RUN + "    end: {run.facets.a: 1}\nall_tasks: {every_event: {run: {facets.a: true}}}",
            "3: error [cannot-match] run.facets.a of COMPLETE cannot be both true and 1",
        ),
        (
            RUN + "    start: {run.facets.a: null, run.facets.a.b: 1}",
            "3: error [cannot-match] run.facets.a of START cannot be absent and hold b",
        ),
        (
            RUN + "    counts: {COMPLETE: 0}",
            "4: error [cannot-match] a run with `ends: COMPLETE` cannot have 0 COMPLETE events",
        ),
        (RUN + "  - {task: a, absent: x}", "3: error [cannot-match] line 4 says that this run has no events"),
        (
            RUN + "    when: {airflow: '<3'}\nrequires: {airflow: '>=3.1'}",
            "4: error [never-chosen] no version that this file is read for chooses this",
        ),
        (
            RUN
            + "    count:\n      $cases:\n        - {$value: 1}\n        - {$when: {airflow: 3}, $value: 2}",
            "7: error [never-chosen] no version that this file is read for chooses this",
        ),
        (
            RUN + "requires: {airflow: '>=3,<3'}",
            "1: error [never-chosen] no version meets `requires`, so the scenario is always skipped",
        ),
        (
            RUN + "templates:\n  spare: {start: {inputs: []}}",
            "5: error [unused-template] no entry uses the template 'spare', so it checks nothing",
        ),
    ],
    ids=lambda value: value[-25:],
)
def test_each_mistake_is_reported_alone_at_its_line(lint, text, finding):
    assert lint(text) == (1, [f"etl.yaml:{finding}"])


@pytest.mark.parametrize(
    "text", ["result == result", "result > 1 or true", "result is defined", "result or not result"]
)
def test_other_expressions_that_cannot_fail(lint, text):
    status, (line,) = lint(RUN + f"    start: {{inputs: '{{{{ {text} }}}}'}}")
    assert (status, "[cannot-fail]" in line) == (1, True)


def test_what_is_only_loose_is_a_warning(lint):
    assert lint(RUN + "    start: {inputs: [], run.facets.a: {}, run.facets.b: {$exact: {}}}") == (
        0,
        ["etl.yaml:4: warning [cannot-fail] {} passes every object. For an empty one, write $exact: {}"],
    )


def test_a_flat_file_is_linted_at_its_own_lines(lint):
    files = {
        "a.json": FLAT.replace("[]", '"{{ result }}"'),
        "b.json": FLAT.replace(',\n"inputs": []', ""),
        "c.json": "[]",
    }
    status, lines = lint(files)
    assert (status, [line.partition("]")[0] for line in lines]) == (
        1,
        ["a.json:2: error [cannot-fail", "b.json:1: warning [cannot-fail", "c.json:1: error [invalid-file"],
    )


def test_narrow_conditions_that_can_hold_are_not_reported(lint):
    ranges = ["'>3.1.2,<3.1.4'", "'!=2.10.*'", "2.11", "'~=3.2.1'", "'<2.11'"]
    rows = [f"  - {{task: t{n}, when: {{airflow: {text}, provider: '<2'}}}}" for n, text in enumerate(ranges)]
    assert lint("\n".join(["dag: etl", "runs:", *rows])) == (0, [])


def test_suffixed_files_that_no_version_chooses(lint):
    names = [
        "etl.json",
        "etl__af2.json",
        "etl__af3.json",
        "etl__af3_0_plus.json",
        "etl__af2_9.json",
        "x__af3_plus.json",
    ]
    status, lines = lint(dict.fromkeys(names, FLAT))
    assert (status, {"[never-chosen]" in line for line in lines}) == (1, {True})
    assert [line.partition(":")[0] for line in lines] == [
        "etl.json",
        "etl__af2_9.json",
        "etl__af3.json",
        "x__af3_plus.json",
    ]
    assert len(lint({}, "expected_events/etl.json")[1]) == 1


def test_two_files_for_one_dag(lint):
    status, (line,) = lint({"etl.json": FLAT, "etl.yaml": RUN})
    assert (status, line.partition(". Keep")[0]) == (
        1,
        "etl.yaml:1: error [invalid-file] expected_events/etl.json is also for the DAG 'etl'",
    )


@pytest.mark.parametrize(
    ("source", "found"),
    [
        ("DAG('daily_etl')", True),
        ("@dag\ndef daily_etl(): ...", True),
        ("DAG(f'daily_{name}')", True),
        ("DAG(name + '_etl')", True),
        ("DAG('daily_etl'", True),
        ("DAG('daily_elt')  # daily_etl\nprint(f'{a}{b}')", False),
    ],
)
def test_a_file_whose_dag_is_not_at_hand(lint, tmp_path, source, found):
    (tmp_path / "dags").mkdir()
    (tmp_path / "dags/pipeline.py").write_text(source)
    finding = (
        "etl.yaml:1: error [no-such-dag] no file in dags names the DAG 'daily_etl'. Did you mean 'daily_elt'?"
    )
    assert lint("dag: daily_etl") == ((0, []) if found else (1, [finding]))


def test_json_output_and_nothing_to_lint(lint, cli):
    assert lint({})[0] == lint({}, "gone")[0] == 2
    lint(RUN + "    start: {}")
    status, out, _ = cli("lint", "--format", "json")
    assert (status, [finding["rule"] for finding in json.loads(out)["findings"]]) == (1, ["cannot-fail"])


def test_the_hook_passes_this_project_without_importing_airflow():
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    names = [str(path.relative_to(ROOT)) for path in ROOT.glob("expected_events/**/*.yaml")]
    chosen = [
        name for name in names if re.search(hook["files"], name) and not re.search(hook["exclude"], name)
    ]
    command = [sys.executable, "-X", "importtime", "-m", *hook["entry"].split(), *chosen]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (0, f"PASSED: no findings in {len(chosen)} files\n")
    assert not re.search(r"\| +airflow\b", done.stderr)
