"""A real scenario's events, changed on purpose and judged again."""

import copy
from dataclasses import replace

import pytest
from packaging.version import Version

from lineproof.captures import Capture
from lineproof.model.values import dig
from lineproof.verify import verify

GONE = object()
TI = ("run", "facets", "airflow", "taskInstance")
TASK = ("run", "facets", "airflow", "task")
JOB = ("job", "facets", "airflow")


def needs_a_runid_for_each_iteration(capture):
    if Version(capture.provider).release < (2, 21):
        pytest.skip("before provider 2.21, iterations share runIds, so there is no sound capture to break")


class Tampered:
    def __init__(self, capture, files):
        self.original, self.files, self.ledger = capture, files, capture.ledger
        self.events = copy.deepcopy([event.data for event in capture.events()])
        self._lines = {event.location.line: at for at, event in enumerate(capture.events())}

    def select(self, event_type=None, **run):
        """The events of the runs that fit. There must be some."""
        places = [
            self._lines[event.location.line]
            for one in self.original.runs(**run)
            for event in one.events
            if event_type in (None, event.type)
        ]
        assert places
        return [self.events[at] for at in places]

    def put(self, events, path, value):
        for event in events:
            parent = event
            for key in path[:-1]:
                parent = parent.setdefault(key, {})
            if value is GONE:
                del parent[path[-1]]
            else:
                parent[path[-1]] = value

    def holding(self, path):
        return [event for event in self.events if dig(event, *path) is not None]

    def drop(self, events):
        self.events = [event for event in self.events if not any(event is gone for gone in events)]

    def verdict(self, *, ledger=True):
        return verify(Capture.of(self.events, self.ledger if ledger else None), self.files)

    def errors(self, **options):
        """Those of the rules and of the scenario's own file, which must not rely on the shared checks."""
        found = [finding for finding in self.verdict(**options).findings if finding.severity == "error"]
        return [one for one in found if "_shared.yaml" not in str(one.location)]

    def change_ledger(self, execution, **fields):
        changed = tuple(replace(e, **fields) if e is execution else e for e in self.ledger.executions)
        self.ledger = replace(self.ledger, executions=changed)
