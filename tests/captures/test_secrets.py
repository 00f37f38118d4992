import ast
import base64
import gzip
import html
import json
import re
import shlex
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lineproof.captures import Capture, save
from lineproof.captures.secrets import Secrets, may_hold_credentials
from lineproof.model.audit import Audit, TableAccess
from lineproof.model.ledger import LogRecord, Secret
from lineproof.model.secrets import environment_secrets, is_sensitive
from lineproof.rules.names import UNWAIVABLE
from support.airflow_events import dag_run, execution, facet, ledger, task_run
from support.datasets import source, table
from support.projects import lineproof, write_dag, write_expected


def values(env, conf=None):
    return {secret.value for secret in environment_secrets(env, conf)}


def connection(**fields):
    return {"AIRFLOW_CONN_SHOP": json.dumps({"conn_type": "postgres", **fields})}


def test_every_key_that_the_installed_airflow_masks_is_sensitive():
    if not (spec := find_spec("airflow")):
        pytest.skip("needs Airflow")
    maskers = (Path(folder).rglob("secrets_masker.py") for folder in spec.submodule_search_locations)
    words = {
        word
        for files in maskers
        for file in files
        for node in ast.parse(file.read_text()).body
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]).startswith("DEFAULT_SENSITIVE_FIELD")
        for word in ast.literal_eval(node.value.args[0])
    }
    assert "password" in words
    for word in words:
        assert all(map(is_sensitive, (word, word.title().replace("_", ""), f"extra__http__{word}"))), word


@pytest.mark.parametrize(
    ("env", "found"),
    [
        (
            {"AIRFLOW_CONN_A": "mysql://etl:p%40ssw0rd@db/shop?api_key=k-12345&mode=strict"},
            "p@ssw0rd k-12345",
        ),
        ({"AIRFLOW_CONN_A": "postgres://postgres:postgres@host/db", "AIRFLOW_CONN_B": "{not json"}, ""),
        ({"AIRFLOW_CONN_A": "spark://https://etl:hunter22@master"}, "hunter22"),
        (connection(extra={"headers": {"X-Auth-Token": "t-12345", "Accept": "text/csv"}}), "t-12345"),
        (connection(extra=json.dumps({"hosts": [{"clientSecret": "c-12345"}]})), "c-12345"),
        (connection(extra={"token_url": "https://id.example.com/t"}), "https://id.example.com/t"),
        (connection(extra={"proxies": {"https": "gate:3128"}, "max_tokens": 100000}), "gate:3128"),
        (connection(login="loader", password="loader"), ""),
        (connection(password=12345678), "12345678"),
        ({"AIRFLOW_VAR_DB_PASSWORD": "v-12345", "AIRFLOW_VAR_REGION": "europe"}, "v-12345"),
        ({"AIRFLOW_VAR_JOB": '{"db": {"passwd": "n-12345", "user": "loader"}}'}, "n-12345"),
        ({"AIRFLOW_VAR_PIN": "p-12345", "AIRFLOW__CORE__SENSITIVE_VAR_CONN_NAMES": "x, pin"}, "p-12345"),
        (
            {"GITHUB_TOKEN": "g-12345", "TOKEN_FILE": "/run/token", "TOKENIZERS_PARALLELISM": "false"},
            "g-12345",
        ),
        ({"SLACK_WEBHOOK_URL": "https://example.com/h"}, "https://example.com/h"),
        ({"HTTPS_PROXY": "http://me:h-12345@gate", "no_proxy": "example.com"}, "h-12345"),
        ({"AIRFLOW__API_AUTH__JWT_SECRET": "j-12345", "AIRFLOW__SECRETS__BACKEND": "my.Vault"}, "j-12345"),
    ],
)
def test_what_is_secret(env, found):
    assert values(env) == set(found.split())


@given(st.text().map("p{}d".format))
def test_a_password_is_found_in_either_form_of_a_connection(password):
    assert password in values({"AIRFLOW_CONN_A": f"postgres://user:{quote(password, safe='')}@host/db"})
    assert password in values(connection(password=password))


