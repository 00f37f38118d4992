"""The assertions of ``_shared.yaml``, on a graph."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lineproof.captures import Capture
from lineproof.expected.shared import loads_shared
from lineproof.lineage import Graph, check
from support import airflow_events as made
from support import shop
from support.shop import table


def findings(assertion, *captures):
    graph = Graph()
    for one in captures:
        graph.merge(Graph.of([one if isinstance(one, Capture) else Capture.of(one)]))
    (result,) = check(graph, loads_shared(f"lineage:\n  - {assertion}", "_shared.yaml").lineage)
    assert {str(finding.location) for finding in result.findings} <= {"_shared.yaml:2"}
    return result.findings


def feeds(source, target):
    return f"{{from: {{{source}}}, feeds: {{{target}}}}}"


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("dataset: orders", "dataset: chart"),
        ("dataset: orders, namespace: d*", "job: shop.draw"),
        ("job: shop.sum", "job: shop.draw"),
        ("job: shop.sum", "dataset: totals"),
        ("dataset: orders, column: amount", "dataset: chart, column: height"),
        ("dataset: orders, column: id", "dataset: totals"),
        ("dataset: orders", "dataset: totals, column: '*'"),
    ],
)
def test_data_flows_one_way(pipeline, source, target):
    assert findings(feeds(source, target), pipeline) == ()
    (finding,) = findings(feeds(target, source), pipeline)
    assert (finding.rule, finding.severity) == ("lineage-not-connected", "error")


@pytest.mark.parametrize(
    ("source", "target", "said"),
    [
        ("dataset: users", "dataset: chart", "the source feeds:\n  dataset 'log' in 'db'\n  job 'shop'"),
        ("dataset: orders", "dataset: orders", "the target is fed by nothing"),
        ("dataset: orders, column: id", "dataset: chart, column: height", "column 'amount' of 'orders'"),
        ("dataset: orders, column: '*'", "dataset: totals", "these feed no target:\n  column 'note'"),
        ("dataset: '*ers'", "dataset: chart", "these feed no target:\n  dataset 'users'"),
        ("dataset: order", "dataset: chart", "Did you mean 'orders'?"),
        ("dataset: orders", "job: draw", "Did you mean 'shop.draw'?"),
        ("dataset: 'none*'", "dataset: 'none*'", "no event names dataset 'none*'"),
    ],
)
def test_a_broken_link_says_what_there_is(pipeline, source, target, said):
    (finding,) = findings(feeds(source, target), pipeline)
    assert said in f"{finding.message} {finding.detail} {finding.hint}"


def test_data_does_not_flow_between_runs_of_one_job():
    events = shop.task_run("copy", instance={"map_index": 0}, inputs=[table("a")], outputs=[table("b")])
    events += shop.task_run("copy", instance={"map_index": 1}, inputs=[table("c")], outputs=[table("d")])
    assert not findings(feeds("dataset: a", "dataset: b"), events)
    assert findings(feeds("dataset: a", "dataset: d"), events)


def test_a_child_run_in_another_capture_counts_for_its_task():
    task = shop.task_run("submit")
    parent = {"parent": shop.parent("shop.submit", task[0]["run"]["runId"])}
    child = shop.events("app", shop.run_id("app"), parent, outputs=[table("t")])
    for assertion in ("has_lineage: shop.submit", feeds("job: shop.submit", "dataset: t")):
        assert findings(assertion, task)
        assert not findings(assertion, task, child)
        assert not findings(assertion, task + child)


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1, max_size=8))
def test_feeds_is_the_transitive_closure(links):
    events = [
        event
        for at, (a, b) in enumerate(links)
        for event in shop.task_run(f"j{at}", inputs=[table(f"t{a}")], outputs=[table(f"t{b}", c=[f"t{a}.c"])])
    ]
    reached = {b for a, b in links if a == 0}
    for _ in links:
        reached |= {b for a, b in links if a in reached}
    for column in ("", ", column: c"):
        assert (not findings(feeds(f"dataset: t0{column}", f"dataset: t1{column}"), events)) == (1 in reached)


def test_has_lineage(pipeline):
    assert not findings("has_lineage: shop.sum", pipeline)
    (finding,) = findings("has_lineage: shop.*", pipeline)
    assert (finding.rule, finding.job) == ("lineage-missing", "shop.tidy")
    (finding,) = findings("has_lineage: shop.summ", pipeline)
    assert (finding.message, finding.hint) == ("no task of that name has events", "Did you mean 'shop.sum'?")


def test_every_successful_run_must_have_lineage():
    events = shop.task_run("load", ends="FAIL")
    assert findings("has_lineage: shop.load", events)[0].message.endswith("no run of it succeeded")
    events += shop.task_run("load", at=3, outputs=[table("t")])
    assert not findings("has_lineage: shop.load", events)
    events += shop.task_run("load", at=5)
    (finding,) = findings("has_lineage: shop.load", events)
    assert finding.message == "1 of its 3 runs succeeded with no input and no output"


def test_a_stubbed_task_is_not_evaluated_and_a_silenced_one_fails():
    stubbed = Capture.of(made.dag_run(*made.task_run()), made.ledger(made.execution(stubbed="returns")))
    assert [finding.severity for finding in findings("has_lineage: etl.load", stubbed)] == ["unchecked"]
    silenced = Capture.of(made.dag_run(), made.ledger(replace(made.execution(), silenced="by policy")))
    assert "events turned off" in findings("has_lineage: etl.*", silenced)[0].message
