from pathlib import Path

import pytest
import yaml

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
        "openlineage.config_path_cmd",
        "openlineage.config_conn_id",
    ],
)
def test_settings_that_could_reach_the_users_systems_are_refused(name):
    with pytest.raises(LineproofError, match="cannot be changed"):
        environment.config_variables({name: "x"})


def test_a_log_level_that_would_hide_the_providers_warnings_is_refused():
    with pytest.raises(LineproofError, match="must be INFO or DEBUG"):
        environment.config_variables({"logging.logging_level": "ERROR"})


@pytest.mark.parametrize(
    "name",
    [
        "AIRFLOW_HOME",
        "AIRFLOW_CONFIG",
        "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN",
        "OPENLINEAGE_URL",
        "OPENLINEAGE__TRANSPORT",
        "OPENLINEAGE__transport__url",
    ],
)
def test_env_is_no_way_round_that(name):
    with pytest.raises(LineproofError, match=f"env cannot set {name}"):
        environment.setup_variables(Setup(env={name: "x"}))


def test_only_settings_that_are_read_at_import_need_another_host():
    setup = Setup(config={"openlineage.emission_policy": "[]", "openlineage.namespace": "other"})
    assert environment.import_time_variables(setup) == {"AIRFLOW__OPENLINEAGE__NAMESPACE": "other"}


def test_a_variable_that_a_plugin_names_is_set_before_airflow_starts(tmp_path):
    plugin = tmp_path / "plugin.py"
    plugin.write_text("os.environ['REGION'], Variable.get('tier')")
    setup = Setup(env={"REGION": "eu", "OTHER": "x"}, variables={"tier": "gold", "other": "y"})
    assert environment.import_time_variables(setup, [plugin]) == {"REGION": "eu", "AIRFLOW_VAR_TIER": "gold"}


@pytest.mark.parametrize("name", ["OPENLINEAGE_CONFIG", "AIRFLOW__OPENLINEAGE__CONFIG_PATH"])
def test_a_clients_own_file_keeps_all_but_its_transport(tmp_path, name):
    own = tmp_path / "own.yml"
    own.write_bytes(b"\xef\xbb\xbftransport: {type: kafka, topic: real}\r\ntags: {job: {team: shop}}\r\n")
    ours = environment.http_transport("http://127.0.0.1:1")
    written = environment.transport_variables(tmp_path, ours, ours, {name: str(own)})[name]
    assert yaml.safe_load(Path(written).read_text()) == {"transport": ours, "tags": {"job": {"team": "shop"}}}
    own.unlink()
    with pytest.raises(LineproofError, match="cannot read the OpenLineage client's settings in"):
        environment.transport_variables(tmp_path, ours, ours, {name: str(own)})
