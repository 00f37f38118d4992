"""Make the templates of ``_shared.yaml`` that recorded entries extend, and find what a run adds to one."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from lineproof.expected.document import placed
from lineproof.expected.inheriting import Inheritance
from lineproof.expected.model import BLOCKS, SharedFile
from lineproof.expected.template.compiling import compile_template
from lineproof.expected.template.expressions import is_expression
from lineproof.expected.template.overriding import Overrides, Target, leaves
from lineproof.expected.template.paths import MISSING, FieldPath
from lineproof.expected.template.templates import Template, Value
from lineproof.model.findings import Location
from lineproof.model.runs import Run
from lineproof.model.values import dig_dict, dig_text
from lineproof.normalize import fingerprint
from lineproof.record.facts import KEYS, Fact, FactReader, Facts, grouped
from lineproof.record.layout import as_blocks
from lineproof.record.sharing import Draft, take_common
from lineproof.record.templates import Steps
from lineproof.record.yaml_writer import Block

_ANY_RUN = "airflow_run"
BASES = {"dag": "airflow_dag", "task": "airflow_task"}
_AIRFLOW_FACETS = frozenset(
    """
    airflow airflowDagRun airflowState airflow_mappedTask errorMessage jobType nominalTime ownership parent
    processing_engine sourceCode tags unknownSourceAttribute
    """.split()  # noqa: SIM905
)
# What is particular to a DAG, unless it is empty.
_PARTICULAR = re.compile(
    r"^job/facets/(tags|airflow|sourceCode/sourceCode)|/(tasksState|tasksDuration|conf|description|message"
    r"|stackTrace|task_group|dag/tags|\w+_task_ids|(in|out)lets\w*)(/|$)"
)
# An operator's other texts are its arguments.
_TASK_SETTINGS = frozenset({"owner", "queue", "pool", "trigger_rule", "weight_rule"})
_OPERATOR = frozenset({"operator_class", "operator_class_path"})
_EMPTY: tuple[Any, ...] = ([], "[]", {"$keys": []})
_PART_OF_A_LIST = Template(Location(""))
_Leaves = dict[Target, list[Template]]


def _operator(run: Run) -> str | None:
    task = dig_dict(run.events[0].data, "run", "facets", "airflow", "task")
    name = dig_text(task, "operator_class")
    # A class that a DAG's own file defines is particular to it.
    if "unusual_prefix_" in (dig_text(task, "operator_class_path") or ""):
        return None
    return name if run.kind == "task" and name and re.fullmatch(r"\w{1,100}", name, re.ASCII) else None


def template_for(run: Run, shared: SharedFile) -> str | None:
    """None for another producer's job. A task's queries are the provider's."""
    if (
        run.kind == "other"
        and dig_text(run.events[0].data, "job", "facets", "jobType", "integration") != "AIRFLOW"
    ):
        return None
    return next(
        (name for name in (_operator(run), BASES.get(run.kind), _ANY_RUN) if name in shared.templates), None
    )


