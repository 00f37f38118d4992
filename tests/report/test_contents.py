"""What the page holds, read without a browser."""

import base64
import gzip
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lineproof.captures import Capture, save
from lineproof.model.errors import LineproofError
from lineproof.model.findings import Finding, Location, Verdict
from lineproof.model.ledger import Ledger, Secret
from lineproof.output.html import packing, write_report
from lineproof.output.html.timeline import timeline
from support import shop


def unpacked(file):
    text = file.read_text(encoding="utf-8")
    index = json.loads(re.search(r'id="index">(.*?)</script>', text)[1])
    chunks = [
        gzip.decompress(base64.b64decode(chunk)) for chunk in re.findall(r'class="events">(.*?)<', text)
    ]
    return index, [json.loads(line) for chunk in chunks for line in chunk.split(b"\n")]


@pytest.fixture
def report(cli, tmp_path):
    def make(events, expected=None, *argv):
        if isinstance(events, list):
            events = shop.write(tmp_path / "events.jsonl", events)
        if expected:
            (tmp_path / "shop.yaml").write_text(expected)
            argv += ("--expected", tmp_path / "shop.yaml")
        status, _, err = cli("report", events, *argv, "--output", tmp_path / "report.html")
        assert err == f"Wrote {tmp_path / 'report.html'}\n"
        index, packed = unpacked(tmp_path / "report.html")
        assert status == (0 if index["ok"] else 1)
        return index, packed

    return make


def coverage(index, owner):
    """For each field of that owner's events, how many values were checked and how many there are."""
    data, counts = index["coverage"], {}
    for tally in data["tallyOfEvent"]:
        for number, seen, checked in data["tallies"][tally]:
            if (field := data["fields"][number])["group"].startswith(owner):
                before = counts.get(field["path"], (0, 0))
                counts[field["path"]] = before[0] + checked, before[1] + seen
    return counts


def outline(index):
    return ["  " * depth + label for depth, label, *_ in index["timeline"]]


def test_every_event_is_held_unaltered_across_chunks(report, monkeypatch):
    monkeypatch.setattr(packing, "CHUNK_BYTES", 2500)
    events = (
        shop.dag_run(dag={"description": "naïve \u2028 \n </script>"})
        + shop.task_run("a")
        + shop.task_run("b")
    )
    index, packed = report(events[::-1])
    assert packed == events[::-1]
    assert len(index["chunkStarts"]) > 1
    assert {tuple(packed[n]["eventType"] for n in run["events"]) for run in index["runs"]} == {
        ("START", "COMPLETE")
    }


def test_the_timeline_groups_by_iteration_map_index_and_try():
    events = shop.dag_run() + shop.task_run("plain")
    runs = [(1, 10, 1), (1, 2, 1), (1, 2, 2), (2, 0, 1)]
    for at, (_, map_index, attempt) in enumerate(runs, 2):
        events += shop.task_run("batch.load", instance={"map_index": map_index, "try_number": attempt}, at=at)
    traces = Capture.of(events).index()
    for trace, (iteration, *_) in zip(list(traces.by_id.values())[2:], runs, strict=True):
        trace.position = trace.position._replace(iteration=iteration)
    rows = list(timeline(traces, {run_id: at for at, run_id in enumerate(traces.by_id)}, {}))
    assert [("  " * row.depth + row.label, row.run) for row in rows] == [
        ("shop · first", 0),
        ("  plain", 1),
        ("  loop batch", None),
        ("    iteration 1", None),
        ("      load", None),
        ("        map index 2", None),
        ("          try 1", 3),
        ("          try 2", 4),
        ("        map index 10", 2),
        ("    iteration 2", None),
        ("      load, map index 0", 5),
    ]
    assert rows[3].ended - rows[3].began == 3


@pytest.mark.parametrize(
    ("airflow", "rows"),
    [
        (
            "3.4.1",
            [
                "loop poll",
                "iteration 1 (inferred)",
                "check",
                "try 1",
                "try 2",
                "iteration 2 (inferred)",
                "check",
            ],
        ),
        ("3.3.2", ["poll.check", "try 1", "try 1", "try 2"]),
    ],
)
def test_without_a_ledger_iterations_are_inferred_where_airflow_has_loops(report, airflow, rows):
    events = shop.task_run("plain", at=0, airflow=airflow)
    for at, attempt in enumerate((1, 2, 1), 1):
        events += shop.task_run("poll.check", instance={"try_number": attempt}, at=at, airflow=airflow)
    assert [row.strip() for row in outline(report(events)[0])] == ["shop · first", "plain", *rows]


@given(st.lists(st.none() | st.integers(0, 30), max_size=30))
def test_each_run_has_one_row_whatever_its_parents(parents):
    events = []
    for number, above in enumerate(parents):
        facets = {} if above is None else {"parent": shop.parent(f"job{above}", shop.run_id(above))}
        events += shop.events(f"job{number}", shop.run_id(number), facets)
    traces = Capture.of(events).index()
    rows = timeline(traces, {run_id: at for at, run_id in enumerate(traces.by_id)}, {})
    assert sorted(row.run for row in rows) == list(range(len(parents)))


def test_tasks_without_their_dag_run_and_events_without_a_run(report):
    static = {
        "eventTime": "soon",
        "producer": shop.PRODUCER,
        "dataset": {"namespace": "db", "name": "orders"},
    }
    index, _ = report([*shop.task_run("load"), static])
    assert outline(index) == ["shop · first", "  load", "Events outside any run", "  dataset orders"]
    assert {
        index["runs"][f["runIndex"]]["label"] for f in index["findings"] if f["event"].endswith(":3")
    } == {"dataset orders"}


