"""Find one table under two identities, which splits its lineage in a catalog."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

from lineproof.lineage.graph import Graph
from lineproof.lineage.symlinks import main_identities
from lineproof.model.datasets import DatasetId
from lineproof.model.findings import Finding
from lineproof.model.stores import name_parts, parse_namespace

_LOOPBACK = frozenset({"localhost", "127.0.0.1", "[::1]", "0.0.0.0"})
_SAME_SCHEME = {"postgresql": "postgres", "s3a": "s3", "s3n": "s3", "gcs": "gs", "sqlserver": "mssql"}
# A catalog, a database and a schema. A name with more parts is compared whole.
_MAX_QUALIFIERS = 3
_JOBS_NAMED = 3


class Split(NamedTuple):
    """Two identities that are probably one dataset, and the jobs that use each."""

    one: DatasetId
    other: DatasetId
    jobs: tuple[str, ...]
    other_jobs: tuple[str, ...]
    #: What they differ in: ``host``, ``port``, ``database or schema``...
    differences: tuple[str, ...]

    def __str__(self) -> str:
        sides = (self.one, self.jobs), (self.other, self.other_jobs)
        one, other = (f"{key.name!r} in {key.namespace!r} ({_listed(jobs)})" for key, jobs in sides)
        return f"{one} and {other} differ only in {' and '.join(self.differences)}"


class _Address(NamedTuple):
    """Where a dataset is, in one standard form."""

    scheme: str
    host: str
    port: str
    #: The database and schema of a table, as far as they are given.
    qualifiers: tuple[str, ...]
    name: str


def split_identities(graph: Graph) -> Iterator[Finding]:
    for split in find_splits(graph):
        yield Finding(
            "dataset-identity-split",
            f"one dataset has two identities: {split}",
            "warning",
            job=split.jobs[0],
            hint="A catalog shows two datasets, with no lineage between them. Give both jobs the same "
            "connection and the full name, or send a symlinks facet.",
        )


def find_splits(graph: Graph) -> list[Split]:
    """An identity is reported once: with the first that has its address, or else a more complete one."""
    main = main_identities(graph)
    jobs: dict[DatasetId, set[str]] = defaultdict(set)
    for step in graph.steps:
        for dataset in (*step.inputs, *step.outputs):
            jobs[main[dataset]].add(step.job.name)
    names = {dataset: tuple(sorted(found)) for dataset, found in jobs.items()}
    addresses = {identity: _address(identity) for identity in sorted(main) if main[identity] in jobs}
    first: dict[_Address, DatasetId] = {}
    more_complete: dict[_Address, DatasetId] = {}
    for identity, address in addresses.items():
        first.setdefault(address, identity)
    for address, identity in first.items():
        for shorter in _shorter(address):
            if shorter in first and main[first[shorter]] != main[identity]:
                more_complete.setdefault(shorter, identity)
    splits: dict[frozenset[DatasetId], Split] = {}
    for identity, address in addresses.items():
        other = more_complete.get(address) if first[address] == identity else first[address]
        if other and main[other] != main[identity]:
            used_by = names[main[identity]], names[main[other]]
            split = Split(identity, other, *used_by, tuple(_differences(identity, other)))
            splits.setdefault(frozenset((main[identity], main[other])), split)
    return list(splits.values())


def _address(dataset: DatasetId) -> _Address:
    scheme, host, port, path, store = parse_namespace(dataset.namespace)
    if scheme in _SAME_SCHEME:
        scheme, *_, store = parse_namespace(_SAME_SCHEME[scheme])
    host = host.lower().removesuffix(".")
    host = "localhost" if host in _LOOPBACK or (scheme == "file" and not host) else host
    path = path.rstrip("/")
    if store.holds != "tables" if store else "/" in dataset.name:
        # Letter case counts in paths, object keys and topics.
        return _Address(scheme, host, port, (), f"{path}/{dataset.name.strip('/')}".lstrip("/"))
    parts = name_parts(dataset.name.casefold())
    if not (store and path):
        host += path  # such as the file of a SQLite database
    elif parts[0] != (database := path.lstrip("/").casefold()) or len(parts) == 1:
        parts = (database, *parts)
    return _Address(scheme, host, port, parts[:-1], parts[-1])


def _shorter(address: _Address) -> Iterator[_Address]:
    """The address without its port, without some of its qualifiers, or without both."""
    count = len(address.qualifiers)
    for size in range(count + 1) if count <= _MAX_QUALIFIERS else (count,):
        for qualifiers in combinations(address.qualifiers, size):
            for port in {address.port, ""}:
                if size < count or port != address.port:
                    yield _Address(address.scheme, address.host, port, qualifiers, address.name)


def _differences(one: DatasetId, other: DatasetId) -> list[str]:
    a, b = parse_namespace(one.namespace), parse_namespace(other.namespace)
    parts = name_parts(one.name), name_parts(other.name)
    pairs = [*zip(*map(reversed, parts), strict=False), (a.host, b.host), (a.path, b.path)]
    differs = {
        "the scheme": a.scheme != b.scheme,
        "the host's name": a.host.lower() != b.host.lower(),
        "the port": a.port != b.port,
        "the database or schema": len(parts[0]) != len(parts[1]) or a.path.strip("/") != b.path.strip("/"),
        "letter case": any(x != y and x.casefold() == y.casefold() for x, y in pairs),
    }
    return [what for what, found in differs.items() if found] or ["how they are written"]


def _listed(jobs: tuple[str, ...]) -> str:
    more = len(jobs) - _JOBS_NAMED
    return ", ".join(jobs[:_JOBS_NAMED]) + (f" and {more:,} more" if more > 0 else "")
