"""Run the project in the environment of a SPEC, and read the result as a column of the matrix."""

from __future__ import annotations

import json
import os
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from lineproof.captures import Capture
from lineproof.diff.matrix import Column
from lineproof.model.errors import LineproofError
from lineproof.model.findings import UNUSABLE_INPUT, Finding, Location, ScenarioVerdict, Verdict
from lineproof.suite.install.environment import PROVIDER, environment, installed_version
from lineproof.suite.install.requirements import AIRFLOW, ProjectRequirements, Spec

_PLACES = ("location", "event")


def run_in(
    spec: Spec,
    project: ProjectRequirements,
    options: Sequence[str],
    events: Path,
    *,
    rebuild: bool,
    progress: Callable[[str], None],
) -> Column:
    """``options`` are those of ``lineproof run``, whose verdict there is the column's."""
    progress(f"== {spec.text}")
    try:
        with environment(spec, project, rebuild=rebuild) as folder:
            progress(f"Environment: {folder}")
            versions = installed_version(folder, AIRFLOW), installed_version(folder, PROVIDER)
            status, result = _run(folder, [*options, f"--events-out={events}"])
    except LineproofError as error:
        progress("The environment could not be built.")
        return _unusable(spec, (None, None), f"the environment could not be built\n{error}")
    if result is None or status not in (0, 1, 2):
        return _unusable(spec, versions, f"`lineproof run` ended with status {status} and no verdict")
    verdict = _verdict(result)
    capture = None
    if verdict.scenarios and events.exists():
        saved = Capture.open(events)
        capture = Capture(saved.path, saved.ledger, name=spec.text)
    return Column(spec.text, *versions, verdict, status, capture)


def _run(folder: Path, options: Sequence[str]) -> tuple[int, dict[str, Any] | None]:
    """The exit status and the JSON verdict. Progress goes to standard error."""
    path = f"{folder / 'bin'}{os.pathsep}{os.environ.get('PATH', os.defpath)}"
    with subprocess.Popen(
        [folder / "bin/lineproof", "run", "--format=json", *options],
        env={**os.environ, "PATH": path, "VIRTUAL_ENV": str(folder)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
    ) as process:
        try:
            output = process.communicate()[0]
        finally:
            process.terminate()  # not kill, so that it stops its Airflow
            process.wait()
    try:
        return process.returncode, json.loads(output)
    except ValueError:
        return process.returncode, None


def _verdict(result: dict[str, Any]) -> Verdict:
    findings = (
        Finding(**{**_known(Finding, one), **{key: Location(**one[key]) for key in _PLACES if key in one}})
        for one in result["findings"]
    )
    scenarios = (ScenarioVerdict(**_known(ScenarioVerdict, one)) for one in result.get("scenarios", ()))
    return Verdict(tuple(findings), tuple(scenarios))


def _known(kind: Any, data: dict[str, Any]) -> dict[str, Any]:
    return {field.name: data[field.name] for field in fields(kind) if field.name in data}


def _unusable(spec: Spec, versions: tuple[str | None, str | None], message: str) -> Column:
    verdict = Verdict((Finding(UNUSABLE_INPUT, message),))
    return Column(spec.text, *versions, verdict, verdict.exit_status, None)