def test_the_graph(report):
    orders, totals = ({"namespace": "db", "name": name} for name in ("orders", "totals"))
    tasks = {"begin": {"downstream_task_ids": ["sum"]}, "sum": {"downstream_task_ids": []}}
    query = shop.events(
        "query", shop.run_id("q"), {"parent": shop.parent("shop.sum", shop.run_id("outside"))}
    )
    index, _ = report(
        shop.dag_run(tasks=tasks) + shop.task_run("sum", inputs=[orders], outputs=[totals]) + query
    )
    names = [node["name"] for node in index["graph"]["nodes"]]
    assert {(names[start], names[end], kind) for start, end, kind in index["graph"]["edges"]} == {
        ("shop", "shop.begin", "parent"),
        ("shop.begin", "shop.sum", "order"),
        ("orders", "shop.sum", "data"),
        ("shop.sum", "totals", "data"),
        ("shop.sum", "query", "parent"),
    }


@pytest.mark.parametrize("form", ["lines", "array on one line"])
def test_coverage_counts_only_what_an_expectation_checked(report, tmp_path, form):
    inputs = [{"namespace": "db", "name": "orders"}, {"namespace": "db", "name": "people"}]
    events = shop.dag_run(tasks={"a": {"ui_label": "a"}, "b": {"ui_label": "b"}}) + shop.task_run(
        "load", task={"queue": "q", "retries": 0}, inputs=inputs
    )
    if form != "lines":
        (tmp_path / "array.json").write_text(json.dumps(events))
    expected = """
        dag: shop
        runs:
          - task: load
            every_event: {run.facets.airflow.task.retries: 0}
            start: {run.facets.airflow.task.queue: q, "inputs[1].name": people}
    """
    index, _ = report(events if form == "lines" else tmp_path / "array.json", expected)
    counts = coverage(index, "task")
    assert [counts[path] for path in ("task.retries", "task.queue", "task.task_id", "inputs[].name")] == [
        (2, 2),
        (1, 2),
        (0, 2),
        (1, 4),
    ]
    assert coverage(index, "DAG")["tasks.*.ui_label"] == (0, 4)


def test_coverage_has_one_field_for_the_states_of_all_tasks(report):
    events = shop.dag_run()
    states = {"a": "success", "group.b": "failed", "c": "skipped"}
    events[1]["run"]["facets"]["airflowState"] = shop.facet(dagRunState="success", tasksState=states)
    index, _ = report(events, "dag: shop\nruns: [{task: a}]")
    counts = coverage(index, "DAG")
    assert {path: counts[path] for path in counts if "tasksState" in path} == {"tasksState.*": (0, 3)}


def test_a_finding_stays_with_its_own_capture_when_runids_repeat(tmp_path):
    captures = [Capture.open(shop.write(tmp_path / f"{name}.jsonl", shop.dag_run())) for name in "ab"]
    placed = Finding(
        "a", "", run_id=shop.run_id("first"), event=Location(captures[1].name, 2), path="job.name"
    )
    write_report(captures, Verdict((placed, Finding("b", "", run_id=placed.run_id))), (), tmp_path / "r.html")
    placed, unsure = unpacked(tmp_path / "r.html")[0]["findings"]
    assert (placed["runIndex"], placed["eventIndex"], placed["keys"]) == (1, 1, ["job", "name"])
    assert "runIndex" not in unsure


@pytest.mark.parametrize("argv", [(), ("--waive", "secret-leak", "*", "known")], ids=["found", "waived"])
def test_no_secret_is_anywhere_in_the_page(report, tmp_path, argv):
    secret = 'hunter"2 é'
    dataset = {"namespace": "postgres://app:hunter3@db", "name": f"t_{secret}"}
    events = shop.dag_run(name=secret) + shop.task_run(
        f"load {secret}", name=secret, task={secret: [secret]}, outputs=[dataset]
    )
    save(
        [Capture.of(events, Ledger("3.4.1", "2.21.0", secrets=(Secret("a password", secret),)))],
        tmp_path / "e.jsonl",
    )
    index, packed = report(tmp_path / "e.jsonl", "dag: shop\nruns: [{task: other}]", *argv)
    assert packed[-1]["outputs"] == [{"namespace": "postgres://app:***@db", "name": "t_***"}]
    assert "secret-leak" in {finding["rule"] for finding in index["findings"]}
    assert "hunter" not in json.dumps(packed) + (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_capture_is_never_overwritten(cli, tmp_path):
    events = shop.write(tmp_path / "events.jsonl", shop.dag_run())
    before = events.read_bytes()
    with pytest.raises(LineproofError, match="it is an input"):
        write_report([Capture.open(events)], Verdict(), (), events)
    assert cli("report", events, "--output", events)[0] == 2
    assert events.read_bytes() == before


def test_unreadable_input_leaves_the_old_report(cli, tmp_path):
    (tmp_path / "cut.jsonl").write_text('{"eventType": "STA')
    (page := tmp_path / "report.html").write_text("old")
    status, _, err = cli("report", tmp_path / "cut.jsonl", "--output", page)
    assert (status, "cut.jsonl:1" in err, page.read_text()) == (2, True, "old")
