import json
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lineproof.engine import environment
from lineproof.model.errors import LineproofError
from lineproof.model.scenario import Setup
from lineproof.model.secrets import connection_secrets


@pytest.mark.parametrize(
    "name",
    [
        "database.sql_alchemy_conn",
        "Database.SQL_Alchemy_Conn_Cmd",
        "core.sql_alchemy_conn",
        "core.executor",
        "openlineage.transport",
        "openlineage.config_path",
        "openlineage.config_conn_id",
    ],
)
def test_settings_that_could_reach_the_users_systems_are_refused(name):
    with pytest.raises(LineproofError, match="cannot be changed"):
        environment.config_variables({name: "x"})


def test_a_log_level_that_would_hide_the_providers_warnings_is_refused():
    with pytest.raises(LineproofError, match="must be INFO or DEBUG"):
        environment.config_variables({"logging.logging_level": "ERROR"})


@pytest.mark.parametrize("name", ["AIRFLOW_HOME", "OPENLINEAGE_URL", "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN"])
def test_env_is_no_way_round_that(name):
    with pytest.raises(LineproofError, match=f"env cannot set {name}"):
        environment.setup_variables(Setup(env={name: "x"}))


def test_only_settings_that_are_read_at_import_need_another_host():
    setup = Setup(config={"openlineage.emission_policy": "[]", "openlineage.namespace": "other"})
    assert environment.import_time_variables(setup) == {"AIRFLOW__OPENLINEAGE__NAMESPACE": "other"}


@given(st.text(min_size=1).filter(lambda text: text not in ("postgres", "user", "host", "db")))
def test_a_password_is_found_in_either_spelling_of_a_connection(password):
    uri = f"postgres://user:{quote(password, safe='')}@host/db"
    as_json = json.dumps({"conn_type": "postgres", "password": password})
    assert [secret.value for secret in connection_secrets({"a": uri, "b": as_json})] == [password] * 2


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("http://host?api_key=k1&region=eu&token_url=u", ["k1"]),
        ('{"extra": "{\\"nested\\": {\\"client_secret\\": \\"s1\\"}}"}', ["s1"]),
        ("postgres://postgres:postgres@host/db", []),
        ("{not json", []),
    ],
)
def test_what_counts_as_a_secret(text, values):
    assert [secret.value for secret in connection_secrets({"c": text})] == values