def test_the_parts_of_a_secret_and_the_conf():
    key = "-----BEGIN KEY-----\nAAAABBBBCCCCDDDDEEEE\n-----END KEY-----"
    extra = {"dsn": "host=db password=d-12345", "auth_header": "Bearer b-12345", "private_key": key}
    assert values(connection(extra=extra)) >= {"d-12345", "b-12345", "AAAABBBBCCCCDDDDEEEE"}
    assert environment_secrets({}, {"table": "orders", "api_key": "c-12345"}) == (
        Secret("the api_key of the DAG run's conf", "c-12345"),
    )


WRITERS = (
    str,
    repr,
    json.dumps,
    quote,
    shlex.quote,
    html.escape,
    lambda text: repr({"a": "'\"", "b": text + "'\""}),
    lambda text: repr(text.encode()),
    lambda text: json.dumps(json.dumps({"a": repr(text)})),
)


@given(st.text("'\"\\ \n\t%&<é€😀a", max_size=6), st.sampled_from(WRITERS))
def test_a_secret_is_found_and_masked_however_it_is_escaped(middle, write):
    secrets = Secrets([Secret("a token", value := f"QQQ{middle}ZZZ")])
    text = f"before {write(value)} after"
    assert list(secrets.find({"key": text}))
    assert not re.search("QQQ|ZZZ", secrets.mask(text))
    assert re.fullmatch(r"before .*\*\*\*.* after", secrets.mask(text))


@pytest.mark.parametrize("user", ["a", "ab", "abc"])
def test_a_password_in_a_basic_header(user):
    header = "Basic " + base64.b64encode(f"{user}:correct-horse".encode()).decode()
    assert Secrets([Secret("a password", "correct-horse")]).occur_in(header.encode())


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("jdbc:oracle:thin:scott/ti@ger@//db:1521/x", "jdbc:oracle:thin:scott/***@//db:1521/x"),
        ("jdbc:oracle:thin:@db:1521/x", None),
        ("oci://registry:1.2@sha512:0f", None),
        ("{'user': 'a', 'password': 'hunter2'}", "{'user': 'a', 'password': '***'}"),
        ("the key is correct-hor... and ...t-horse", "the key is ***... and ...***"),
    ],
)
def test_masking(text, masked):
    assert Secrets([Secret("a password", "correct-horse")]).mask(text) == (masked or text)


SECRET = "QQQQQ'\"é/ZZZZZ"


def leaking(text):
    """A DAG run with the text wherever a producer could put it, and with a fault at each of those places."""
    orders = table(f"shop.{text}", ["id", text], links=[(f"hive://{quote(text)}", "None.t")])
    totals = table("shop.public.totals", ["id"], lineage={text: [source(table(text), repr(text))]})
    errors = [{"errorMessage": f"near {text!r}", "task": f"COPY t PASSWORD '{text}'"}]
    facets = {
        "extractionError": facet(failedTasks=1, errors=errors),
        "errorMessage": facet(message=text, stackTrace=f"ValueError: {'x' * 150}{text!r}"),
        "nominalTime": facet("https://openlineage.io/spec/facets/1-0-1/NominalTimeRunFacet.json", x=1),
        "note": facet(**{text: [text, {"nested": json.dumps({"value": text})}]}),
        "long": facet(**{f"at{n}": "y" * n + text + "y" * 300 for n in range(30, 210, 9)}),
    }
    facets["nominalTime"]["nominalStartTime"] = text
    task = [data | {"inputs": [orders, orders], "outputs": [totals]} for data in task_run(**facets)]
    for data in task:
        data["job"]["facets"] |= {"sql": facet(query=text), "ownership": facet(owners=[{"name": text}])}
    log = LogRecord("etl", "WARNING", "provider", f"bad {text!r}", exception=text)
    secrets = (Secret("the password of connection db", SECRET),)
    statement = "UPDATE users SET key = '{}'".format(text.replace("'", "''"))
    audit = Audit("db", "postgres", "db", 5432, "shop", (TableAccess("write", "public", "users", statement),))
    audited = execution(log=text, audits=(audit, replace(audit, gap=text)))
    record = ledger(audited, logs=(log,), secrets=secrets, scenario={"audited": ("db",)})
    return Capture.of(dag_run(*task), record)


