import codecs
import json
import os
import random
import re
from textwrap import dedent

import pytest
import yaml

from lineproof.captures import Capture
from lineproof.model.errors import LineproofError
from lineproof.record import record
from lineproof.rules.waivers import WaiverRule
from lineproof.verify import Options
from support import airflow_events as made
from support.json_mutants import DROPPED, changed
from support.recordings import (
    another_run,
    anywhere,
    edited,
    errors,
    of_task,
    read,
    stable_paths,
    under_provider,
    value_at,
    write,
)


def etl(*runs, airflow="3.4.1", ends="COMPLETE"):
    """A DAG run. Each task's run is given by the arguments of `task_run`."""
    events = [made.task_run(run=str(n), airflow=airflow, **run) for n, run in enumerate(runs)]
    return made.dag_run(*(event for run in events for event in run), airflow=airflow, ends=ends)


def task(name, ends="COMPLETE", attempt=1, index=None, **operator):
    instance = {"try_number": attempt, **({} if index is None else {"map_index": index})}
    return {"task": name, "ends": ends, "at": 2 * attempt, "operator": operator, "instance": instance}


@pytest.fixture
def update(tmp_path):
    def run(text, events, *, ok=True, name="etl.yaml", **options):
        (tmp_path / name).write_text(dedent(text))
        result = record(Capture.of(events), tmp_path, update=True, allow_failure=True, **options)
        assert result.ok == ok, result.findings
        return (tmp_path / name).read_text()

    return run


