"""Runs one scenario with some faults switched on, and keeps Airflow warm between runs."""

import hashlib
import itertools
import time
from dataclasses import dataclass, replace
from pathlib import Path

from lineproof import LineproofError, Suite

#: A loaded machine must not make Airflow or the provider give up on an event.
PATIENT = {"openlineage.execution_timeout": "600", "core.task_success_overtime": "600"}


@dataclass(frozen=True)
class Trial:
    #: The rules that it broke.
    broken: tuple
    timed_out: bool
    reached: frozenset
    seconds: float


class Trials:
    """``counted`` holds the rules whose errors count, or is None for all."""

    def __init__(self, request, settings, overlay, counted=None):
        self._request = replace(request, config={**request.config, **PATIENT}, cores=1)
        self._settings = settings
        self._overlay = overlay
        self._counted = counted
        self._suites = {}
        self._numbers = itertools.count()
        self.cases = {case.name: case for case in self._suite(frozenset()).runnable_cases()}

    def close(self):
        while self._suites:
            self._suites.popitem()[1].close()

    def at_start(self):
        """The faults on lines that run as the provider is imported. They need an Airflow of their own."""
        return _keys(self._overlay / "reached-at-start")

    def fingerprint(self, name):
        """Changes with any file that the scenario's verdict depends on."""
        case = self.cases[name]
        files = [case.source, *(Path(file.path) for file in case.files)]
        files += [self._settings.expected / "_shared.yaml", *sorted(self._settings.plugins.glob("*.py"))]
        return hashlib.sha256(b"".join(file.read_bytes() for file in files if file.is_file())).hexdigest()[
            :12
        ]

    def run(self, name, faults=frozenset()):
        early = frozenset(faults & self.at_start())
        notes = self._overlay / f"reached-{next(self._numbers)}"
        case = self.cases[name]
        variables = {"FAULTS_ON": " ".join(faults), "FAULTS_REACHED": str(notes)}
        setup = replace(case.scenario.setup, env={**case.scenario.setup.env, **variables})
        began = time.monotonic()
        try:
            suite = self._suite(early, case.source)
            began = time.monotonic()
            (outcome,) = suite.engine.run([replace(case.scenario, setup=setup)])
            findings = suite.judge(case, suite.capture(outcome)).findings
            rules = {finding.rule for finding in findings if finding.severity == "error"}
            counted = rules if self._counted is None else rules & {*self._counted, "scenario-aborted"}
        except LineproofError:
            self._drop(early)
            counted = {"cannot-run"}
        seconds = time.monotonic() - began
        timed_out = seconds >= (setup.timeout or self._settings.timeout)
        return Trial(tuple(sorted(counted)), timed_out, _keys(notes) | early, seconds)

    def _suite(self, early, source=None):
        """The Airflow that started with these faults. Most serve one DAG file, so it parses only that."""
        suite = self._suites.get(early)
        if suite and suite.request.paths in (self._request.paths, (source,)):
            return suite
        paths = (source,) if early and not suite else self._request.paths
        for other in [key for key in self._suites if key]:
            self._drop(other)
        config = {**self._request.config, "faults.on": " ".join(early)}
        suite = self._suites[early] = Suite(
            replace(self._request, paths=paths, config=config), self._settings
        )
        suite.runnable_cases()
        return suite

    def _drop(self, early):
        if early in self._suites:
            self._suites.pop(early).close()


def _keys(file):
    return frozenset(file.read_text().split()) if file.exists() else frozenset()