class Differences:
    """Reduces drafts to what the project's templates do not say."""

    def __init__(self, shared: SharedFile, reader: FactReader) -> None:
        self._shared, self._reader = shared, reader
        self._inherited: dict[tuple[str, str], _Leaves] = {}
        #: For each set of inherited checks: the facts that it says, and the results of `_additions`.
        self._said: dict[int, tuple[set[tuple[Steps, Fact]], dict[Any, dict[Steps, Fact | None]]]] = {}
        self._own: dict[tuple[Steps, Fact], list[tuple[Target, Template]]] = {}

    def of(self, draft: Draft) -> Draft:
        base = template_for(draft.run, self._shared)
        facts = {
            kind: self._reduced(of_kind, self._leaves(base, kind), draft.run, kind) if base else of_kind
            for kind, of_kind in draft.whole().items()
        }
        return replace(draft, facts=facts, variables={}, base=base, datasets={})

    def _leaves(self, base: str, kind: str) -> _Leaves:
        if (base, kind) not in self._inherited:
            found = self._inherited[base, kind] = defaultdict(list)
            for block in Inheritance().blocks(self._shared.templates[base]):
                for target, template in leaves(block.template) if kind in (block.types or [kind]) else ():
                    found[target].append(template)
        return self._inherited[base, kind]

    def _checks(self, steps: Steps, fact: Fact) -> list[tuple[Target, Template]]:
        if len(steps) > 1 and steps[0] in ("inputs", "outputs"):
            # It is written as part of the whole list, which no inherited check equals.
            return [((steps[:1], "value"), _PART_OF_A_LIST)]
        if (steps, fact) not in self._own:
            place = Location("")
            self._own[steps, fact] = list(
                leaves(compile_template(placed(grouped({steps: fact}), place), place))
            )
        return self._own[steps, fact]

    def _reduced(self, facts: Facts, inherited: _Leaves, run: Run, kind: str) -> Facts:
        said, additions = self._said.setdefault(id(inherited), (set(), {}))
        own: Facts = {}
        for item in facts.items() - said:
            if all(inherited.get(target) == [template] for target, template in self._checks(*item)):
                said.add(item)
            else:
                own[item[0]] = item[1]
        # Events with the same paths lack the same of what is inherited.
        if (key := (tuple(facts), frozenset(own))) not in additions:
            additions[key] = self._additions(facts, own, inherited, run, kind)
        return own | {steps: fact or facts[steps] for steps, fact in additions[key].items()}

    def _additions(
        self, facts: Facts, own: Facts, inherited: _Leaves, run: Run, kind: str
    ) -> dict[Steps, Fact | None]:
        """What replaces each inherited check that no fact deals with. None is the event's own fact."""
        added: dict[Steps, Fact | None] = {}
        open_targets = inherited.keys() - {t for item in facts.items() for t, _ in self._checks(*item)}
        overrides = Overrides([target for item in own.items() for target, _ in self._checks(*item)])
        events = [event.data for event in run.events if (event.type or "") == kind]
        for path, aspect in sorted(open_targets, key=str):
            if overrides.replaces((path, aspect)):
                continue
            if (absent := absent_part(path, events)) is None:
                # It is there, but is not what the template says: say all that is known of it.
                below = [steps for steps in facts if steps[: len(path)] == path]
                added.update(dict.fromkeys(below))
                if not below or aspect != "value":
                    added[path] = self._reader.expression({"$all": []})
            elif not all(isinstance(t, Value) and t.value is MISSING for t in inherited[path, aspect]):
                added[absent] = self._reader.expression(None)
        return added


def absent_part(path: Steps, events: Sequence[dict[str, Any]]) -> Steps | None:
    """The shortest beginning of a path that none of the events has."""
    beginnings = (path[:size] for size in range(1, len(path) + 1))
    return next((p for p in beginnings if all(FieldPath(p).find(e)[1] is MISSING for e in events)), None)


def new_bases(dags: Sequence[Sequence[Draft]], shared: SharedFile, reader: FactReader) -> dict[str, Any]:
    """The templates for DAG runs and tasks that the project lacks. ``dags`` holds each file's drafts."""
    usual = {}
    for kind, name in BASES.items():
        voters = [[draft for draft in drafts if draft.run.kind == kind] for drafts in dags]
        if name not in shared.templates and (draft := _usual(voters, operator=False)):
            usual[name] = draft
    if len(usual) < len(BASES) or _ANY_RUN in shared.templates:
        return {name: _blocks([draft], reader) for name, draft in usual.items()}
    common = as_blocks(take_common(list(usual.values()), reader, None, only=["every_event"]))
    own = {name: Block(extends=_ANY_RUN, **_blocks([draft], reader)) for name, draft in usual.items()}
    return {_ANY_RUN: common, **own}


def _blocks(drafts: Sequence[Draft], reader: FactReader) -> dict[str, Any]:
    return as_blocks(take_common(drafts, reader, None))


def new_operators(dags: Sequence[Sequence[Draft]], shared: SharedFile, reader: FactReader) -> dict[str, Any]:
    """A template for each operator class that the project has none for."""
    differences, base = Differences(shared, reader), BASES["task"]
    voters: dict[str, dict[int, list[Draft]]] = defaultdict(lambda: defaultdict(list))
    for number, drafts in enumerate(dags if base in shared.templates else ()):
        for draft in drafts:
            if (name := _operator(draft.run)) and name not in shared.templates:
                voters[name][number].append(differences.of(draft))
    found = {name: _usual(list(voters[name].values()), operator=True) for name in sorted(voters)}
    return {name: Block(extends=base, **_blocks([draft], reader)) for name, draft in found.items() if draft}


