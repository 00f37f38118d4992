"""Pairs DAGs with expected files, to find which scenarios there are."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING

from lineproof.engine.messages import DagFacts
from lineproof.model.errors import LineproofError
from lineproof.model.findings import Finding, Location
from lineproof.model.globs import glob_match
from lineproof.model.scenario import Scenario
from lineproof.suite.request import Request

if TYPE_CHECKING:
    from lineproof.expected import ExpectedFile

# The provider's own mark for a DAG that only other DAGs start.
_NOT_A_SCENARIO = "__notrigger"


@dataclass(frozen=True, slots=True)
class Case:
    """A scenario, with the files that judge it."""

    scenario: Scenario
    files: tuple[ExpectedFile, ...] = ()
    #: The DAG's file, where it is at hand.
    source: Path | None = None
    #: Why it is not run.
    skip: str | None = None
    #: Why it fails without being run.
    fault: Finding | None = None
    #: A DAG that triggers this one, which has no file of its own.
    follows: str | None = None

    @property
    def name(self) -> str:
        return self.scenario.name

    @property
    def runnable(self) -> bool:
        return not (self.skip or self.fault)


def plan(
    dags: Mapping[str, DagFacts | None], files: Sequence[ExpectedFile], *, whole: bool
) -> Iterator[Case]:
    """A case for each scenario. If ``whole``, also one for each file whose DAG is not there."""
    by_dag: dict[str | None, list[ExpectedFile]] = defaultdict(list)
    for file in files:
        by_dag[file.dag].append(file)
    of_any_job = by_dag.pop(None, [])
    mentioned = {dag for file in files if file.dag in dags and not file.skip for dag in file.dags}
    triggers = {target: dag for dag, facts in dags.items() if facts for target in facts.triggers}
    for dag, facts in sorted(dags.items()):
        own = by_dag.pop(dag, [])
        if facts and not facts.listed:
            continue
        source = facts.file if facts else None
        if own:
            for scenario in own[0].scenarios:
                yield Case(scenario, (*own, *of_any_job), source, own[0].skip)
        elif dag not in mentioned and not dag.endswith(_NOT_A_SCENARIO):
            yield Case(Scenario(dag, dag), tuple(of_any_job), source, follows=triggers.get(dag))
    if whole:
        yield from (_orphan(own[0], dags) for own in by_dag.values())


def _orphan(file: ExpectedFile, dags: Mapping[str, object]) -> Case:
    scenario = file.scenarios[0]
    if file.skip:
        return Case(scenario, (file,), skip=file.skip)
    close = get_close_matches(scenario.dag_id, dags, n=1)
    fault = Finding(
        "unused-expected-file",
        "this DAG has an expected file, but there is no such DAG",
        scenario=scenario.name,
        job=scenario.dag_id,
        location=Location(str(file.path), 1),
        hint=f"Did you mean {close[0]!r}?" if close else "If the DAG is gone, delete the file.",
    )
    return Case(scenario, (file,), fault=fault)


def excused(errors: Mapping[Path, str], files: Sequence[ExpectedFile]) -> dict[Path, list[ExpectedFile]]:
    """The DAG files that need not import, because their scenario is skipped on these versions."""
    skipped = [file for file in files if file.skip and file.dag]
    found = {}
    for path in errors:
        text = path.read_text(encoding="utf-8", errors="replace") if skipped and path.is_file() else ""
        if held := [
            f for f in skipped if f.dag == path.stem or re.search(f"[\"']{re.escape(str(f.dag))}[\"']", text)
        ]:
            found[path] = held
    return found


def select(cases: Sequence[Case], request: Request) -> list[Case]:
    """Apply ``only``, ``shard`` and ``loop_facts``."""
    chosen = list(cases)
    if request.only:
        chosen = [case for case in cases if any(_named(case, pattern) for pattern in request.only)]
        for pattern in request.only:
            if not any(_named(case, pattern) for case in chosen):
                close = get_close_matches(pattern, [case.name for case in cases], n=1)
                advice = f" Did you mean {close[0]!r}?" if close else ""
                raise LineproofError(f"there is no scenario {pattern!r}.{advice}")
    if request.shard:
        number, of = request.shard
        groups = sorted({case.follows or case.name for case in chosen})
        ours = set(groups[number - 1 :: of])
        chosen = [case for case in chosen if (case.follows or case.name) in ours]
    if request.loop_facts:
        twins = {case.scenario.dag_id for case in chosen if case.scenario.setup.loop_facts}
        chosen = [
            _enriched(c) for c in chosen if c.scenario.setup.loop_facts or c.scenario.dag_id not in twins
        ]
    return chosen


def _named(case: Case, pattern: str) -> bool:
    return glob_match(case.name, pattern) or glob_match(case.scenario.dag_id, pattern)


def _enriched(case: Case) -> Case:
    return replace(case, scenario=replace(case.scenario, setup=replace(case.scenario.setup, loop_facts=True)))
