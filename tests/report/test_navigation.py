"""The page's address, search and keyboard, in Chromium and Firefox, and in a sandboxed frame."""

import pytest

from support import shop

LABELS = "#timeline .label"


def choose_two_runs_and_go_back(page):
    page.open_tab("Timeline")
    page.click(LABELS, "extract")
    page.shows("#detail h2", "shop.extract, try 1")
    page.click(LABELS, "try 1")
    page.shows("#detail h2", "shop.load, try 1")
    page.script("history.back()")
    page.shows("#detail h2", "shop.extract, try 1")
    page.shows("#timeline [aria-selected=true] .label", "extract")


def test_back_and_forward_go_through_what_was_chosen(visit, failing):
    page = visit(failing)
    choose_two_runs_and_go_back(page)
    page.browser.forward()
    page.shows("#detail h2", "shop.load, try 1")


def test_a_series_of_arrow_keys_is_one_step_back(visit, failing):
    page = visit(failing, "#timeline")
    page.click(LABELS, "extract")
    page.press("DOWN", "DOWN", "DOWN")
    page.shows("#detail h2", "shop.load, try 2")
    page.browser.back()
    page.shows("#detail h2", "shop.extract, try 1")


@pytest.mark.parametrize(
    ("tab", "row", "text", "heading", "marked"),
    [
        ("Scenarios", "#scenarios .row", "shop", "shop", "#scenarios [aria-selected=true]"),
        ("Graph", ".node", "orders", "orders", ".node.lit"),
        ("Coverage", "#coverage .mono", "dag.owner", "shop, first", ".line.pointed"),
    ],
)
def test_the_address_gives_the_same_view(visit, failing, tab, row, text, heading, marked):
    page = visit(failing)
    page.open_tab(tab)
    page.click(row, text)
    page.find(marked)
    before = page.texts(f"#detail h2, #tabs [aria-selected=true], {marked}")
    assert page.texts("#detail h2") == [heading.partition(",")[0]]
    visit(failing, page.address).shows(f"#detail h2, #tabs [aria-selected=true], {marked}", *before)


def test_the_address_keeps_the_search_and_the_event_tab(visit, failing):
    page = visit(failing, "#timeline")
    page.search("load, try 1 ")
    page.shows(LABELS, "shop · first", "load", "try 1")
    page.click(LABELS, "try 1")
    page.click("#detail [role=tab]", "FAIL")
    page = visit(failing, page.address)
    page.shows(LABELS, "shop · first", "load", "try 1")
    page.shows("#detail [aria-selected=true]", "FAIL")
    assert page.find("#search").get_property("value") == "load, try 1 "


@pytest.mark.parametrize(
    "address", ["#nowhere", "#findings/run/999?event=7", "#findings/constructor/0?q=%E0"]
)
def test_a_wrong_address_shows_the_first_error(visit, failing, address):
    page = visit(failing, address)
    page.shows("#detail h2", "shop.load, try 2")
    page.mentions("#tabs [aria-selected=true]", "Findings")


def test_a_search_narrows_every_tab(visit, write):
    events = shop.dag_run() + shop.task_run("other", task={"elsewhere": 1}, ends=None)
    for at, ends in enumerate(("COMPLETE", "FAIL"), 2):
        events += shop.task_run("batch.process", task={f"only_{ends}": 1}, at=at, ends=ends)
    events += shop.events("spark_app", shop.run_id("spark"), {}, ends=None)
    for event in events[3:7]:
        event["eventTime"] = event["eventTime"][:19]  # no time zone: an error in each event
    page = visit(write(events, "dag: shop\nruns: [{task: other}]"), "#timeline")
    page.mentions("#tabs", "Scenarios 2")
    everything = int(page.texts("#tabs .dim")[1])
    page.press("/", "process, iteration 2, FAIL")
    page.shows("#matches", "1 run")
    page.shows(LABELS, "shop · first", "loop batch", "iteration 2 (inferred)", "process")
    page.open_tab("Findings")
    left = len(page.wait(lambda: page.texts("#findings .row:not([aria-expanded])")))
    page.mentions("#tabs", f"Findings {left} of {everything}")
    page.mentions("#findings .pill", " of ")
    page.open_tab("Scenarios")
    page.shows("#scenarios .label", "shop")
    page.open_tab("Graph")
    page.shows(".node title", "shop.batch.process", "shop")
    page.open_tab("Coverage")
    page.mentions("#coverage .bar-top", "in 1 run")
    page.mentions("#coverage .row", "task.only_FAIL0 of 2 values")
    assert not {"task.only_COMPLETE", "task.elsewhere"} & set(page.texts("#coverage .mono"))


@pytest.mark.parametrize("query", ['"retries":1', '"retries": 1', "retries: 1", "RETRIES : 1"])
def test_a_key_with_its_value_is_found_and_marked(visit, failing, query):
    page = visit(failing, "#timeline")
    page.search(query)
    page.shows(LABELS, "shop · first", "load", "try 1", "try 2")
    page.click(LABELS, "try 1")
    page.shows("#detail h2", "shop.load, try 1")
    page.shows(".line.hit", "retries: 1")


def test_a_search_looks_inside_events_when_no_run_has_the_name(visit, failing):
    page = visit(failing, "#timeline")
    page.search('select "needle"')
    page.shows("#matches", "1 run, searching inside events")
    page.click(LABELS, "extract")
    page.mentions(".line.hit", "needle")
    page.search("no such thing (")
    page.shows("#timeline .empty", "No run matches.")


def test_tabs_work_by_keyboard(visit, failing):
    page = visit(failing, "#timeline/run/1")
    page.focus("#tabs [aria-selected=true]")
    page.press("RIGHT", "RIGHT")
    page.shows("#tabs [aria-selected=true]", "Graph")
    page.has_focus("Graph")
    page.press("HOME", "TAB")
    page.has_focus("Search")
    page.focus("#detail [role=tab]", "START")
    page.press("RIGHT", "ENTER")
    page.mentions(".json", 'eventType: "COMPLETE"')
    page.has_focus("COMPLETE")


def test_the_graph_works_by_keyboard_and_keeps_the_focus(visit, failing):
    page = visit(failing, "#graph")
    page.find(".node")
    page.focus("#graph .link", "Fit")
    page.press("TAB")
    page.press("HOME", "RIGHT")
    page.has_focus("task shop.extract")
    page.press("RIGHT", "SPACE")
    page.shows("#detail h2", "orders")
    page.has_focus("dataset orders")
    page.press("TAB")
    page.has_focus("shop.extract")
    page.press("ENTER")
    page.shows("#detail h2", "shop.extract")
    page.press("TAB")
    page.has_focus("orders")


def test_the_page_works_in_a_sandboxed_frame(visit_framed, failing):
    page = visit_framed(failing)
    page.shows(".line.flagged", "retries: 1")
    choose_two_runs_and_go_back(page)
    page.search("needle")
    page.mentions(".line.hit", "needle")
    page.open_tab("Graph")
    page.click(".node.dataset")
    page.shows("#detail h2", "orders")


def test_without_scripts_the_verdict_is_still_shown(visit_framed, failing):
    page = visit_framed(failing, allow="")
    text = page.browser.find_element("css selector", "body").text
    assert "Failed" in text
    assert "2 errors" in text
    assert "The details need JavaScript" in text
