import random
from dataclasses import replace

import pytest

from lineproof.matching import match
from support.recordings import mutants, stable_paths


@pytest.fixture
def survivors():
    """The changes of a stable value that a file lets through: of all values, or of a sample of ``most``."""

    def find(file, capture, most=None):
        runs, found = capture.runs(), []
        assert not [f for f in match(file, runs, capture.ledger) if f.severity == "error"]
        places = [
            (run, event, path)
            for run in runs
            for event in run.events
            for path in stable_paths(event.data)
            if path != ("eventType",)
        ]
        for run, event, path in random.Random(0).sample(places, min(most or len(places), len(places))):
            for data in mutants(event.data, path):
                events = tuple(replace(e, data=data) if e is event else e for e in run.events)
                mutant = [replace(run, events=events) if other is run else other for other in runs]
                if not any(f.severity == "error" for f in match(file, mutant, capture.ledger)):
                    found.append((run.label, event.type, path))
        return found

    return find
