"""Laying out a scenario's runs as an expected file in lineproof's spelling."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from lineproof.model.runs import TERMINAL, Run
from lineproof.normalize import fingerprint
from lineproof.record.facts import PLAIN, SET, FactReader, grouped
from lineproof.record.rows import Row, condensed, needed_coordinates, row_of, subject_of
from lineproof.record.sharing import (
    BLOCK_ORDER,
    Blocks,
    Draft,
    Variables,
    alike,
    take_common,
    take_named,
    take_optional,
)
from lineproof.record.yaml_writer import Block, Lines, block

_SHARED = {"all_runs": None, "all_dags": "dag", "all_tasks": "task"}


def lay_out(runs: Sequence[Run], dag: str | None, reader: FactReader, *, failed: bool) -> dict[str, Any]:
    """The keys ``runs``, ``all_runs``, ``all_dags``, ``all_tasks`` and ``templates``.

    If the file says that the DAG ``failed``, a run of it that completed has to say so.
    """
    drafts = [Draft(run, reader.read(run)) for run in runs]
    variables, shared, defaults = Variables(), Block(), {}
    for name, kind in _SHARED.items():
        members = [draft for draft in drafts if kind in (None, _kind(draft.run, dag))]
        only_others = all(_kind(draft.run, dag) == "job" for draft in drafts)
        if kind is None and not only_others:
            blocks = take_common(members, reader, None, across="kind")
        elif kind == "task" and len({draft.run.job for draft in members}) == 1:
            # A lone task's entry is kept as short as any other, and a second task finds its checks ready.
            paths = {steps for facts in members[0].facts.values() for steps in facts if steps[0] == "run"}
            blocks = take_common(members, reader, None, only=["every_event"], paths=paths)
        else:
            blocks = take_common(members, reader, variables, across="job")
        usual = _usual_values(members)
        defaults.update(usual)
        if blocks:
            shared[name] = Block({"vars": usual} if usual else {}, **_templates(blocks))

    by_job: dict[str, list[Draft]] = defaultdict(list)
    for draft in drafts:
        by_job[draft.run.job].append(draft)
    jobs = sorted(by_job.values(), key=lambda of_job: _order(of_job[0].run, dag))
    templates, named_for = Block(), defaultdict(list)
    for name, (blocks, users) in take_optional(jobs, reader, variables).items():
        usual = {key: value for key, value in _usual_values(users).items() if _is_used(key, blocks, defaults)}
        defaults.update(usual)
        templates[name] = Block({"vars": usual} if usual else {}, **_templates(blocks))
        for draft in users:
            named_for[draft].append(name)
    groups = [group for of_job in jobs for group in alike(of_job)]
    own, local = [], []
    for group in groups:
        before = {fact for draft in group for facts in draft.facts.values() for fact in facts.values()}
        own.append(take_common(group, reader, Variables(variables.names)))
        local.append(frozenset(fact for facts in own[-1].values() for fact in facts.values()) - before)
    uses = [named_for[group[0]] for group in groups]
    for name, (blocks, indexes) in take_named(own, local, templates).items():
        templates[name] = _templates(blocks)
        for index in indexes:
            uses[index].append(name)

    for index, group in enumerate(groups):
        # A state set by hand gives a run a second end, and an entry has blocks only for how its rows end.
        seconds = sorted(own[index].keys() & {end.lower() for end in TERMINAL - {d.run.ends for d in group}})
        if early := {name: facts for name in seconds if (facts := own[index].pop(name))}:
            uses[index].append(name := f"earlier_end_{index + 1}")
            always = [end for end in map(str.upper, early) if all(end in draft.facts for draft in group)]
            counts = {"counts": dict.fromkeys(always, ">=1")} if always else {}
            templates[name] = Block(counts, **_templates(early))

    needs = needed_coordinates(runs)
    rows_of = {draft: row_of(draft.run, **needs) for draft in drafts}
    for draft in by_job.get(dag or "", ()) if failed else ():
        rows_of[draft].setdefault("ends", "COMPLETE")
    entries = Lines(
        _entry(group, dag, rows_of, defaults, uses[index], own[index]) for index, group in enumerate(groups)
    )
    return {"runs": entries, **shared, **({"templates": templates} if templates else {})}


def _kind(run: Run, dag: str | None) -> str:
    return next(reversed(subject_of(run, dag)))


def _order(run: Run, dag: str | None) -> tuple[Any, ...]:
    """By name and not by time, so that two recordings of one DAG are the same file."""
    return run.dag != dag, run.dag or "", run.kind == "dag", run.job


def _usual_values(drafts: Sequence[Draft]) -> dict[str, Any]:
    """For each variable, the value that most jobs have."""
    votes: dict[str, Counter[bytes]] = defaultdict(Counter)
    values, voted = {}, set()
    for draft in drafts:
        for name, value in draft.variables.items():
            key = fingerprint(value)
            if (name, key, draft.run.job) not in voted:
                voted.add((name, key, draft.run.job))
                votes[name][key] += 1
                values[key] = value
    return {
        name: values[min(count, key=lambda key: (-count[key], len(key), key))]
        for name, count in sorted(votes.items())
    }


def _is_used(variable: str, blocks: Blocks, defaults: Row) -> bool:
    """Whether these blocks are the first to use a variable."""
    forms = PLAIN % variable, SET % variable
    return variable not in defaults and any(f.template in forms for b in blocks.values() for f in b.values())


def _templates(blocks: Blocks) -> dict[str, Any]:
    return Block({name: grouped(blocks[name]) for name in BLOCK_ORDER if blocks.get(name)})


def _entry(
    group: list[Draft],
    dag: str | None,
    rows_of: dict[Draft, Row],
    defaults: Row,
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
        {**rows_of[draft], **{k: v for k, v in sorted(draft.variables.items()) if k not in same}}
        for draft in group
    )
    own = {k: v for k, v in same.items() if k not in defaults or fingerprint(defaults[k]) != fingerprint(v)}
    # A variable of one block, such as fail, must have a value in the rows that do not use that block.
    partial = {name for draft in group for name in draft.variables} - same.keys() - defaults.keys()
    for name in sorted(partial):
        if not all(name in draft.variables for draft in group):
            own[name] = None
    entry = Block(subject_of(group[0].run, dag))
    if len(rows) == 1:
        entry.update(rows[0])
    else:
        entry["each"] = Lines(rows)
    if use:
        entry["use"] = use[0] if len(use) == 1 else use
    if own:
        entry["vars"] = own
    entry.update(_templates(blocks))
    return entry


def yaml_text(head: dict[str, Any], body: dict[str, Any]) -> str:
    def sections() -> Iterator[str]:
        yield "\n".join(block(head))
        for key, value in body.items():
            yield "\n".join(block({key: value}))

    return "\n\n".join(sections()) + "\n"
