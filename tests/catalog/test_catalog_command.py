import json
import re
from dataclasses import replace
from pathlib import Path

import pytest

from lineproof.captures import Capture, save
from lineproof.catalog import assets_of, load_consumer
from lineproof.model.ledger import Ledger, Secret
from support import shop
from support.airflow_events import execution, ledger, task_run

DOCS = (Path(__file__).parents[2] / "docs/catalog.md").read_text(encoding="utf-8")
# A mapping as users of version 1 wrote it. It must load in every later release.
FROZEN = """\
version: 1
name: Ledgerly
task:
  type: Step
  properties:
    id: {assigned: true}
    reads: {from: "inputs[].name", as: set}
    steward: {from: [run.facets.owner.name, run.facets.airflow.task.owner], if_empty: nobody owns it}
    finished: {from: eventTime, event: end, as: time}
"""
TABLE = """\
Step shop.load (namespace default)
  id                 (assigned by Ledgerly)
  reads              ["customers", "orders"]
  steward            (empty)
  finished           2025-03-01T00:00:02+00:00
  last run status    COMPLETE
  last run duration  1.000 s

Ledgerly would show 1 asset. These properties would be empty:
  Step.steward, in 1 of 1: nobody owns it (nothing at run.facets.owner.name or run.facets.airflow.task.owner)
"""


@pytest.fixture
def events(tmp_path):
    inputs = [{"namespace": "db", "name": name} for name in ("orders", "customers")]
    return shop.write(tmp_path / "events.jsonl", shop.dag_run() + shop.task_run("load", inputs=inputs))


@pytest.mark.parametrize(
    "text", [FROZEN, "\ufeff" + FROZEN.replace("\n", "\r\n\r\n")], ids=["clean", "windows"]
)
def test_a_users_mapping_as_a_table(cli, events, tmp_path, text):
    (tmp_path / "ledgerly.yaml").write_bytes(text.encode())
    assert cli("catalog", events, "--consumer", tmp_path / "ledgerly.yaml") == (0, TABLE, "")


def test_json(cli, events):
    status, out, _ = cli("catalog", events, "--consumer", "Atlan", "--format", "json", "--job", "*.load")
    [asset] = json.loads(out)["assets"]
    assert status == 0
    assert (asset["type"], asset["last_run"]["status"], asset["last_run"]["duration"]) == (
        "AirflowTask",
        "COMPLETE",
        1,
    )
    assert list(asset["properties"]) == list(load_consumer().types["task"].properties)
    assert (asset["properties"]["name"], asset["properties"]["qualifiedName"]) == ("load", None)
    assert asset["assigned"] == ["qualifiedName", "airflowDagQualifiedName"]
    assert asset["empty"]["airflowTaskQueue"] == "nothing at run.facets.airflow.task.queue"


