"""Ways to break the events of the emission policy's scenarios. Each gives the finding that must follow."""

import json
import uuid
from dataclasses import replace

from lineproof.model.values import dig, path_text
from support.tampering import GONE, TASK, Tampered

# What each flag adds to the events, and a value to put there where the flag is off.
PLACES = {
    "extractor": (
        ("run", "facets", "unknownSourceAttribute"),
        {"unknownItems": [{"name": "PythonOperator"}]},
    ),
    "source": (("job", "facets", "sourceCode"), {"language": "python", "sourceCode": "def write(): ..."}),
    "hooks": (("outputs",), [{"namespace": "file", "name": "/data/report.csv"}]),
    "full": ((*TASK, "do_xcom_push"), True),
    "inputs": (("inputs",), [{"namespace": "file", "name": "/data/orders.csv"}]),
}


class Broken(Tampered):
    """In each method, ``task`` is a task's id, or None for the DAG run."""

    def __init__(self, example, name):
        super().__init__(*example(name))
        self._example, self._dag = example, name

    def job(self, task):
        return f"{self._dag}.{task}" if task else self._dag

    def flip(self, task, shown):
        """Take away what a flag adds if the task's last event has it, and otherwise add it."""
        path, value = PLACES[shown]
        event = self.select("COMPLETE", task=task)[-1]
        off = [] if isinstance(value, list) else GONE
        self.put([event], path, off if dig(event, *path) else value)
        return "field-mismatch", self.job(task), path_text(path)

    def silence(self, task):
        self.drop([event for event in self.events if event["job"]["name"] == self.job(task)])
        return "missing-run", self.job(task), None

    def voice(self, task):
        """Give a silent task, or DAG, the events of one that is not."""
        lender = Broken(self._example, "policy_conf")
        lent = "authored" if task else None
        events = lender.select(job=lender.job(lent))
        words = {
            events[0]["run"]["runId"]: str(uuid.uuid5(uuid.NAMESPACE_URL, self.job(task))),
            lender.ledger.dag_runs[0].dag_run_id: self.ledger.dag_runs[0].dag_run_id,
            "policy_conf": self._dag,
            "authored": task or "authored",
        }
        text = json.dumps(events)
        for old, new in words.items():
            text = text.replace(old, new)
        self.events += json.loads(text)
        return "unexpected-run", self.job(task), None

    def never_run(self, task):
        for execution in self.ledger.executions:
            if execution.task_id == task:
                self.change_ledger(execution, executed=False, state="skipped")
        return "execution-mismatch", self.job(task), None

    def answer(self, kind, wrong):
        path = ("run", "facets", "policy_answers", "calls", kind)
        self.put(self.select(task="reader_control"), path, wrong)
        return "field-mismatch", self.job("reader_control"), path_text(path)

    def relog(self, text, level, task=None):
        """Give the records that hold ``text`` another level or, with None, remove them."""
        logs = self.ledger.logs
        assert any(text in record.message for record in logs)
        changed = (replace(record, level=level) if text in record.message else record for record in logs)
        self.ledger = replace(self.ledger, logs=tuple(record for record in changed if record.level))
        return "log-mismatch", self.job(task), None