def _usual(dags: Sequence[Sequence[Draft]], *, operator: bool) -> Draft | None:
    """The facts that most runs have. Each DAG has one vote, however many tasks it has."""
    dags = [drafts for drafts in dags if drafts]
    votes: dict[tuple[str, Steps], dict[Fact, float]] = defaultdict(lambda: defaultdict(float))
    voters: dict[str, float] = defaultdict(float)
    support = Counter[tuple[Steps, Fact]]()
    for drafts in dags:
        seen = set()
        for draft in drafts:
            whole = draft.whole()
            first, *others = whole.values()
            for kind, facts in whole.items():
                voters[kind] += 1 / len(drafts)
                for steps, fact in facts.items():
                    seen.add((steps, fact))
                    # A fact of all its events counts for every type, so that a rare type follows the rest.
                    always = first.get(steps) is fact and all(other.get(steps) is fact for other in others)
                    if not always or facts is first:
                        votes["" if always else kind, steps][fact] += 1 / len(drafts)
        support.update(seen)
    usual: dict[str, Facts] = {kind: {} for kind in sorted(voters) if kind.lower() in BLOCKS}
    for (kind, steps), counts in sorted(votes.items(), key=lambda item: item[0][0]):
        total = voters[kind] if kind else len(dags)
        fact = min(counts, key=lambda f: (-round(counts[f], 6), len(text := fingerprint(f.template)), text))
        widespread = support[steps, fact] > 2 and counts[fact] > total / 2 and not _is_code(steps)
        common = sum(counts.values()) > total / 2 + 1e-6 and counts[fact] >= total / 4
        if operator:
            shareable = _is_of_operator(steps, fact.template)
        else:
            shareable = (widespread or _is_boilerplate(steps, fact.template)) and not _names_operator(steps)
        if common and shareable:
            for facts in usual.values() if not kind else [usual.get(kind, {})]:
                facts[steps] = fact
    return Draft(dags[0][0].runs, usual) if any(usual.values()) else None


def _is_code(steps: Steps) -> bool:
    """Whether it says what one task does."""
    return steps[0] in ("inputs", "outputs") or steps[-1] in ("stackTrace", "sourceCode", "query")


def _names_operator(steps: Steps) -> bool:
    return steps[3:4] == ("task",) and steps[-1] in _OPERATOR


def _is_of_operator(steps: Steps, template: Any) -> bool:
    """Whether a fact follows from a task's operator class, and not from its arguments or its DAG."""
    if steps[2:3] in ((KEYS,), ("unknownSourceAttribute",)) or steps[2:] == ("sourceCode", "language"):
        return template is None or _is_boilerplate(steps, template)
    if steps[2:4] != ("airflow", "task") or len(steps) != 5:
        return False
    is_default = template is None or type(template) is bool or template in _EMPTY
    return is_default or _names_operator(steps) or steps[-1] == "operator_provider_version"


def _is_boilerplate(steps: Steps, template: Any) -> bool:
    if steps[0] in ("inputs", "outputs"):
        return len(steps) == 1 and template == []
    if len(steps) < 3 or steps[2] == KEYS or template is None:
        return True
    if steps[2] not in _AIRFLOW_FACETS:
        return False
    if steps[-1] == "unknownItems" and isinstance(template, list) and len(template) == 1:
        template = dig_text(template[0], "properties")
    echo = isinstance(template, str) and template.startswith(("{{ event.", "{{ dag_facet."))
    if template in _EMPTY or echo or (steps[-1] == "tasksDuration" and is_expression(template)):
        return True
    if _PARTICULAR.search("/".join(map(str, steps))):
        return False
    if steps[3:4] not in (("task",), ("unknownItems",)) or steps[-1] in {"type", *_TASK_SETTINGS, *_OPERATOR}:
        return True
    return isinstance(template, int | float) or (is_expression(template) and template.startswith("{{"))