@pytest.mark.parametrize("format", ["text", "json"])
def test_secrets_and_escape_codes_are_not_printed(cli, tmp_path, format):
    sql = "COPY 'postgres://app:uri-pass@db/x' PASSWORD 'stored-pass' \x1b[2J"
    ledger = Ledger("3.4.1", "2.21.0", secrets=(Secret("a password", "stored-pass"),))
    save([Capture.of(shop.task_run("load", sql=sql), ledger)], tmp_path / "events.jsonl")
    _, out, _ = cli("catalog", tmp_path / "events.jsonl", "--format", format)
    assert "COPY 'postgres://app:***@db/x' PASSWORD '***' \\" in out
    assert not re.search("-pass|\x1b", out)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version: 1", "version: 2", "1: this lineproof reads version 1 of mapping files, not 2"),
        ("task:", "tasks:", "3: unknown key 'tasks'. Did you mean 'task'?"),
        ("event: end", "evnt: end", "9: unknown key 'evnt'. Did you mean 'event'?"),
        ("event: end", "event: last", "9: `event` must be one of any, end, start, not 'last'"),
        ("{assigned: true}", "{as: text}", "6: id needs either `from`, or `assigned: true` alone"),
        ("{assigned: true}", "job.name", "6: `id` must be a table of keys and values, not 'job.name'"),
        ("as: set", "max_emails: 3", "7: `max_emails` needs `as: owners`"),
        ("as: set", "max_emails: 0", "7: `max_emails` must be a number above 0, not 0"),
        ("inputs[].name", "[job.name, 3]", "7: `from` must be a path in an event"),
        ("nobody owns it", "{<3: [x]}", "8: `<3` must be text"),
        ("inputs[].name", "inputs[0].name", "7: `from` must be a path in an event, such as"),
        ("nobody owns it", "{three: x}", "8: 'three' is not a range of versions"),
        ("finished:", "reads:", "9: duplicate key 'reads'"),
        ("name: Ledgerly", "name: [x]", "2: `name` must be text"),
    ],
)
def test_a_mistake_in_a_mapping_names_its_line(cli, events, tmp_path, old, new, message):
    (mapping := tmp_path / "ledgerly.yaml").write_text(FROZEN.replace(old, new))
    status, out, err = cli("catalog", events, "--consumer", mapping)
    assert (status, out) == (2, "")
    assert err.startswith(f"lineproof: error: {mapping}:{message}")


@pytest.mark.parametrize(
    "content",
    [b"", b"- a", b"name: x", b"\xff\xfen\x00", b"[" * 5000, b"a: 2024-13-45"],
    ids=range(6),
)
def test_a_file_that_is_no_mapping(cli, events, tmp_path, content):
    (mapping := tmp_path / "m.yaml").write_bytes(content)
    status, _, err = cli("catalog", events, "--consumer", mapping)
    assert (status, str(mapping) in err) == (2, True)


def test_nothing_to_show_is_an_error(cli, events, tmp_path):
    spark = shop.write(tmp_path / "spark.jsonl", shop.events("app", shop.run_id(), {}))
    for argv, message in (
        ([spark], f"{spark} holds no run that Atlan reads: no dag or task run"),
        ([events, "--job", "load"], "no job is named 'load'; jobs are named like 'shop.load'"),
        ([events, "--consumer", "atlas"], "no consumer 'atlas': give atlan, or the path of a mapping file"),
    ):
        assert cli("catalog", *argv) == (2, "", f"lineproof: error: {message}\n")


def test_the_docs_give_each_propertys_paths():
    for section, asset_type in zip(
        re.split("### Airflow\\w+", DOCS)[1:], load_consumer().types.values(), strict=True
    ):
        rows = [line for line in section.split("\n## ")[0].splitlines() if line.startswith("| `")]
        for name, source in asset_type.properties.items():
            [row] = [row for row in rows if f"`{name}`" in row.split("|")[1]]
            assert all(f"`{path}`" in row for path in source.paths)
            assert ("assigned by Atlan" in row) == (not source.paths)


def test_the_mapping_in_the_docs_works(cli, events, tmp_path):
    (mapping := tmp_path / "m.yaml").write_text(re.search(r"```yaml\n(version.*?)```", DOCS, re.S)[1])
    status, out, _ = cli("catalog", events, "--consumer", mapping)
    assert (status, '["customers", "orders"]' in out) == (0, True)


def test_of_two_scenarios_that_share_run_ids_the_later_is_read(cli, tmp_path):
    def scenario(name, at, ends):
        record = ledger(execution(at=at))
        named = {"scenarios": (replace(record.scenarios[0], name=name),)}
        named["dag_runs"] = (replace(record.dag_runs[0], scenario=name),)
        return Capture.of(task_run(at, ends), replace(record, **named))

    save([scenario("etl[a]", 1, "FAIL"), scenario("etl[b]", 10, "COMPLETE")], tmp_path / "e.jsonl")
    [asset] = assets_of(Capture.open(tmp_path / "e.jsonl"), load_consumer())
    assert (asset.status, asset.duration) == ("COMPLETE", 1)
