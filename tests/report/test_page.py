"""The page in headless Chromium."""

import json

import pytest

from lineproof.captures import Capture
from lineproof.model.findings import Finding, ScenarioVerdict, Verdict
from lineproof.output.html import write_report
from support import shop

expect = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed").expect
expect.set_options(timeout=30_000)

EXPECTED = """\
dag: shop
runs:
  - task: extract
  - task: load
    each: [{try: 1, ends: FAIL}, {try: 2}]
    complete:
      run.facets.airflow.task: {retries: 3, pool: small}
"""


@pytest.fixture
def write(cli, tmp_path):
    def make(events, expected=None):
        argv = [shop.write(tmp_path / "events.jsonl", events), "--output", tmp_path / "report.html"]
        if expected:
            (tmp_path / "shop.yaml").write_text(expected)
            argv += ["--expected", tmp_path / "shop.yaml"]
        assert cli("report", *argv)[0] in (0, 1)
        return tmp_path / "report.html"

    return make


@pytest.fixture
def failing(write):
    orders = [{"namespace": "db", "name": "orders"}]
    task = {"retries": 1, "weight": 1.0, "ticket": 2**60 + 1}
    events = [
        *shop.dag_run(took=10, tasks={"extract": {"downstream_task_ids": ["load"]}}),
        *shop.task_run("extract", outputs=orders, sql='SELECT "needle"'),
        *shop.task_run("load", task=task, at=3, ends="FAIL", inputs=orders),
        *shop.task_run("load", task=task, at=5, took=2.5, instance={"try_number": 2}, inputs=orders),
    ]
    return write(events, EXPECTED)


def labels(page):
    return page.locator("#timeline .label")


def open_tab(page, name):
    page.locator("#tabs button", has_text=name).click()


def test_a_finding_is_shown_beside_its_event(visit, failing):
    page = visit(failing)
    expect(page.locator("#verdict")).to_have_text("Failed")
    page.locator("#findings .row", has_text="task.retries").click()
    expect(page.locator("#detail h2")).to_have_text("shop.load, try 2")
    expect(page.locator(".card").first.locator(".versus pre")).to_have_text(["3", "1"])
    expect(page.locator(".card").first).to_contain_text("shop.yaml:7")
    expect(page.locator("#detail [aria-selected=true]")).to_contain_text("COMPLETE")
    expect(page.locator(".line.flagged")).to_have_text("retries: 1")
    expect(page.locator(".line.flagged")).to_be_in_viewport()
    expect(page.locator(".remark")).to_have_text(['pool is missing: expected "small"', "expected 3"])
    expect(page.locator(".json")).to_contain_text(f"ticket: {2**60 + 1}weight: 1.0")


def test_the_timeline_draws_folds_and_follows_the_keyboard(visit, failing):
    page = visit(failing, "#timeline")
    expect(labels(page)).to_have_text(["shop · first", "extract", "load", "try 1", "try 2"])
    whole, last = (page.locator(".span").nth(row).bounding_box() for row in (0, 4))
    assert (last["x"] - whole["x"]) / whole["width"] == pytest.approx(0.5, abs=0.01)
    assert last["width"] / whole["width"] == pytest.approx(0.25, abs=0.01)
    labels(page).nth(2).click()
    expect(labels(page)).to_have_text(["shop · first", "extract", "load"])
    expect(page.locator("#timeline .pill")).to_have_text("2")
    for key in ("ArrowRight", "ArrowDown"):
        page.keyboard.press(key)
    expect(page.locator("#detail h2")).to_have_text("shop.load, try 1")
    page.reload()
    expect(page.locator("#timeline [aria-selected=true] .label")).to_have_text("try 1")
    page.get_by_label("with findings").check()
    expect(labels(page)).to_have_text(["shop · first", "load", "try 2"])


def test_search(visit, failing):
    page = visit(failing, "#timeline")
    page.keyboard.press("/")
    page.keyboard.type("LOAD, fail")
    expect(labels(page)).to_have_text(["shop · first", "load", "try 1"])
    page.fill("#search", 'select "needle"')
    expect(page.locator("#matches")).to_have_text("1 run, searching inside events")
    labels(page).get_by_text("extract").click()
    expect(page.locator(".line.hit")).to_contain_text("needle")
    page.fill("#search", "no such thing")
    expect(page.locator("#timeline .empty")).to_have_text("No run matches.")


def test_the_graph_runs_from_writer_to_dataset_to_reader(visit, failing):
    page = visit(failing, "#graph")
    expect(page.locator(".node")).to_have_count(4)
    boxes = [
        page.locator(".node", has=page.locator(f"text:text-is('{name}')"))
        for name in ("shop", "extract", "orders", "load")
    ]
    lefts = [box.bounding_box()["x"] for box in boxes]
    assert lefts == sorted(set(lefts))
    expect(page.locator(".node.error")).to_contain_text("2 errors")
    boxes[2].click()
    expect(page.locator("#detail h3, #detail li")).to_have_text(
        ["Written by", "shop.extract", "Read by", "shop.load"]
    )


