import html
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from support import shop
from support.browsers import BROWSERS, Page, launch


@pytest.fixture(scope="package", params=BROWSERS)
def browser(request):
    with launch(request.param) as browser:
        yield browser


@pytest.fixture
def visit(browser):
    """Open a report afresh. A script error or a blocked resource fails the test."""
    page = Page(browser)

    def open_page(file, address=""):
        assert not page.texts(".broken")
        browser.get("about:blank")
        browser.get(file.as_uri() + address)
        return page

    yield open_page
    broken = page.texts(".broken")
    browser.get("about:blank")
    assert not broken


@pytest.fixture(params=["src", "srcdoc"])
def visit_framed(browser, tmp_path, request):
    """Open a report as a CI system shows an artifact: from its server, in a frame with no origin."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    page = Page(browser)

    def open_page(file, allow="allow-scripts"):
        source = file.name if request.param == "src" else html.escape(file.read_text(encoding="utf-8"))
        frame = f'<iframe sandbox="{allow}" width="1200" height="650" {request.param}="{source}"></iframe>'
        (tmp_path / "viewer.html").write_text(f'<meta charset="utf-8">{frame}', encoding="utf-8")
        browser.get(f"http://127.0.0.1:{server.server_port}/viewer.html")
        browser.switch_to.frame(0)
        return page

    yield open_page
    server.shutdown()
    server.server_close()
    broken = page.texts(".broken")
    browser.get("about:blank")
    assert not broken


@pytest.fixture
def write(cli, tmp_path):
    """Write the report of some events, or of a saved capture."""

    def make(events, expected=None):
        path = shop.write(tmp_path / "events.jsonl", events) if isinstance(events, list) else events
        argv = [path, "--output", tmp_path / "report.html"]
        if expected:
            (tmp_path / "shop.yaml").write_text(expected)
            argv += ["--expected", tmp_path / "shop.yaml"]
        assert cli("report", *argv)[0] in (0, 1)
        return tmp_path / "report.html"

    return make


@pytest.fixture
def failing(write):
    """The second try of shop.load has two errors."""
    orders = [{"namespace": "db", "name": "orders"}]
    task = {"retries": 1, "weight": 1.0, "ticket": 2**60 + 1}
    events = [
        *shop.dag_run(took=10, tasks={"extract": {"downstream_task_ids": ["load"]}}),
        *shop.task_run("extract", task={"retries": 10}, outputs=orders, sql='SELECT "needle"'),
        *shop.task_run("load", task=task, at=3, ends="FAIL", inputs=orders),
        *shop.task_run("load", task=task, at=5, took=2.5, instance={"try_number": 2}, inputs=orders),
    ]
    expected = """\
dag: shop
runs:
  - task: extract
  - task: load
    each: [{try: 1, ends: FAIL}, {try: 2}]
    complete:
      run.facets.airflow.task: {retries: 3, pool: small}
"""
    return write(events, expected)
