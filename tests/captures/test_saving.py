import errno
import json
from dataclasses import replace
from pathlib import Path

import pytest

from lineproof.captures import Capture, ledger_path, save
from lineproof.captures.files import write_atomically
from lineproof.model.errors import LineproofError
from lineproof.model.ledger import LogRecord, Secret
from lineproof.verify import verify
from support.airflow_events import dag_run, execution, facet, ledger, task_run


def scenario(dag="etl", **more):
    return Capture.of(dag_run(*task_run(dag=dag), dag=dag), ledger(execution(dag=dag), dag=dag, **more))


@pytest.mark.parametrize("name", ["run.jsonl", "run.jsonl.gz", "run.json", "run"])
def test_a_capture_comes_back_whole(tmp_path, name):
    capture = scenario(logs=(LogRecord("etl", "INFO", "a", "b"),), scenario={"operator_checks": ("{}",)})
    assert save([capture], tmp_path / "new" / name) == 4
    again = Capture.open(tmp_path / "new" / name)
    assert ledger_path(again.path).name == "run.ledger.json"
    assert again.ledger == capture.ledger
    assert [e.data for e in again.events()] == [e.data for e in capture.events()]


def test_events_are_saved_byte_for_byte(tmp_path):
    text = b'{"b": 1.50, "a": "\\u00e9", "n": 123456789012345678901234567890}\n'
    (tmp_path / "in").write_bytes(text)
    save([Capture.open(tmp_path / "in")], tmp_path / "in")
    assert (tmp_path / "in").read_bytes() == text


def test_an_earlier_ledger_does_not_outlive_its_events(tmp_path):
    save([scenario()], tmp_path / "a.jsonl")
    save([Capture.of(dag_run())], tmp_path / "a.jsonl")
    assert Capture.open(tmp_path / "a.jsonl").ledger is None


def test_the_ledger_holds_no_secret_yet_gives_the_same_verdict(tmp_path):
    secrets = Secret("the password of db", "hunter2-leaked"), Secret("the token of api", "swordfish-kept")
    record = ledger(
        execution(log="tried swordfish-kept and ftp://me:third-one@host"),
        logs=(
            LogRecord(
                "etl", "WARNING", "provider", "no luck with swordfish-kept", exception="hunter2-leaked"
            ),
        ),
        secrets=secrets,
    )
    capture = Capture.of(dag_run(*task_run(note=facet(sql="login 'hunter2-leaked'"))), record)
    save([capture], path := tmp_path / "events.jsonl")
    text = ledger_path(path).read_text()
    assert not any(word in text for word in ("hunter2", "swordfish", "third-one", "the token of api"))
    path.write_text(json.dumps([e.data for e in capture.events()][::-1], indent=1))
    before, after = (
        [replace(f, event=None) for f in verify(c).findings] for c in (capture, Capture.open(path))
    )
    assert sorted(before, key=str) == sorted(after, key=str)
    assert [f.rule for f in after] == ["provider-warning", "secret-leak", "secret-leak"]


def test_a_frozen_capture_of_format_1_still_opens():
    capture = Capture.open(Path(__file__).parent / "frozen/format-1.jsonl")
    assert capture.run(task="load").execution == execution(iteration=2, trajectory=1, deferrals=1)
    assert [f.rule for f in verify(capture).findings] == ["secret-leak", "secret-leak"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            '_ledger": 1',
            '_ledger": 2',
            "this ledger has format 2, and this lineproof reads up to 1. Upgrade lineproof",
        ),
        ("lineproof_ledger", "other", 'is not a ledger: it has no "lineproof_ledger" version'),
        (
            '"task_id": "load"',
            '"task_id": 1',
            r"the ledger is damaged: executions\[0\].task_id must be text",
        ),
        ('"task_id"', '"task"', r"the ledger is damaged: executions\[0\] has no task_id"),
        ('"executions"', '"other"', "the ledger is damaged: it has no executions"),
        ('"provider":', '"provider"', r"a\.ledger\.json:4: the ledger is not JSON"),
    ],
)
def test_a_ledger_that_cannot_be_used_is_refused(tmp_path, old, new, message):
    save([scenario()], tmp_path / "a.jsonl")
    file = tmp_path / "a.ledger.json"
    file.write_text(file.read_text().replace(old, new))
    with pytest.raises(LineproofError, match=message):
        Capture.open(tmp_path / "a.jsonl")


def test_a_ledger_is_never_read_as_events_or_left_out_silently(tmp_path, cli):
    save([scenario()], tmp_path / "a.jsonl")
    assert "is a ledger. Name the events file beside it" in cli("verify", tmp_path / "a.ledger.json")[2]
    assert "Name the events file, not the folder" in cli("verify", tmp_path)[2]


def test_merged_shards_give_the_sum_of_their_verdicts(tmp_path, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save([scenario("a")], "1.jsonl")
    save([scenario("b", state="failed")], "2.jsonl")
    assert cli("merge", "1.jsonl", "2.jsonl", "--events-out", "all.jsonl") == (
        0,
        "Wrote 8 events of 2 captures to all.jsonl, and their ledger to all.ledger.json\n",
        "",
    )
    merged, *shards = (verify(Capture.open(name)) for name in ("all.jsonl", "1.jsonl", "2.jsonl"))
    assert merged.scenarios == (shards[0] + shards[1]).scenarios
    assert [(s.name, s.status) for s in merged.scenarios] == [("a", "passed"), ("b", "failed")]


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (scenario, "both hold etl"),
        (lambda: scenario("b", airflow="2.11.2"), "from Airflow 2.11.2"),
        (lambda: Capture.of([]), "has none"),
    ],
)
def test_what_cannot_be_merged(tmp_path, other, message):
    with pytest.raises(LineproofError, match=message):
        save([scenario(), other()], tmp_path / "all.jsonl")
    assert list(tmp_path.iterdir()) == []


def test_a_failed_write_loses_nothing(tmp_path):
    (path := tmp_path / "file").write_text("old")
    path.chmod(0o600)

    def chunks():
        yield b"new"
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(LineproofError, match=f"cannot write {path}: No space left on device"):
        write_atomically(path, chunks())
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")
    write_atomically(path, "new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)