def test_a_change_is_shown_and_needs_update(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    file = tmp_path / "etl.yaml"
    file.write_text(
        before := "dag: etl\nruns:\n  - task: load\n    end: {run.facets.airflow.task.retries: 1}  # why\n"
    )
    write(tmp_path / "events.jsonl", etl(task("load", retries=2)))
    command = ("record", "events.jsonl", "--expected", "etl.yaml")
    assert cli(*command)[:2] == (
        1,
        "--- etl.yaml\n+++ etl.yaml\n@@ -2,3 +2,3 @@\n runs:\n   - task: load\n"
        "-    end: {run.facets.airflow.task.retries: 1}  # why\n"
        "+    end: {run.facets.airflow.task.retries: 2}  # why\n"
        "outdated  etl.yaml (2 runs)\n\n"
        "Nothing was changed in an outdated file. If the change is right, repeat with --update.\n",
    )
    assert file.read_text() == before
    assert json.loads(cli(*command, "--update", "--format", "json")[1])["files"][0]["status"] == "updated"
    assert file.read_text() == before.replace(": 1}", ": 2}")
    assert cli(*command)[:2] == (0, "unchanged etl.yaml (2 runs)\n")


@pytest.mark.parametrize(
    ("name", "setup"),
    [
        ("etl.yaml", "# mine\ndag: etl\nvariables: {day: 1}  # why\n"),
        ("etl.json", '{"dag": "etl", "timeout": 9}'),
    ],
)
def test_a_file_with_only_a_setup_is_filled_as_a_new_one_would_be(update, tmp_path, name, setup):
    events = etl(task("load", retries=2))
    text = update(setup, events, name=name)
    new, _ = record(Capture.of(events), tmp_path / "new").files
    assert yaml.safe_load(text) == yaml.safe_load(
        new.path.read_text().removeprefix("format: 1")
    ) | yaml.safe_load(setup)
    assert text.startswith(setup) or name == "etl.json"


def test_an_update_to_a_failed_dag_run_says_why_it_failed(tmp_path):
    (tmp_path / "etl.yaml").write_text("dag: etl\nruns: [{task: load}]\n")
    events = etl(task("load", ends="FAIL"), ends="FAIL")
    (failed,) = (e for e in events if (e["eventType"], e["job"]["name"]) == ("FAIL", "etl.load"))
    said = {"message": "no way in to postgres://etl:hunter22@db\nand more", "programmingLanguage": "python"}
    failed["run"]["facets"]["errorMessage"] = {**failed["run"]["facets"]["parent"], **said}
    waiver = WaiverRule("uri-credentials", "*", "it is what this test is about")
    (done,) = record(
        Capture.of(events), tmp_path, update=True, allow_failure=True, options=Options(waivers=(waiver,))
    ).files
    assert done.notes[1] == "  etl.load, try 1: no way in to postgres://etl:***@db"


def test_only_what_no_longer_holds_is_touched(update):
    text = """\
        # The nightly load.
        dag:   etl
        runs:
        -   task: load   # the only one
            every_event:
                run.facets.airflow.task:
                    # Retries matter.
                    retries: 1
                    queue: 'a'
                    gone: true  # was new in 2.1
                    weight: "{{ result > 0 }}"
    """
    after = update(text, etl(task("load", retries=2, queue="a", weight=9)))
    assert after == dedent(text).replace("retries: 1", "retries: 2").replace("gone: true  #", "#")


def test_a_persons_matcher_that_fails_is_kept_and_reported(cli, tmp_path):
    file = tmp_path / "etl.yaml"
    text = 'dag: etl\nruns: [{task: load, end: {run.facets.airflow.task: {a: "{{ result > 5 }}", b: 1}}}]\n'
    file.write_text(text)
    status, out, _ = cli(
        "record", write(tmp_path / "e.jsonl", etl(task("load", a=1, b=2))), "--expected", file, "--update"
    )
    assert (status, file.read_text()) == (1, text.replace("b: 1", "b: 2"))
    assert out.startswith("error [field-mismatch] etl.load, try 1: a differs in the COMPLETE event")
    assert out.endswith(
        "These errors need a change by hand: `record` never rewrites a person's matchers and bindings.\n"
    )


def test_a_shared_value_that_changes_for_one_task_gets_a_condition(update):
    text = "dag: etl\nall_tasks:\n  end: {run.facets.airflow.task.retries: 0}\nruns: [{task: [a, b]}]\n"
    assert update(text, etl(task("a", retries=0), task("b", retries=2))) == text.replace(
        ": 0}", """: {$if: "{{ task == 'b' }}", $value: 2, $else: 0}}"""
    )


VARIABLES = """\
dag: etl
all_tasks:
  vars: {retries: 0}
  end: {run.facets.airflow.task.retries: "{{ retries }}"}
runs:
  - task: a
  - task: b
    map_index: 0..2
"""


@pytest.mark.parametrize(
    ("retries", "old", "new"),
    [
        ((1, 1, 1, 1), "{retries: 0}", "{retries: 1}"),
        ((1, 0, 0, 0), "task: a\n", "task: a\n    vars: {retries: 1}\n"),
        (
            (0, 0, 0, 1),
            "map_index: 0..2\n",
            "each:\n      - {map_index: 0..1}\n      - {map_index: 2, retries: 1}\n",
        ),
    ],
)
def test_a_variable_changes_at_the_widest_place_that_is_right(update, retries, old, new):
    runs = [
        task("a", retries=retries[0]),
        *(task("b", index=i, retries=n) for i, n in enumerate(retries[1:])),
    ]
    assert update(VARIABLES, etl(*runs)) == VARIABLES.replace(old, new)


def test_runs_are_added_removed_and_given_their_ending(update):
    text = """\
        dag: etl
        runs:
          - {task: [a, gone]}
          # It is slow.
          - task: b
            try: 1
            every_event: {job.namespace: default}
          - task: quiet
            absent: switched off
    """
    events = etl(task("a"), task("b", "FAIL"), task("b", "FAIL", 2), task("quiet"), ends="FAIL")
    assert update(text, events) == dedent("""\
        dag: etl
        state: failed
        runs:
          - {task: [a]}
          # It is slow.
          - task: b
            each:
              - {try: 1, ends: FAIL}
              - {try: 2, ends: FAIL}
            every_event: {job.namespace: default}
          - task: quiet
            try: 1
    """)


def test_a_list_keeps_the_items_that_stay(update):
    text = """\
        dag: etl
        runs:
          - task: load
            end:
              outputs:
                $unordered:
                  - {name: "{{ result.startswith('a') }}"}  # by prefix
                  - {name: b}
                  - {name: c}
    """
    outputs = [{"namespace": "n", "name": name} for name in ("d", "a1")]
    assert update(text, edited(etl(task("load")), of_task("load"), outputs=outputs)) == dedent(text).replace(
        "- {name: b}\n          - {name: c}", '- {namespace: "n", name: d}'
    )


def test_anchors_json_and_the_way_a_file_was_saved_are_kept(update, tmp_path):
    text = "dag: etl\nruns:\n  - task: a\n    end: &same\n      run.facets.airflow.task.n: &n 1\n"
    text += "  - {task: b, end: *same}\n"
    events = etl(task("a", n=2), task("b", n=2))
    assert update(text, events) == text.replace("&n 1", "&n 2")
    (tmp_path / "etl.yaml").write_bytes(codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode())
    assert record(Capture.of(events), tmp_path, update=True).ok
    assert (tmp_path / "etl.yaml").read_bytes() == codecs.BOM_UTF8 + text.replace("&n 1", "&n 2").replace(
        "\n", "\r\n"
    ).encode()
    (tmp_path / "etl.yaml").unlink()
    data = {"dag": "etl", "runs": [{"task": "a", "end": {"job.namespace": "x", "gone": 1}}, {"task": "c"}]}
    assert json.loads(update(json.dumps(data, indent="\t"), events, name="etl.json"))["runs"] == [
        {"task": "a", "end": {"job.namespace": "default"}},
        {"task": "b", "try": 1},
    ]


def test_a_known_bug_is_not_recorded_as_right(update):
    text = """\
        dag: etl
        runs: [{task: load, end: {run.facets.airflow.task: {a: 1, b: 1}}}]
        known_bugs: [{rule: field-mismatch, path: run.facets.airflow.task.a, provider: "<3", reason: no}]
    """
    assert update(text, etl(task("load", a=2, b=2))) == dedent(text).replace("b: 1", "b: 2")


def test_events_that_break_a_rule_update_nothing(update):
    text = "dag: etl\nruns: [{task: load}]\n"
    assert (
        update(text, [e for e in etl(task("load")) if not of_task("load", "COMPLETE")(e)], ok=False) == text
    )


def test_a_write_that_fails_leaves_the_old_file(update, tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError("no space left")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(LineproofError, match="no space"):
        update("dag: etl\n", etl(task("load")))
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("etl.yaml", "dag: etl\n")]


RECORDED = """\
dag: etl
recorded_with:
  - {airflow: 3.4.1, provider: 2.21.0}
runs:
  - task: load
    end:
      run.facets.airflow.task.pool: a  # the default
  - task: new
"""


def test_another_version_gets_conditions(update):
    text = update(RECORDED, etl(task("load", pool="b"), task("old"), airflow="2.10.5"))
    assert text.startswith(
        dedent("""\
            dag: etl
            recorded_with:
              - {airflow: 3.4.1, provider: 2.21.0}
              - {airflow: 2.10.5, provider: 2.21.0}
            runs:
              - task: load
                end:
                  run.facets.airflow.task.pool: {$cases: [{$when: {airflow: "2.10"}, $value: b},
                      {$value: a}]}  # the default
              - task: new
                count: {$when: {airflow: "2.10"}, $value: 0}
              - task: old
                try: 1
                when: {airflow: "2.10"}
                every_event:
        """)
    )


def test_each_version_is_updated_without_the_others(update, tmp_path):
    def events(airflow, provider, pool):
        return under_provider(etl(task("load", pool=pool), task("new"), airflow=airflow), provider)

    text, pools = RECORDED, {("3.4.1", "2.21.0"): "a"}
    for *versions, pool in [
        ("2.10.5", "2.7.0", "b"),
        ("2.10.5", "2.8.0", "c"),
        ("3.4.1", "2.8.0", "d"),
        ("2.10.5", "2.7.0", "e"),
        ("3.4.1", "2.21.0", "f"),
        ("2.10.5", "2.8.0", "g"),
    ]:
        pools[tuple(versions)] = pool
        text = update(text, events(*versions, pool))
        for (airflow, provider), right in pools.items():
            assert errors(events(airflow, provider, right), tmp_path) == []
            assert errors(events(airflow, provider, "a" if right != "a" else "b"), tmp_path) != []


def test_the_reach_of_an_update_can_be_chosen(update):
    events = etl(task("load", pool="b"), task("new"), airflow="3.5.0")
    assert update(RECORDED, events, versions="all") == RECORDED.replace("pool: a", "pool: b").replace(
        "  - {airflow: 3.4.1", "  - {airflow: 3.5.0, provider: 2.21.0}\n  - {airflow: 3.4.1"
    )
    by_hand = re.sub(r"recorded_with:\n.*\n", "", RECORDED)
    assert "$when" not in update(by_hand, events)
    assert '{$when: {airflow: "3.5"}, $value: b}' in update(by_hand, events, versions="this")


@pytest.mark.parametrize("case", ["task-owners", "tags-wrong-type"])
@pytest.mark.parametrize("sides", [("fixed", "buggy"), ("buggy", "fixed")])
def test_one_file_comes_to_serve_two_real_releases_and_tells_them_apart(tmp_path, survivors, case, sides):
    first, second = (read(case, side) for side in sides)
    assert record(Capture.of(first), tmp_path).ok
    result = record(capture := Capture.of(second), tmp_path, update=True)
    assert result.ok
    assert errors(first, tmp_path) == errors(second, tmp_path) == []
    assert errors(under_provider(second, Capture.of(first).provider), tmp_path) != []
    assert survivors(result.files[0].file, capture, 40) == []


def test_a_new_task_and_a_new_facet_are_pinned_like_the_rest(tmp_path, survivors):
    events = read("task-owners")
    assert record(Capture.of(events), tmp_path).ok
    events = edited(events, of_task("report", "COMPLETE"), run__facets__extra=made.facet(rows=7))
    result = record(
        capture := Capture.of(events + another_run(events, "load", "audit")), tmp_path, update=True
    )
    assert result.ok
    assert survivors(result.files[0].file, capture, 100) == []
    assert "run.facets.extra.rows" in {
        f.path
        for f in errors(edited(events, of_task("report", "COMPLETE"), run__facets__extra__rows=8), tmp_path)
    }


def changed_at_random(events, chance):
    events += chance.choice(
        [[], another_run(events, "load", "more"), another_run(events, "load", try_number=2)]
    )
    for _ in range(chance.choice([1, 3])):
        event = chance.choice(events)
        path = chance.choice(
            [p for p in stable_paths(event) if p[3:4] in (("task",), ("tasks",), ("unknownItems",))] or [()]
        )
        path = path[: chance.choice([len(path), len(path), max(5, len(path) - 1)])]
        value = chance.choice([DROPPED, "x: {{ y }}\n'", 7, [], {"a": [1]}])
        reach = chance.choice([anywhere, lambda e: e["job"] == event["job"], lambda e: e is event])  # noqa: B023
        for index, other in enumerate(events) if path and path[-1] != "task_id" else ():
            try:
                value_at(other, path)
            except (KeyError, IndexError, TypeError):
                continue
            events[index] = changed(other, path, value) if reach(other) else other
    return events


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("mode", ["same version", "another version", "flat"])
def test_any_change_can_be_recorded_and_no_comment_is_lost(tmp_path, mode, seed):
    old = read("task-owners")
    new = changed_at_random(list(old), random.Random(seed))
    new = under_provider(new, "9.0.0") if mode == "another version" else new
    path = record(Capture.of(old), tmp_path, flat=mode == "flat").files[0].path
    path.write_text(text := re.sub(r"(?m)^( *)(?=run\.facets)", r"\1# a comment\n\1", path.read_text()))
    assert record(Capture.of(new), tmp_path, update=True).findings == ()
    assert errors(new, tmp_path) == []
    assert path.read_text().count("# a comment") >= text.count("# a comment")
    assert mode != "another version" or errors(old, tmp_path) == []
