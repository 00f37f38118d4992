"""Pair DAGs with expected files to find the scenarios, and select among them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from os.path import relpath
from pathlib import Path
from typing import TYPE_CHECKING

from lineproof.engine.messages import DagFacts
from lineproof.model.errors import LineproofError
from lineproof.model.findings import UNUSABLE_INPUT, Finding, Location
from lineproof.model.globs import glob_match
from lineproof.model.scenario import Scenario
from lineproof.suite import source_file
from lineproof.suite.request import Request

if TYPE_CHECKING:
    from lineproof.expected import ExpectedFile

# The provider's own mark for a DAG that only other DAGs start.
_NOT_A_SCENARIO = "__notrigger"


@dataclass(frozen=True, slots=True)
class Case:
    """A scenario with its expected files. A DAG file that does not import and has none is a case too."""

    scenario: Scenario
    files: tuple[ExpectedFile, ...] = ()
    #: The DAG's file, if the engine reads the project's.
    source: Path | None = None
    #: Why it is skipped.
    skip: str | None = None
    #: Why it fails without being run.
    fault: Finding | None = None
    #: A DAG that triggers this one, which has no file of its own.
    follows: str | None = None
    #: Why the user's selection leaves it out of this run.
    not_run: str | None = None
    #: If its DAG file does not import, the DAGs that the file seems to define.
    defines: frozenset[str] = frozenset()

    @property
    def name(self) -> str:
        return self.scenario.name

    @property
    def own_file(self) -> ExpectedFile | None:
        return next((file for file in self.files if file.dag), None)

    @property
    def runnable(self) -> bool:
        return not (self.skip or self.fault or self.not_run)


def plan(
    dags: Mapping[str, DagFacts | None],
    files: Sequence[ExpectedFile],
    *,
    whole: bool,
    errors: Mapping[Path, str] | None = None,
) -> Iterator[Case]:
    """A case for each scenario and each import error. If ``whole``, also for each file that has no DAG."""
    by_dag: dict[str | None, dict[str, list[ExpectedFile]]] = defaultdict(lambda: defaultdict(list))
    for file in files:
        by_dag[file.dag][file.name].append(file)
    of_any_job = [file for group in by_dag.pop(None, {}).values() for file in group]
    inside = _run_inside(dags, files)
    skipped = {
        dag: f"part of {file.name}, which {file.skip}" for file in files if file.skip for dag in file.dags
    }
    triggers = {target: dag for dag, facts in dags.items() if facts for target in facts.triggers}

    def cases_of(dag: str | None, source: Path | None) -> Iterator[Case]:
        for own in by_dag.pop(dag, {}).values():
            yield from (Case(one, (*own, *of_any_job), source, own[0].skip) for one in own[0].scenarios)

    for dag, facts in sorted(dags.items()):
        source = facts.file if facts else None
        own = list(cases_of(dag, source))
        if facts and not facts.listed:
            continue
        yield from own
        if not own and dag not in inside and not dag.endswith(_NOT_A_SCENARIO):
            yield Case(
                Scenario(dag, dag), tuple(of_any_job), source, skipped.get(dag), follows=triggers.get(dag)
            )
    for path, error in sorted((errors or {}).items()):
        # The file's name stands for an id that is computed, or cannot be read.
        ids = frozenset(dag or path.stem for dag in source_file.read(path).dag_arguments or [None])
        yield from _not_imported(path, error, ids, [c for dag in sorted(ids) for c in cases_of(dag, path)])
    if whole:
        for case in [case for dag in list(by_dag) for case in cases_of(dag, None)]:
            yield case if case.skip else replace(case, fault=_no_such_dag(case, dags, errors or {}))


def _run_inside(dags: Mapping[str, object], files: Sequence[ExpectedFile]) -> dict[str, str]:
    """For each DAG that another DAG's file covers, the name of that scenario."""
    return {
        dag: file.name
        for file in files
        if file.dag in dags and not file.skip
        for dag in file.dags
        if dag != file.dag
    }


