"""The examples in the README and in the pages on running are executed, and every link leads somewhere."""

import re
from pathlib import Path
from types import SimpleNamespace

import pytest

from lineproof.captures import Capture
from lineproof.rules.evidence import about
from lineproof.settings import Settings, load_settings
from support.airflow_events import dag_run
from support.projects import write

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def block(page, language):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)[1]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


def test_the_readme_lists_every_page_and_shows_a_real_file():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
    text = (ROOT / "expected_events/mapping/mapped_group.yaml").read_text()
    assert block("README.md", "yaml") == text.partition("known_bugs:")[0]


def test_the_documented_defaults_are_the_defaults(tmp_path, monkeypatch):
    (tmp_path / "pyproject.toml").write_text(block("docs/running.md", "toml"))
    (tmp_path / "plugins").mkdir()
    write(tmp_path / "config/airflow_local_settings.py", "")
    monkeypatch.chdir(tmp_path)
    assert load_settings() == Settings(max_event_bytes=1 << 20, file=Path("pyproject.toml"))


@pytest.mark.airflow
def test_the_python_example(monkeypatch):
    monkeypatch.chdir(ROOT)
    names = {}
    exec(block("docs/running.md", "python"), names)
    assert [(one.name, one.status) for one in names["verdict"].scenarios] == [("mapped_group", "passed")]


@pytest.mark.airflow
def test_the_fixture_example(run_dag):
    names = {}
    exec(block("docs/pytest.md", "python"), names)
    names["test_the_second_try_recovers"](run_dag)


def test_the_rule_that_contributors_are_shown():
    names = {"about": about}
    exec(block("docs/contributing.md", "python"), names)

    def found(dag):
        run = next(iter(Capture.of(dag_run(dag=dag)).index().by_id.values()))
        return [finding.rule for finding in names["check"](SimpleNamespace(runs=[run]))]

    assert (found("etl"), found("etl ")) == ([], ["padded-job-name"])
