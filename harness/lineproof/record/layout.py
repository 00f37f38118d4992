"""Lay out a scenario's runs as the sections of an expected file."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

from lineproof.expected.document import listed, plain
from lineproof.model.runs import TERMINAL, Run
from lineproof.normalize import fingerprint
from lineproof.record.facts import FactReader, grouped
from lineproof.record.rows import Row, condensed, needed_coordinates, row_of, subject_of
from lineproof.record.sharing import (
    BLOCK_ORDER,
    Blocks,
    Draft,
    SharedVariables,
    alike,
    take_common,
    take_named,
)
from lineproof.record.yaml_writer import WIDTH, Block, Lines, block, flow

_SHARED = {"all_runs": None, "all_dags": "dag", "all_tasks": "task"}


def lay_out(
    drafts: Sequence[Draft], dag: str | None, reader: FactReader, *, failed: bool, taken: Collection[str] = ()
) -> dict[str, Any]:
    """The keys ``runs``, ``all_runs``, ``all_dags``, ``all_tasks`` and ``templates``. It uses up the drafts.

    If the file says that the DAG ``failed``, a run of it that completed has to say so. ``taken`` are the
    names of the project's templates.
    """
    shared = Block()
    for name, kind in _SHARED.items():
        members = [draft for draft in drafts if kind in (None, _kind(draft.run, dag))]
        kinds = {_kind(draft.run, dag) for draft in members}
        if blocks := take_common(members, reader, None, across="kind" if len(kinds) > 1 else "job"):
            shared[name] = _compact(as_blocks(blocks), len(name) + 2)

    by_job: dict[str, list[Draft]] = defaultdict(list)
    for draft in drafts:
        by_job[draft.run.job].append(draft)
    jobs = sorted(by_job.values(), key=lambda of_job: _order(of_job[0].run, dag))
    groups = [group for of_job in jobs for group in alike(of_job)]
    own, local = [], []
    for group in groups:
        before = {fact for draft in group for facts in draft.facts.values() for fact in facts.values()}
        own.append(take_common(group, reader, SharedVariables()))
        local.append(frozenset(fact for facts in own[-1].values() for fact in facts.values()) - before)
    templates = Block()
    uses: list[list[str]] = [[] for _ in groups]
    for name, (blocks, indexes) in take_named(own, local, taken).items():
        templates[name] = as_blocks(blocks)
        for index in indexes:
            uses[index].append(name)

    for index, group in enumerate(groups):
        # A state set by hand gives a run a second end, and an entry has blocks only for how its rows end.
        seconds = sorted(own[index].keys() & {end.lower() for end in TERMINAL - {d.run.ends for d in group}})
        if early := {name: facts for name in seconds if (facts := own[index].pop(name))}:
            uses[index].append(name := f"earlier_end_{index + 1}")
            always = [end for end in map(str.upper, early) if all(end in draft.facts for draft in group)]
            counts = {"counts": dict.fromkeys(always, ">=1")} if always else {}
            templates[name] = Block(counts, **as_blocks(early))

    needs = needed_coordinates([run for draft in drafts for run in draft.runs])

    def row(run: Run) -> Row:
        ending = {"ends": "COMPLETE"} if failed and run.job == dag and run.ends == "COMPLETE" else {}
        return {**row_of(run, **needs), **ending}

    entries = [_entry(group, dag, row, uses[index], own[index]) for index, group in enumerate(groups)]
    entries = _merged(entries) if reader.writer.lineage_only else entries
    entries = [entry if "each" in entry else _compact(entry, 4) for entry in entries]
    return {"runs": Lines(entries), **shared, **({"templates": templates} if templates else {})}


def _compact(section: Row, column: int) -> Any:
    return plain(section) if column + len(flow(section)) <= WIDTH and "\\n" not in flow(section) else section


def _merged(entries: list[Row]) -> list[Row]:
    """Tasks whose entries say the same share one."""
    same: dict[bytes, Row] = {}
    for entry in entries:
        first = same.setdefault(fingerprint({**entry, "task": "task" in entry}), entry)
        if first is not entry:
            first["task"] = [*listed(first["task"]), entry["task"]]
    return list(same.values())


def _kind(run: Run, dag: str | None) -> str:
    return next(reversed(subject_of(run, dag)))


def _order(run: Run, dag: str | None) -> tuple[Any, ...]:
    """By name and not by time, so that two recordings of one DAG are the same file."""
    return run.dag != dag, run.dag or "", run.kind == "dag", run.job


def as_blocks(blocks: Blocks) -> dict[str, Any]:
    """A short block goes on one line, but datasets have lines of their own."""
    templates = {name: grouped(blocks[name]) for name in BLOCK_ORDER if blocks.get(name)}
    return Block(
        {
            name: dict(t)
            if len(name + flow(t)) <= WIDTH - 8 and not any(map(t.get, ("inputs", "outputs")))
            else t
            for name, t in templates.items()
        }
    )


def _entry(
    group: list[Draft],
    dag: str | None,
    row: Callable[[Run], Row],
    use: list[str],
    blocks: Blocks,
) -> Row:
    values = dict(sorted(group[0].variables.items()))
    same = {
        name: value
        for name, value in values.items()
        if all(name in d.variables and fingerprint(d.variables[name]) == fingerprint(value) for d in group)
    }
    rows = condensed(
        {**row(run), **{k: v for k, v in sorted(draft.variables.items()) if k not in same}}
        for draft in group
        for run in draft.runs
    )
    own = dict(same)
    # A variable of one block, such as fail, must have a value in the rows that do not use that block.
    partial = {name for draft in group for name in draft.variables} - same.keys()
    for name in sorted(partial):
        if not all(name in draft.variables for draft in group):
            own[name] = None
    entry = Block(subject_of(group[0].run, dag))
    if len(rows) == 1:
        entry.update(rows[0])
    else:
        entry["each"] = Lines(rows)
    if group[0].base:
        entry["extends"] = group[0].base
    if use:
        entry["use"] = use[0] if len(use) == 1 else use
    if own:
        entry["vars"] = own
    entry.update(as_blocks(blocks))
    return entry


def yaml_text(head: dict[str, Any], body: dict[str, Any]) -> str:
    def sections() -> Iterator[str]:
        yield "\n".join(block(head))
        for key, value in body.items():
            yield "\n".join(block({key: value}))

    return "\n\n".join(sections()) + "\n"