def _not_imported(path: Path, error: str, ids: frozenset[str], own: list[Case]) -> Iterator[Case]:
    """A file need not import if each of its DAGs belongs to a scenario that is skipped."""
    name = relpath(path)
    fault = Finding(UNUSABLE_INPUT, f"{name} does not import", location=Location(name), detail=error.strip())
    yield from (case if case.skip else replace(case, fault=fault) for case in own)
    if all(case.skip for case in own):
        skipped = {dag for case in own for file in case.files for dag in file.dags}
        if not own or any(dag not in skipped and not dag.endswith(_NOT_A_SCENARIO) for dag in ids):
            yield Case(Scenario(name, name), source=path, fault=fault, defines=ids)


def _no_such_dag(case: Case, dags: Mapping[str, object], errors: Mapping[Path, str]) -> Finding:
    hint = "If the DAG is gone, delete the file."
    if close := get_close_matches(case.scenario.dag_id, dags, n=1):
        hint = f"Did you mean {close[0]!r}?"
    if errors:
        hint += f" It may be in a file that does not import, such as {relpath(min(errors))}."
    return Finding(
        "unused-expected-file",
        "this DAG has an expected file, but there is no such DAG",
        job=case.scenario.dag_id,
        location=case.files[0].location,
        hint=hint,
    )


def named(cases: Sequence[Case], patterns: Sequence[str], dags: Mapping[str, DagFacts | None]) -> list[Case]:
    """The cases that the patterns name. A pattern that names none is an error."""
    for pattern in patterns:
        if not any(_is_named(case, pattern) for case in cases):
            raise LineproofError(_no_such_scenario(pattern, cases, dags))
    return [case for case in cases if not patterns or any(_is_named(case, p) for p in patterns)]


def _is_named(case: Case, pattern: str) -> bool:
    return any(glob_match(name, pattern) for name in (case.name, case.scenario.dag_id, *case.defines))


def _no_such_scenario(pattern: str, cases: Sequence[Case], dags: Mapping[str, DagFacts | None]) -> str:
    inside = {target: dag for dag, facts in dags.items() if facts for target in facts.triggers}
    inside |= _run_inside(dags, [file for case in cases for file in case.files])
    for dag in filter(lambda dag: glob_match(dag, pattern), dags):
        if dag in inside:
            return f"the DAG {dag!r} runs inside the scenario {inside[dag]!r}. Ask for that one"
        if dag.endswith(_NOT_A_SCENARIO):
            return f"the DAG {dag!r} runs only when another DAG starts it. Ask for that one"
    close = get_close_matches(pattern, [case.name for case in cases], n=1)
    lines = [f"there is no scenario {pattern!r}." + (f" Did you mean {close[0]!r}?" if close else "")]
    return "\n".join([*lines, *dict.fromkeys(map(problem, filter(lambda case: case.defines, cases)))])


def problem(case: Case) -> str:
    """The fault of a case as the text of an error."""
    fault = case.fault
    assert fault
    if fault.detail:
        return f"{fault.message}:\n  " + fault.detail.replace("\n", "\n  ")
    return f"{fault.location}: {fault.message}" if fault.location else fault.message


def select(cases: Sequence[Case], request: Request) -> list[Case]:
    """Apply ``shard`` and ``loop_facts``."""
    chosen = list(cases)
    if request.shard:
        number, of = request.shard
        groups = sorted({case.follows or case.name for case in chosen})
        ours = set(groups[number - 1 :: of])
        chosen = [case for case in chosen if (case.follows or case.name) in ours]
    if request.loop_facts:
        twins = {case.name for case in chosen if (file := case.own_file) and file.twin}
        plain = [case for case in chosen if case.scenario.setup.loop_facts or case.name not in twins]
        chosen = list(map(_enriched, plain))
    return chosen


def _enriched(case: Case) -> Case:
    return replace(case, scenario=replace(case.scenario, setup=replace(case.scenario.setup, loop_facts=True)))