def test_a_cycle_in_the_graph(visit, write):
    table = [{"namespace": "db", "name": "orders"}]
    page = visit(write(shop.events("merge", shop.run_id(), {}, inputs=table, outputs=table)), "#graph")
    expect(page.locator("#verdict")).to_have_text("Passed")
    expect(page.locator(".edge.data")).to_have_count(2)


def test_coverage_lists_the_fields_that_nothing_checks(visit, failing):
    page = visit(failing, "#coverage")
    page.fill("#search", "task.")
    fields = page.locator("#coverage .row .mono")
    expect(fields).to_have_text(["task.task_id", "task.ticket", "task.weight"])
    fields.last.click()
    expect(page.locator(".line.pointed")).to_have_text("weight: 1.0")
    page.get_by_label("show covered fields too").check()
    expect(page.locator("#coverage .row", has_text="task.retries")).to_contain_text("1 of 4 values")


def test_a_pass_says_what_was_enriched_waived_unchecked_and_skipped(visit, tmp_path):
    verdict = Verdict(
        findings=(Finding("not-emitted", "not emitted by this provider", "unchecked"),),
        scenarios=(
            ScenarioVerdict("shop", "passed", enriched=True),
            ScenarioVerdict("old", "skipped", "needs Airflow 2"),
        ),
        waived=(Finding("event-too-large", "too large", run_id=shop.run_id("first")),),
    )
    write_report([Capture.of(shop.dag_run())], verdict, (), tmp_path / "report.html")
    page = visit(tmp_path / "report.html")
    expect(page.locator("header")).to_contain_text("Passed lineproof: 2 scenarios 1 unchecked · 1 waived")
    expect(page.locator("#notes")).to_have_text("The loop-facts add-on enriched the events of shop.")
    expect(page.locator(".card")).to_contain_text("event-too-large · waived")
    open_tab(page, "Scenarios")
    expect(page.locator("#scenarios .row").first).to_contain_text("needs Airflow 2")


def test_event_text_stays_text(visit, write):
    text = '</script><!--<script><img src=x><b id="bold">$title $data ${1}</b>'
    dataset = [{"namespace": text, "name": text}]
    events = shop.task_run(
        text, name=text, task={text: text, "__proto__": {"a": 1}}, outputs=dataset, ends=None
    )
    page = visit(write(events, "dag: shop\nruns: [{task: load}]"))
    for name in ("Findings", "Graph", "Coverage", "Scenarios", "Timeline"):
        open_tab(page, name)
        expect(page.locator("img, #bold")).to_have_count(0)
    labels(page).last.click()
    expect(labels(page).last).to_have_text(text)
    expect(page.locator(".json")).to_contain_text(f"{text}: {json.dumps(text)}")
    expect(page.locator(".json")).to_contain_text("__proto__")


@pytest.mark.parametrize(
    "events", [[], [{}], [{"run": {"runId": "x"}, "job": 7, "eventType": [], "inputs": [3]}]], ids=str
)
def test_malformed_events_still_give_a_page(visit, write, events):
    page = visit(write(events))
    expect(page.locator("#verdict")).to_have_text("Failed")
    expect(page.locator(".card").first).to_be_visible()
    for name in ("Timeline", "Graph", "Coverage"):
        open_tab(page, name)


def test_ten_thousand_runs(visit, write):
    events = shop.dag_run(took=10_001)
    for number in range(10_000):
        task, index = divmod(number, 10)
        events += shop.task_run(
            f"t{task}", instance={"map_index": index}, at=number, ends=None, sql=f"SELECT {number};"
        )
    page = visit(write(events))
    expect(page.locator("#summary")).to_contain_text("10,000 errors · 10,001 runs")
    open_tab(page, "Timeline")
    page.locator("#timeline .tree").press("End")
    expect(page.locator("#detail h2")).to_have_text("shop.t999, map index 9, try 1")
    expect(page.locator(".json")).to_contain_text("SELECT 9999;")
    assert page.evaluate("document.querySelectorAll('*').length") < 2000
    page.fill("#search", "select 7654;")
    expect(labels(page)).to_have_text(["shop · first", "t765", "map index 4"])
    open_tab(page, "Graph")
    expect(page.locator(".node")).to_have_count(2)
    page.fill("#search", "")
    expect(page.locator("#graph .bar-top")).to_contain_text("Showing a part of 1,001 jobs and datasets")


def test_the_real_loop_capture(visit, cli, shared, tmp_path):
    cli("report", shared / "regressions/loop-shared-runid/buggy.jsonl", "--output", tmp_path / "report.html")
    page = visit(tmp_path / "report.html")
    expect(page.locator("#notes")).to_contain_text("31 executions share 15 runIds")
    expect(page.locator(".card b").first).to_have_text("runid-reused")
