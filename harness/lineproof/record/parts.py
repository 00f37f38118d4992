"""Divide a capture into the runs of each expected file."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from lineproof.captures import Capture
from lineproof.captures.interning import Interner
from lineproof.expected.model import scenario_label
from lineproof.model.ledger import Ledger
from lineproof.model.runs import Run
from lineproof.model.values import dig
from lineproof.verify.parts import divide


@dataclass(frozen=True, slots=True)
class Part:
    """The runs of one file."""

    #: None for the jobs of other producers.
    dag: str | None
    runs: list[Run]
    ledger: Ledger | None = None
    #: Its name in the ledger.
    scenario: str | None = None
    enriched: bool = False
    #: Whether the capture holds runs that a file with no DAG would have to ignore.
    among_others: bool = False

    @property
    def label(self) -> str | None:
        """The value of ``scenario`` in its file."""
        return scenario_label(self.scenario) if self.scenario else None

    @property
    def stem(self) -> str:
        """The name of a new file, which no event can turn into a path."""
        name = self.dag or min(self.runs, key=lambda run: (run.parent_id is not None, run.job)).job
        name += f".{self.label}" if self.label else ""
        return re.sub(r"[^\w.-]+", "_", name).lstrip(".")[:200] or "events"

    @property
    def own_runs(self) -> list[Run]:
        return [run for run in self.runs if run.kind == "dag" and run.dag == self.dag]

    @property
    def state(self) -> str | None:
        """How the DAG run ended, if that is known."""
        if self.ledger and self.scenario:
            started = self.ledger.scenarios[0].dag_run_id
            passes = [r for r in self.ledger.dag_runs if (r.dag_id, r.dag_run_id) == (self.dag, started)]
            state = max(passes, key=lambda record: record.clear_number).state if passes else None
            return state if state in ("success", "failed") else None
        ending = self.own_runs[-1].ends if self.own_runs else None
        return {"COMPLETE": "success", "FAIL": "failed"}.get(ending or "")

    @property
    def conf(self) -> Any:
        """The trigger conf, which a later run needs if it is to give the same events."""
        events = (event.data for run in self.own_runs[:1] for event in run.events)
        return next(
            filter(None, (dig(e, "run", "facets", "airflowDagRun", "dagRun", "conf") for e in events)), None
        )

    def silences(self) -> Iterator[dict[str, Any]]:
        """Entries for the jobs that Airflow recorded and that rightly have no run."""
        if self.ledger is None:
            return
        emitting = {run.job for run in self.runs}
        executed: dict[tuple[str, str], str | None] = {}
        states: dict[tuple[str, str], str] = {}
        for execution in self.ledger.executions:
            key = execution.dag_id, execution.task_id
            states[key] = execution.state
            if execution.executed:
                executed[key] = execution.silenced
        for (dag, task), state in sorted(states.items()):
            names = {"task": task} if dag == self.dag else {"dag": dag, "task": task}
            if f"{dag}.{task}" in emitting:
                continue
            if (dag, task) not in executed:
                yield {**names, "never_runs": f"Airflow sets it to {state} without running it"}
            elif reason := executed[dag, task]:
                yield {**names, "absent": reason}
        for dag, reason in {r.dag_id: r.silenced for r in self.ledger.dag_runs}.items():
            if reason and dag not in emitting:
                yield {"dag": dag, "absent": reason}


def parts_of(capture: Capture) -> list[Part]:
    runs = capture.load(list(capture.index().by_id.values()), Interner())
    if not (capture.ledger and capture.ledger.scenarios):
        return _by_family(runs)
    found: dict[tuple[str | None, str | None], Part] = {}
    for part in divide(capture.index(), capture.ledger, ()):
        key = part.dag, scenario_label(part.name)
        # One file serves a DAG and its enriched twin, and is recorded from the stock events.
        if part.record and (key not in found or found[key].enriched):
            found[key] = Part(part.dag, capture.load(part.runs), part.ledger, part.name, part.record.enriched)
    return sorted(found.values(), key=lambda part: part.stem)


def _by_family(runs: list[Run]) -> list[Part]:
    """Without a ledger, a DAG that another has triggered belongs to that one's file."""
    by_id = {run.run_id: run for run in runs}
    by_dag: dict[str | None, list[Run]] = defaultdict(list)
    children: dict[str, set[str]] = defaultdict(set)
    dags = {run.dag for run in runs}
    for run in runs:
        # An old provider's DAG events do not say what they are, and a query's job is its task's child.
        parent = by_id.get(run.parent_id or "")
        is_child = parent is not None and parent.kind == "task" and run.job.startswith(f"{parent.job}.")
        by_dag[
            run.dag or (run.job if run.job in dags else parent.dag if parent and is_child else None)
        ].append(run)
        if run.dag and (parent := by_id.get(run.parent_id or "")) and parent.dag not in (None, run.dag):
            children[str(parent.dag)].add(run.dag)
    triggered = set().union(*children.values())
    parts, taken = [], set[str]()
    for dag in sorted(filter(None, by_dag), key=lambda dag: (dag in triggered, dag)):
        family = [dag] if dag not in taken else []
        for member in family:
            family += sorted(children[member] - set(family))
        if family:
            taken.update(family)
            parts.append(Part(dag, [run for member in family for run in by_dag[member]]))
    return parts + ([Part(None, by_dag[None], among_others=bool(parts))] if by_dag.get(None) else [])
