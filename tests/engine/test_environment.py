import pytest

from lineproof.engine import environment
from lineproof.model.errors import LineproofError
from lineproof.model.scenario import Setup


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
