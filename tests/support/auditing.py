"""Record what some code does to a database, and compare it with lineage that the test gives."""

from lineproof.audit import recording
from support.airflow_events import dag_run, execution, findings, ledger, task_run

_RULES = ("lineage-omits-table", "lineage-adds-table", "audit-incomplete", "unusable-input")


def recorded(work, connections=("db",)):
    audits = []
    with recording(connections, audits.append):
        work()
    return tuple(audits)


def with_datasets(events, namespace, inputs="", outputs=""):
    """``inputs`` and ``outputs`` are names, separated by spaces."""
    for side, names in (("inputs", inputs), ("outputs", outputs)):
        events[-1][side] = [{"namespace": namespace, "name": name} for name in names.split()]
    return events


def audited_ledger(audits, **fields):
    return ledger(execution(audits=audits, **fields), scenario={"audited": ("db",)})


def audit_findings(audits, namespace, inputs="", outputs="", more=(), **fields):
    events = dag_run(*with_datasets(task_run(), namespace, inputs, outputs), *more)
    return [found for found in findings(events, audited_ledger(audits, **fields)) if found.rule in _RULES]


def differences(*args, **fields):
    """Each finding in short: ``omits inputs NAME``, ``adds outputs NAME``, or its rule and severity."""
    return sorted(
        f"{f.rule.split('-')[1]} {f.path} {f.message.split(chr(39))[1]}"
        if f.rule.startswith("lineage-")
        else f"{f.rule} {f.severity}"
        for f in audit_findings(*args, **fields)
    )
