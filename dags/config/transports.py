"""Which transport each way of configuring one gives, and what Spark jobs are told of it.

lineproof owns the transport of the Airflow that it runs. So the task configures adapters of its own, which
send nothing, and reports what they would use.
"""

import json
import os
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from unittest.mock import patch

import attrs
from airflow.providers.common.compat.sdk import DAG, BaseOperator
from airflow.providers.openlineage import conf
from airflow.providers.openlineage.extractors import OperatorLineage
from airflow.providers.openlineage.plugins.adapter import OpenLineageAdapter
from airflow.providers.openlineage.plugins.listener import get_openlineage_listener
from airflow.providers.openlineage.utils import spark
from openlineage.client.facet_v2 import RunFacet
from openlineage.client.transport import get_default_factory

URL = "http://127.0.0.1"


@attrs.define
class Observed(RunFacet):
    transports: dict
    spark: dict
    settings: dict


def forget_settings():
    for function in vars(conf).values():
        if hasattr(function, "cache_clear"):
            function.cache_clear()


@contextmanager
def configured(**variables):
    """The provider with only these settings. One in lower case is an option of `[openlineage]`."""
    environment = {name: value for name, value in os.environ.items() if "OPENLINEAGE" not in name}
    for name, value in variables.items():
        name = f"AIRFLOW__OPENLINEAGE__{name.upper()}" if name.islower() else name
        environment[name] = value if isinstance(value, str) else json.dumps(value)
    try:
        with patch.dict(os.environ, environment, clear=True):
            forget_settings()
            yield
    finally:
        forget_settings()


def http(endpoint, **auth):
    return {"type": "http", "endpoint": endpoint, "auth": {"type": "airflow_connection_api_key", **auth}}


CONNECTIONS = {
    f"AIRFLOW_CONN_{name.upper()}": {"conn_type": "generic", **fields}
    for name, fields in {
        "whole": {"password": " key-1 ", "extra": {"transport": http("connection")}},
        "named": {"extra": {"token": "key-2", "lineage": " key-3 "}},
        "empty": {},
        **{key: {"extra": {key: " key-2 "}} for key in ("apiKey", "api_key", "token", "access_token")},
        "lower": {"extra": {"apikey": "key-2"}},
    }.items()
}


def chosen(**variables):
    """Each endpoint with its key, as text: the provider would redact `apiKey` in a mapping."""
    with configured(**variables, **CONNECTIONS):
        try:
            config = OpenLineageAdapter().get_openlineage_config()
            if conf.is_disabled():
                return "disabled"
        except Exception as error:
            return type(error).__name__
    if config is None:
        return "left to the client"
    transports = config["transport"].get("transports", [config["transport"]])
    transports = transports.values() if isinstance(transports, dict) else transports
    return [f"{one['endpoint']} {one['auth']['type']} {one['auth']['apiKey']}" for one in transports]


def transports(folder):
    file = folder / "openlineage.yml"
    file.write_text(json.dumps({"transport": http("file", conn_id="token")}))
    option = http("option", conn_id="named", extra_key="lineage")
    usual = [http(name, conn_id=name) for name in ("apiKey", "api_key", "lower", "access_token")]
    return {
        "connection_first": chosen(config_conn_id="whole", config_path=str(file), transport=option),
        "connection_alone": chosen(config_conn_id="whole"),
        "file_second": chosen(config_path=str(file), transport=option),
        "file_alone": chosen(config_path=str(file)),
        "option_third": chosen(transport=option, OPENLINEAGE_CONFIG=str(file)),
        "composite": chosen(transport={"type": "composite", "transports": usual}),
        "named_composite": chosen(transport={"type": "composite", "transports": {"one": usual[0]}}),
        "legacy_file": chosen(OPENLINEAGE_CONFIG=str(file)),
        "legacy_url": chosen(OPENLINEAGE_URL=URL),
        "client_variables": chosen(OPENLINEAGE__TRANSPORT__TYPE="console"),
        "nothing": chosen(OPENLINEAGE__TRANSPORT__TYPE=""),
        "wrong_extra_key": chosen(transport=http("never", conn_id="named", extra_key="other")),
        "connection_without_transport": chosen(config_conn_id="empty"),
        "connection_without_key": chosen(transport=http("never", conn_id="empty")),
        "key_without_connection": chosen(transport=http("never")),
        "not_an_object": chosen(transport=["http"]),
    }


