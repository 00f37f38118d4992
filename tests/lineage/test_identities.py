"""One dataset under two identities."""

import pytest

from lineproof.captures import Capture
from lineproof.lineage import Graph, split_identities
from support import shop

PG = "postgres://db:5432"


def splits(*datasets):
    """Each dataset is used by a job of its own, in a capture of its own."""
    captures = [
        Capture.of(shop.events(f"job{at}", shop.run_id(at), {}, outputs=[dataset]))
        for at, dataset in enumerate(datasets)
    ]
    return list(split_identities(Graph.of(captures)))


def named(text, **more):
    namespace, name = text.split()
    return shop.table(name, namespace=namespace, **more)


@pytest.mark.parametrize(
    ("one", "other", "difference"),
    [
        ("postgres://localhost:5432 a.b.t", "postgres://127.0.0.1:5432 a.b.t", "the host's name"),
        ("mysql://[::1]:3306 a.t", "mysql://localhost:3306 a.t", "the host's name"),
        (f"{PG} a.b.t", "postgres://db a.b.t", "the port"),
        (f"{PG} a.b.t", f"{PG} b.t", "the database or schema"),
        (f"{PG} a.b.t", f"{PG}/a b.t", "the database or schema"),
        (f"{PG} a.b.t", f"{PG} A.B.T", "letter case"),
        (f"{PG} a.b.t", "postgres://DB:5432 a.b.t", "letter case"),
        (f"{PG} a.b.t", f'{PG} "a"."b"."t"', "how they are written"),
        (f"{PG} a.b.t", "postgresql://db a.b.t", "the scheme and the port"),
        ("s3://bucket a/b.csv", "s3a://bucket /a/b.csv", "the scheme"),
        ("file /data/a.csv", "file://localhost /data/a.csv", "the host's name"),
    ],
)
def test_a_split_is_one_warning_that_names_both_jobs(one, other, difference):
    (finding,) = splits(named(one), named(other))
    assert (finding.rule, finding.severity) == ("dataset-identity-split", "warning")
    assert finding.message.endswith(f"differ only in {difference}")
    assert "(job0)" in finding.message
    assert "(job1)" in finding.message


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (f"{PG} a.b.t", f"{PG} a.b.t"),
        (f"{PG} a.b.t", "postgres://db:5433 a.b.t"),
        (f"{PG} a.b.t", "postgres://replica:5432 a.b.t"),
        (f"{PG} a.b.t", f"{PG} other.b.t"),
        (f"{PG} a.b.t", f"{PG} a.staging.t"),
        (f"{PG} a.t", "mysql://db:5432 a.t"),
        ("s3://bucket A/b.csv", "s3://bucket a/b.csv"),
        ("s3://bucket orders.csv", "s3://bucket old.orders.csv"),
        ("kafka://k:9092 Orders", "kafka://k:9092 orders"),
        ("sqlite:///one.db main.t", "sqlite:///two.db main.t"),
    ],
)
def test_different_datasets_are_no_split(one, other):
    assert splits(named(one), named(other)) == []


def test_a_symlink_joins_two_identities():
    assert splits(named(f"{PG} a.b.t", also=("postgres://db", "b.t")), named("postgres://db b.t")) == []


def test_many_tables_of_one_name_give_one_warning_for_the_short_name():
    assert len(splits(named(f"{PG} t"), *(named(f"{PG} shop.tenant{n}.t") for n in range(20)))) == 1
