"""What goes wrong before an Airflow is reached."""

import socket

import pytest

from lineproof.collector.server import Collector
from lineproof.engine.remote import RemoteEngine, api
from lineproof.engine.remote.site import seconds
from lineproof.model.errors import LineproofError


@pytest.fixture(autouse=True)
def no_credentials(monkeypatch):
    for name in (api.TOKEN, api.USERNAME, api.PASSWORD, "LINEPROOF_API_KEY"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def closed_port(monkeypatch):
    monkeypatch.setattr(api, "RETRY", api.RETRY.new(backoff_factor=0))
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


def error_of(url):
    with pytest.raises(LineproofError) as raised:
        RemoteEngine(url, collector_port=0)
    return str(raised.value)


@pytest.mark.parametrize(
    "url", ["", "airflow", "ftp://{}", "{}", "http://", "http://127.0.0.1:port", "http://["]
)
def test_a_url_that_is_none_is_refused(url, closed_port):
    assert error_of(url.format(closed_port)) == "the Airflow URL must look like https://airflow.example.com"


def test_credentials_in_the_url_are_refused_and_not_repeated(closed_port):
    assert error_of(f"http://admin:hunter2@{closed_port}") == (
        "the Airflow URL must not hold credentials; "
        "set LINEPROOF_AIRFLOW_USERNAME and LINEPROOF_AIRFLOW_PASSWORD"
    )


def test_a_token_that_cannot_be_a_header_is_not_repeated(closed_port, monkeypatch):
    monkeypatch.setenv(api.TOKEN, "hunter2\nhunter3")
    assert error_of(f"http://{closed_port}") == (
        "LINEPROOF_AIRFLOW_TOKEN must hold the token alone, with no spaces or line breaks"
    )


@pytest.mark.parametrize("ending", ["", "/", "/api/v2", "/api/v1/", "/home?status=all"])
def test_an_airflow_that_is_down_is_named(closed_port, ending):
    message = error_of(f"http://{closed_port}{ending}")
    assert message.startswith(f"cannot reach Airflow at http://{closed_port}: ")
    assert message.endswith("Connection refused")


def test_a_server_that_is_not_airflow_is_named():
    with Collector(print) as other:
        assert error_of(other.url) == (
            f"found no Airflow at {other.url}: /api/v2/version answered 404 and /api/v1/version answered "
            "404. Give the address of its home page; behind a gateway, set LINEPROOF_AIRFLOW_TOKEN"
        )


@pytest.mark.parametrize(
    ("duration", "expected"),
    [
        (None, None),
        ("PT1.5S", 1.5),
        ("P1DT2H3M", 93780),
        ({"days": 1, "seconds": 1, "microseconds": 0}, 86401),
    ],
)
def test_durations_are_read_in_both_spellings(duration, expected):
    assert seconds(duration) == expected
