"""Compare what a database recorded of each execution with the lineage of its run and its child runs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from lineproof.captures.summary import RunSummary
from lineproof.model.audit import Audit, TableAccess
from lineproof.model.datasets import Dataset, DatasetId
from lineproof.model.findings import UNUSABLE_INPUT, Finding, Severity
from lineproof.model.ledger import Execution
from lineproof.model.stores import name_parts, parse_namespace
from lineproof.rules.evidence import Evidence, about

#: A table in lower case: its schema, or None where that is unknown, and its name.
Table = tuple[str | None, str]

_SIDES = {"read": "inputs", "write": "outputs"}
_LOOPBACK = frozenset({"", "localhost", "127.0.0.1", "::1"})
_SHOWN = 3
_HINT = "Declare the dataset with inlets, outlets or an extractor, or waive the rule for this task."


def applies(evidence: Evidence) -> bool:
    return evidence.ledger is not None and any(record.audited for record in evidence.ledger.scenarios)


def check(evidence: Evidence) -> Iterator[Finding]:
    if not (ledger := evidence.ledger):
        return
    scenario_of = {(run.dag_id, run.dag_run_id): run.scenario for run in ledger.dag_runs}
    audits: dict[tuple[str | None, str], list[Audit]] = defaultdict(list)
    for execution in ledger.executions:
        for audit in execution.audits:
            audits[scenario_of.get((execution.dag_id, execution.dag_run_id)), audit.connection].append(audit)
    for (scenario, connection), found in audits.items():
        for problem in dict.fromkeys(audit.problem for audit in found if audit.problem):
            message = f"cannot audit the connection {connection!r}: {problem}"
            yield Finding(UNUSABLE_INPUT, message, scenario=scenario)
        if not any(audit.exists for audit in found):
            message = f"the database of {connection!r} never existed, so nothing was audited"
            hint = f"The connection names {found[0].database}."
            yield Finding("audit-incomplete", message, "unchecked", scenario, hint=hint)

    audited = {record.name: record.audited for record in ledger.scenarios}
    children: dict[str | None, list[RunSummary]] = defaultdict(list)
    for run in evidence.runs:
        # A DAG that a task triggers has executions, and so audits, of its own.
        if run.parent and not run.records and run.job.kind != "dag":
            children[run.parent.run_id].append(run)
    for run in evidence.runs:
        if (own := run.execution) and own.executed and not own.stubbed:
            for connection in audited.get(run.scenario or "", ()):
                yield from _check_execution(run, own, connection, children)


def _check_execution(
    run: RunSummary, execution: Execution, connection: str, children: Mapping[str | None, list[RunSummary]]
) -> Iterator[Finding]:
    # A run has several executions only where a runId was reused, and then has the lineage of them all.
    executions = (record for record in run.records if isinstance(record, Execution))
    audits = [audit for one in executions for audit in one.audits if audit.connection == connection]
    finished = execution.state == "success" and not execution.marked
    if not audits:
        if finished:
            message = f"the task succeeded, and there is no record of what it did in {connection!r}"
            hint = "The audit covers the operator's execute(), in the worker's process."
            yield about(run, "audit-incomplete", message, hint=hint)
        return
    if any(audit.problem for audit in audits):
        return
    audit = replace(audits[0], accesses=tuple(access for one in audits for access in one.accesses))
    lineages = [member.lineage for member in _family(run, children)]
    named = {
        "read": _tables((dataset for lineage in lineages for dataset in lineage.inputs), audit),
        "write": _tables((dataset for lineage in lineages for dataset in lineage.outputs), audit),
    }
    # The database also records a statement that failed, which lineage need not report.
    yield from _omitted(run, audit, named, "warning" if execution.state == "failed" else "error")
    gap = next((one.gap for one in audits if one.gap), None)
    if gap:
        yield about(
            run, "audit-incomplete", f"{gap}, so {connection!r} was audited in part", severity="unchecked"
        )
    elif finished:
        for finding in _untouched(run, audit, named):
            if execution.deferrals:
                message = f"{finding.message}, unless its trigger did, which cannot be recorded"
                finding = replace(finding, rule="audit-incomplete", message=message, severity="unchecked")
            yield finding


def _family(run: RunSummary, children: Mapping[str | None, list[RunSummary]]) -> list[RunSummary]:
    family = [run]
    for member in family:
        family += children.get(member.run_id, ())
    return family


def _tables(datasets: Iterable[Dataset], audit: Audit) -> dict[Table, str]:
    """The datasets that are tables of the audited database, each with its name as written."""
    return {table: one.name for dataset in datasets for one in dataset.ids if (table := _table(one, audit))}


def _table(dataset: DatasetId, audit: Audit) -> Table | None:
    namespace = parse_namespace(dataset.namespace)
    *qualifiers, table = name_parts(dataset.name.casefold())
    if audit.scheme == "sqlite":  # The naming convention has no form for it.
        return (None, table) if namespace.scheme == "sqlite" else None
    hosts = {namespace.host.strip("[]").lower(), audit.host.lower()}
    same_server = (len(hosts) == 1 or hosts <= _LOOPBACK) and (namespace.port or "5432") == str(audit.port)
    if audit.host.startswith("/"):  # the folder of a Unix socket
        same_server = namespace.path in (audit.host, f"{audit.host}:{audit.port}")
    if namespace.scheme not in ("postgres", "postgresql") or not same_server:
        return None
    if qualifiers[:-1] not in ([], [audit.database.casefold()]):
        return None
    return (qualifiers[-1] if qualifiers else None), table


def _names(access: TableAccess) -> list[Table]:
    """Each name under which lineage may report an access."""
    names = [(access.schema, access.table), *((None, *alias)[-2:] for alias in access.aliases)]
    return [(schema and schema.casefold(), str(table).casefold()) for schema, table in names]


class _TableSet:
    """A table with an unknown schema matches that table in any schema."""

    def __init__(self, tables: Iterable[Table]) -> None:
        self._tables = set(tables)
        self._names = {name for _, name in self._tables}

    def __contains__(self, table: Table) -> bool:
        schema, name = table
        return name in self._names if schema is None else not self._tables.isdisjoint({table, (None, name)})


def _omitted(
    run: RunSummary, audit: Audit, named: Mapping[str, Mapping[Table, str]], severity: Severity
) -> Iterator[Finding]:
    known = {kind: _TableSet(tables) for kind, tables in named.items()}
    missing: dict[tuple[str, str], TableAccess] = {}
    for access in sorted(audit.accesses, key=lambda access: not access.certain):
        if not access.optional and not any(name in known.get(access.kind, ()) for name in _names(access)):
            missing.setdefault((access.kind, _full_name(access, audit)), access)
    for (kind, name), access in missing.items():
        did, side = "read" if kind == "read" else "wrote", _SIDES.get(kind, kind)
        finding = partial(about, run, path=side, detail=access.statement)
        if access.certain:
            message = f"the task {did} {name!r}, which is not among the {side} of its lineage"
            yield finding("lineage-omits-table", message, severity=severity, hint=_HINT)
        else:
            message = f"this task, or another that ran at the same time, {did} {name!r}"
            hint = "Let the program take its application name from PGAPPNAME, or run such tasks in turn."
            yield finding("audit-incomplete", message, severity="unchecked", hint=hint)


def _untouched(run: RunSummary, audit: Audit, named: Mapping[str, Mapping[Table, str]]) -> Iterator[Finding]:
    # UPDATE, DELETE and MERGE read what they write, so any access bears out an input.
    used = _TableSet(name for access in audit.accesses for name in _names(access))
    changed = _TableSet(name for access in audit.accesses if access.kind != "read" for name in _names(access))
    for kind, touched in (("read", used), ("write", changed)):
        for table, name in named[kind].items():
            if table not in touched:
                did = "only read" if table in used else "never touched"
                message = f"the lineage has {name!r} among its {_SIDES[kind]}, and the task {did} it"
                detail = _statements(audit.accesses, table[1]) or f"It used no table of {audit.database}."
                yield about(run, "lineage-adds-table", message, path=_SIDES[kind], detail=detail)


def _statements(accesses: Sequence[TableAccess], table: str) -> str:
    """The statements that hold the table's name, or else the first few."""
    texts = list(dict.fromkeys(access.statement for access in accesses))
    return "\n".join(([text for text in texts if table in text.casefold()] or texts)[:_SHOWN])


def _full_name(access: TableAccess, audit: Audit) -> str:
    database = audit.database if audit.scheme == "postgres" and access.schema else None
    return ".".join(filter(None, (database, access.schema, access.table)))