def unpacked(page):
    """A report holds its data gzipped, in base64."""
    packed = re.findall(r"H4sI[A-Za-z0-9+/=]+", page)
    assert packed
    return page + "".join(gzip.decompress(base64.b64decode(chunk)).decode() for chunk in packed)


@pytest.mark.parametrize(
    "command",
    [
        "verify bad.jsonl --expected expected_events",
        "verify bad.jsonl --expected expected_events --format json",
        "report bad.jsonl --expected expected_events -o page.html",
        "diff good.jsonl bad.jsonl",
        "diff bad.jsonl good.jsonl --format markdown",
        "diff good.jsonl bad.jsonl --format json",
        "matrix bad.jsonl --expected expected_events --format json",
        "lineage bad.jsonl",
        "lineage bad.jsonl --format json",
        "lineage bad.jsonl --format mermaid",
        "lineage bad.jsonl --upstream shop.QQ",
        "catalog bad.jsonl",
        "record bad.jsonl --expected new",
        "record bad.jsonl --expected new WAIVED",
        "record bad.jsonl --expected new --flat WAIVED",
        "record bad.jsonl --expected expected_events --update WAIVED",
        "merge bad.jsonl --events-out all.jsonl",
    ],
)
def test_no_command_shows_or_writes_a_secret(tmp_path, monkeypatch, cli, command):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    save([leaking("harmless")], "good.jsonl")
    save([leaking(SECRET)], "bad.jsonl")
    wrong = "{job: {facets: {sql: {query: other}}}, run: {facets: {note: {absent: 1}, long: 1}}, inputs: []}"
    write_expected(tmp_path, "etl", f"runs: [{{task: load, start: {wrong}}}]")
    rules = {
        finding["rule"] for finding in json.loads(cli("verify", "bad.jsonl", "--format=json")[1])["findings"]
    }
    assert "secret-leak" in rules
    assert "UPDATE users SET key = '***'" in cli("verify", "bad.jsonl")[1]
    waivers = " ".join(f"--waive {rule} * known" for rule in rules - UNWAIVABLE)
    status, out, err = cli(*command.replace("WAIVED", waivers).split())
    assert status < 2 or "--upstream" in command, err
    files = {file: file.read_text() for file in tmp_path.rglob("*.*") if file.suffix != ".jsonl"}
    texts = [out, err, *(unpacked(text) if file.suffix == ".html" else text for file, text in files.items())]
    assert re.findall(".{0,60}(?:QQQQQ|ZZZZZ).{0,30}", "\n".join(texts)) == []


def test_an_error_shows_no_secret_of_the_environment(cli, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "k-12345")
    assert cli("verify", "k-12345.jsonl")[2] == "lineproof: error: ***.jsonl: no such file or folder\n"


@pytest.mark.airflow
def test_a_run_shows_no_secret_of_a_task_or_of_a_file_that_does_not_import(tmp_path):
    write_dag(tmp_path, "broken", top="raise ValueError(os.environ['SHOP_API_KEY'])")
    write_dag(tmp_path, "etl", "raise ValueError(os.environ['AIRFLOW_VAR_JOB'], dag_run.conf)")
    setup = 'variables: {job: \'{"db": {"passwd": "QQQQQ2"}}\'}\nconf: {auth_header: QQQQQ3}'
    write_expected(tmp_path, "etl", f"{setup}\nruns: [{{task: work}}]")
    options = ("--cores", 1, "--events-out", "e.jsonl", "--report", "page.html")
    status, output = lineproof(tmp_path, "run", *options, env={"SHOP_API_KEY": "QQQQQ1"})
    assert status == 2, output
    assert "ValueError: ***" in output
    assert "the event holds the passwd of Variable job" in output
    saved = (tmp_path / "e.ledger.json").read_text() + unpacked((tmp_path / "page.html").read_text())
    assert "QQQQQ" not in output + saved


def test_a_password_field_is_masked_though_no_ledger_knows_it():
    facet = {"dbPassword": "hunter-two", "token": "{{ conn.api.password }}", "tokens": "many"}
    assert may_hold_credentials(json.dumps(facet, separators=(",", ":")).encode())
    assert Secrets().mask_value(facet) == facet | {"dbPassword": "***"}
