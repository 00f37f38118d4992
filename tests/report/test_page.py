"""What each view of the page shows, in Chromium and Firefox."""

import json

import pytest

from lineproof.captures import Capture, save
from lineproof.model.audit import Audit, TableAccess
from lineproof.model.findings import CheckOutcome, Finding, Location, ScenarioVerdict, Verdict
from lineproof.model.ledger import Secret
from lineproof.output.html import write_report
from support import airflow_events as made
from support import shop
from support.regressions import capture_path

LABELS = "#timeline .label"
NODE_NAMES = ".node text:first-of-type"


def test_a_finding_is_shown_beside_its_event(visit, failing):
    page = visit(failing)
    page.shows("#verdict", "Failed")
    page.click("#findings .row", "task.retries")
    page.shows("#detail h2", "shop.load, try 2")
    page.shows(".card:first-of-type .versus pre", "3", "1")
    page.mentions(".card:first-of-type", "shop.yaml:7")
    page.mentions("#detail [aria-selected=true]", "COMPLETE")
    page.shows(".line.flagged", "retries: 1")
    (line,), (pane,) = page.boxes(".line.flagged"), page.boxes(".json")
    assert pane["top"] <= line["top"] < line["bottom"] <= pane["bottom"]
    page.shows(".remark", 'pool is missing: expected "small"', "expected 3")
    page.mentions(".json", f"ticket: {2**60 + 1}weight: 1.0")


def test_findings_with_one_cause_fold_into_one_row(visit, write):
    events = [event for name in "abc" for event in shop.task_run(name, task={"queue": "fast"})]
    expected = "dag: shop\nruns: [{task: [a, b, c], start: {run.facets.airflow.task.queue: slow}}]"
    page = visit(write(shop.dag_run() + events, expected), "#findings")
    page.shows("#findings .row .dim", "3 findings like this, in shop.a, shop.b and 1 more job")
    page.focus("#findings .tree")
    page.press("RIGHT", "END")
    page.shows("#detail h2", "shop.c, try 1")


def test_the_timeline_draws_folds_and_follows_the_keyboard(visit, failing):
    page = visit(failing, "#timeline")
    page.shows(LABELS, "shop · first", "extract", "load", "try 1", "try 2")
    whole, *_, last = page.boxes(".span")
    assert (last["x"] - whole["x"]) / whole["width"] == pytest.approx(0.5, abs=0.01)
    assert last["width"] / whole["width"] == pytest.approx(0.25, abs=0.01)
    page.click(LABELS, "load")
    page.shows(LABELS, "shop · first", "extract", "load")
    page.shows("#timeline .pill", "2")
    page.press("RIGHT", "DOWN")
    page.shows("#detail h2", "shop.load, try 1")
    page.click("input[name=faulty]")
    page.shows(LABELS, "shop · first", "load", "try 2")


def test_the_graph_runs_from_writer_to_dataset_to_reader(visit, failing):
    page = visit(failing, "#graph")
    page.find(".node")
    lefts = dict(zip(page.texts(NODE_NAMES), (box["x"] for box in page.boxes(".node")), strict=True))
    assert sorted(lefts, key=lefts.get) == ["shop", "extract", "orders", "load"]
    page.mentions(".node.error", "2 errors")
    page.click(".node.dataset")
    page.shows("#detail h3, #detail li", "Written by", "shop.extract", "Read by", "shop.load")


def test_the_graph_shows_columns_and_their_sources(visit, write):
    orders = shop.table("orders", "id", "amount", "note")
    totals = shop.table("totals", "key", "total", key=["orders.id"], total=["orders.amount"])
    chart = shop.table("chart", height=["totals.total"])
    events = shop.task_run("sum", inputs=[orders], outputs=[totals])
    events += shop.task_run("draw", inputs=[shop.table("totals")], outputs=[chart], at=3)
    page = visit(write(shop.dag_run() + events), "#graph")
    page.click(".node.dataset", "totals")
    page.shows("#detail td", "key", "orders.id", "total", "orders.amount")
    page.click("#detail td .link", "total")
    page.shows(".node title", "totals.total", "orders.amount", "chart.height")
    page.shows("#detail h3, #detail li", "Comes from", "orders.amount", "Feeds", "chart.height")
    page.click("input[name=columns]")
    page.mentions("#graph .bar-top", "3 jobs, 3 datasets")
    page = visit(write(shop.dag_run() + events), "#graph?columns=1")
    page.mentions("#graph .bar-top", "5 columns")
    assert len(page.texts(".edge.column")) == 3