@contextmanager
def as_if_sending_to(transport):
    """A client that has this transport, and cannot emit."""
    client = SimpleNamespace(transport=get_default_factory().create(dict(transport)))
    with patch.object(get_openlineage_listener(), "adapter", OpenLineageAdapter(client)):
        yield


def spark_properties(context):
    plain = {"type": "http", "url": URL, "timeout": 7}
    rich = plain | {
        "endpoint": "events",
        "compression": "gzip",
        "auth": {"type": "api_key", "apiKey": "key-4"},
        "custom_headers": {"team": "sales"},
    }
    console = {"type": "console"}
    own = {"spark.openlineage.transport.type": "file"}

    def lines(properties):
        return sorted(f"{name}={value}".replace(URL, "URL") for name, value in properties.items())

    def for_spark(transport, given):
        with as_if_sending_to(transport):
            return lines(spark.inject_transport_information_into_spark_properties(given, context))

    def for_glue(transport, given):
        with as_if_sending_to(transport):
            return lines(spark.inject_transport_information_into_glue_arguments(given, context))

    def for_emr(given):
        overrides = {"applicationConfiguration": [{"classification": "spark-defaults", "properties": given}]}
        with as_if_sending_to(plain):
            result = spark.inject_transport_information_into_emr_serverless_properties(overrides, context)
        return lines(result["applicationConfiguration"][0]["properties"])

    return {
        "http": for_spark(rich, {"cores": "2"}),
        "composite": for_spark({"type": "composite", "transports": {"main": plain, "log": console}}, {}),
        "composite_without_http": for_spark({"type": "composite", "transports": {"log": console}}, {}),
        "console": for_spark(console, {"cores": "2"}),
        "own": for_spark(plain, own),
        "glue": for_glue(plain, {"--conf": "cores=2", "--job": "sum"}),
        "glue_bare": for_glue(plain, {}),
        "glue_console": for_glue(console, {"--job": "sum"}),
        "glue_own": for_glue(plain, {"--conf": "spark.openlineage.transport.type=file"}),
        "emr": for_emr({"cores": "2"}),
        "emr_own": for_emr(own),
    }


def settings():
    """The legacy variables, and the options that only other providers' operators read."""

    def read(**variables):
        with configured(transport={"type": "console"}, **variables):
            return {
                "disabled": conf.is_disabled(),
                "namespace": conf.namespace(),
                "extractors": sorted(conf.custom_extractors()),
                "source_code": conf.is_source_enabled(),
                "spark_parent": conf.spark_inject_parent_job_info(),
                "spark_transport": conf.spark_inject_transport_info(),
            }

    return {
        "default": read(),
        "legacy": read(
            OPENLINEAGE_DISABLED=" True ",
            OPENLINEAGE_NAMESPACE="old",
            OPENLINEAGE_EXTRACTORS="a.One; b.Two",
            OPENLINEAGE_AIRFLOW_DISABLE_SOURCE_CODE="1",
        ),
        "legacy_short": read(OPENLINEAGE_DISABLED="t", OPENLINEAGE_EXTRACTORS="a.One; "),
        "spark_parent": read(spark_inject_parent_job_info="true"),
        "spark_transport": read(spark_inject_transport_info="true"),
    }


class Observe(BaseOperator):
    def execute(self, context):
        with TemporaryDirectory() as folder:
            self.observed = Observed(transports(Path(folder)), spark_properties(context), settings())

    def get_openlineage_facets_on_complete(self, task_instance):
        return OperatorLineage(run_facets={"observed": self.observed})


with DAG("transports", schedule=None):
    Observe(task_id="observe")
