"""Options and fixtures for this repository's own tests."""

from pathlib import Path

import pytest
from hypothesis import settings

pytest_plugins = ["pytester", "support.deploying"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests that take minutes")


def pytest_itemcollected(item):
    if {"example", "run_dag"} & set(getattr(item, "fixturenames", ())):
        item.add_marker("examples")


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and not item.config.getoption("--slow"):
        pytest.skip("takes minutes; pass --slow")


@pytest.fixture(scope="session")
def shared():
    """Public files beside the checkout: other producers' events, the OpenLineage spec, Atlan's mapping."""
    folder = Path(__file__).resolve().parent.parent / "shared"
    if not folder.is_dir():
        pytest.skip("../shared, which holds other producers' events and the OpenLineage schemas, is missing")
    return folder


@pytest.fixture(scope="session")
def example(pytestconfig):
    """A scenario of dags/, run once a session: ``capture, expected_files = example("retries")``."""
    from lineproof.model.errors import LineproofError
    from lineproof.pytest_plugin.project import project_of

    project = project_of(pytestconfig)

    def run(name):
        if isinstance(project.cases, LineproofError):
            raise project.cases
        (case,) = (case for case in project.cases if case.name == name)
        if case.skip:
            pytest.skip(case.skip)
        return project.suite.capture(project.outcome(case)), case.files

    return run


@pytest.fixture
def cli(capsys):
    """Call the command in this process: ``status, out, err = cli("verify", path)``."""
    from lineproof.cli import main

    def call(*argv):
        try:
            status = main([str(arg) for arg in argv])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return call