def test_the_graph_lists_its_gaps(visit, write):
    events = shop.dag_run() + shop.task_run("tidy", task={"operator_class": "BashOperator"})
    page = visit(write(events), "#graph")
    page.click("#graph .link", "Gaps")
    page.shows("#detail h3, #detail li", "Tasks with no lineage, by operator", "BashOperator: shop.tidy")


def test_a_cycle_in_the_graph(visit, write):
    table = [shop.table("orders")]
    page = visit(write(shop.events("merge", shop.run_id(), {}, inputs=table, outputs=table)), "#graph")
    page.shows("#verdict", "Passed")
    page.shows(".edge.data", "", "")


def test_long_names_keep_the_part_in_which_they_differ(visit, write):
    regions = ["americas", "europe"]
    name = "load_the_daily_partition_of_the_orders_table_from_the_{}_region_into_the_warehouse_staging_area"
    events = [event for region in regions for event in shop.task_run(name.format(region))]
    page = visit(write(shop.dag_run() + events), "#graph")
    for region in regions:
        page.mentions(NODE_NAMES, region)
    page.open_tab("Timeline")
    page.find(LABELS, "europe")
    in_sight = """
        const part = [...document.querySelectorAll("#timeline .label span")]
            .find((one) => one.textContent.includes(arguments[0]));
        const word = new Range(), at = part.textContent.indexOf(arguments[0]);
        word.setStart(part.firstChild, at);
        word.setEnd(part.firstChild, at + arguments[0].length);
        const right = (thing) => thing.getBoundingClientRect().right;
        return right(word) < Math.min(right(part), right(part.closest(".name")));
    """
    assert all(page.script(in_sight, region) for region in regions)


def test_coverage_lists_the_fields_that_nothing_checks(visit, failing):
    page = visit(failing, "#coverage")
    page.search("task.")
    page.shows("#coverage .row .mono", "task.task_id", "task.ticket", "task.weight")
    page.click("#coverage .row .mono", "task.weight")
    page.shows(".line.pointed", "weight: 1.0")
    page.click("input[name=covered]")
    page.mentions("#coverage .row", "task.retries1 of 6 values")


def test_a_failed_scenario_names_each_findings_task_and_try_and_links_to_it(visit, failing):
    page = visit(failing, "#scenarios")
    page.click("#scenarios .row", "failed")
    page.shows("#detail h2", "shop")
    page.shows(".card > .link", "shop.load, try 2", "shop.load, try 2")
    page.click(".card > .link")
    page.shows("#detail h2", "shop.load, try 2")
    page.mentions("#detail [aria-selected=true]", "COMPLETE")


def test_another_producers_failure_has_a_row_among_the_scenarios(visit, write):
    spark = shop.events("spark_app", shop.run_id("spark"), {}, ends=None)
    page = visit(write(shop.dag_run() + shop.task_run("load") + spark), "#scenarios")
    page.shows("#verdict", "Failed")
    page.shows("#scenarios .pill:is(.failed, .passed)", "failed", "passed")
    page.click("#scenarios .row", "failed")
    page.shows(".card > .link", "spark_app")


def test_the_outcome_of_every_check_is_shown(visit, tmp_path):
    verdict = Verdict(
        findings=(Finding("not-emitted", "not emitted by this provider", "unchecked", "shop"),),
        scenarios=(
            ScenarioVerdict("shop", "passed", enriched=True),
            ScenarioVerdict("old", "skipped", "needs Airflow 2"),
        ),
        waived=(Finding("event-too-large", "too large", scenario="shop", run_id=shop.run_id("first")),),
        checks=(
            CheckOutcome("runs: shop.load", "passed", "shop"),
            CheckOutcome("runs: shop.poll", "unchecked", "shop", Location("shop.yaml", 9), "no ledger"),
            CheckOutcome("event-too-large", "waived", "shop", reason="known"),
        ),
    )
    write_report([Capture.of(shop.dag_run())], verdict, (), tmp_path / "report.html")
    page = visit(tmp_path / "report.html")
    page.shows("#verdict", "Passed")
    page.mentions("#summary", "3 checks: 1 passed, 1 waived, 1 not evaluated · 1 run")
    page.shows("#notes li", "The loop-facts add-on enriched the events of shop.")
    page.mentions(".card", "event-too-large · waived")
    page.open_tab("Scenarios")
    page.mentions("#scenarios .row:first-child", "needs Airflow 2")
    page.open_tab("Checks")
    page.shows("#checks .label", "not evaluated", "runs: shop.poll", "waived", "event-too-large", "passed")
    page.click("#checks .row", "shop.poll")
    page.shows("#detail dd", "not evaluated", "no ledger", "shop.yaml:9", "shop")


def test_a_failed_check_leads_to_the_findings(visit, failing):
    page = visit(failing, "#checks")
    page.click("#checks [aria-level='2']")
    page.shows("#detail .card > .link", "shop.load, try 2", "shop.load, try 2")


def test_a_stubbed_task_is_marked(visit, write, tmp_path):
    ledger = made.ledger(made.execution(stubbed="returns"))
    save([Capture.of(made.dag_run(*made.task_run()), ledger)], tmp_path / "e.jsonl")
    page = visit(write(tmp_path / "e.jsonl"), "#timeline")
    page.click("#timeline .row", "stubbed")
    page.mentions("#detail dd", "a stub returned a value; the task's own code did not run")
    page.open_tab("Graph")
    page.mentions(".node", "stubbed · 1 run")


def test_the_audit_is_shown_with_its_run(visit, write, tmp_path):
    accesses = (
        TableAccess("read", "main", "orders", "SELECT * FROM orders WHERE key = 'sesame77'"),
        TableAccess("write", "temp", "t", "INSERT INTO t VALUES (1)", optional=True),
    )
    execution = made.execution(audits=(Audit("shop", "sqlite", accesses=accesses),))
    secrets = (Secret("a password", "sesame77"),)
    ledger = made.ledger(execution, scenario={"audited": ("shop",)}, secrets=secrets)
    save([Capture.of(made.dag_run(*made.task_run()), ledger)], tmp_path / "e.jsonl")
    page = visit(write(tmp_path / "e.jsonl"))
    page.shows(".card b", "lineage-omits-table")
    page.shows(
        ".audit h3, .audit td:nth-child(2)", "Audit of shop", "main.orders", "temp.tlineage may leave it out"
    )
    page.mentions(".audit .statement", "SELECT * FROM orders WHERE key = '***'")


def test_event_text_stays_text(visit, write):
    text = '</script><!--<script><img src=x><b id="bold">$title $data ${1}</b>'
    dataset = shop.table(text, text, namespace=text)
    events = shop.task_run(
        text, name=text, task={text: text, "__proto__": {"a": 1}}, outputs=[dataset], ends=None
    )
    page = visit(write(events, "dag: shop\nruns: [{task: load}]"))
    for name in page.texts("#tabs button")[::-1]:
        page.open_tab(name.split()[0])
        page.shows("img, #bold")
    page.click("#timeline .row:last-child .label", text)
    page.mentions(".json", f"{text}: {json.dumps(text)}")
    page.mentions(".json", "__proto__")
    page.search(text[:20])
    page.shows("#matches", "1 run")


@pytest.mark.parametrize(
    "events", [[], [{}], [{"run": {"runId": "x"}, "job": 7, "eventType": [], "inputs": [3]}]], ids=str
)
def test_malformed_events_still_give_a_page(visit, write, events):
    page = visit(write(events))
    page.shows("#verdict", "Failed")
    assert page.find(".card").is_displayed()
    for name in ("Timeline", "Graph", "Coverage"):
        page.open_tab(name)


def test_ten_thousand_runs(visit, write):
    events = shop.dag_run(took=10_001)
    for number in range(10_000):
        task, index = divmod(number, 10)
        events += shop.task_run(
            f"t{task}", instance={"map_index": index}, at=number, ends=None, sql=f"SELECT {number};"
        )
    page = visit(write(events), "#timeline")
    page.mentions("#summary", "10,000 errors")
    page.focus("#timeline .tree")
    page.press("END")
    page.shows("#detail h2", "shop.t999, map index 9, try 1")
    page.mentions(".json", "SELECT 9999;")
    assert page.script("return document.querySelectorAll('*').length") < 2000
    page.search("select 7654;")
    page.shows(LABELS, "shop · first", "t765", "map index 4")
    page.open_tab("Graph")
    page.shows(NODE_NAMES, "t765", "shop")
    page.search("")
    page.mentions("#graph .bar-top", "Showing a part of 1,001 jobs and datasets")


def test_the_real_loop_capture(visit, write):
    page = visit(write(capture_path("loop-shared-runid", "buggy")))
    page.mentions("#notes", "31 executions share 15 runIds")
    page.shows(".card:first-of-type b", page.texts("#findings .label")[0])
    page.mentions("#findings .label", "runid-reused")
