"""Add and remove the templates of a flat file, so that each event of a job has one."""

from __future__ import annotations

from collections import defaultdict

from lineproof.expected.flat import pooled
from lineproof.expected.model import Subject
from lineproof.expected.nodes import Node, node_at
from lineproof.expected.template.compiling import compile_template
from lineproof.expected.template.counts import ONE
from lineproof.expected.template.pairing import Demand, pair
from lineproof.expected.template.templates import passes
from lineproof.matching.context import MatchContext
from lineproof.model.runs import TERMINAL, Event, Run
from lineproof.record.facts import FactReader
from lineproof.record.flat import event_template
from lineproof.record.update.editing import Editor
from lineproof.record.update.fix_values import is_handwritten


def recount(editor: Editor, context: MatchContext, reader: FactReader) -> None:
    pools = pooled(editor.document)
    events: dict[tuple[str, str | None], list[tuple[Run, Event]]] = defaultdict(list)
    for run in context.runs:
        for event in run.events:
            events[run.job, event.type].append((run, event))
    following = dict(zip(editor.root.children, editor.root.children[1:], strict=False))
    for (job, kind), pool in pools.items():
        own = events[job, kind]
        if len(own) in pool.count or pool.given:
            continue
        templates = [compile_template(table, table.place) for table in pool.templates]

        def fits(template: int, number: int) -> bool:
            run, event = own[number]  # noqa: B023
            scope = context.scope(Subject(run.job), run, {})
            return passes(context.compare(templates[template], event, scope).checks)  # noqa: B023

        owners = pair([Demand(ONE, range(len(own)), pool.place) for _ in templates], fits)
        nodes = [node_at(table.place) for table in pool.templates] or [node_at(pool.place)]
        spare = [node for number, node in enumerate(nodes) if number not in set(owners.values())]
        free = [found for number, found in enumerate(own) if number not in owners]
        # As many as can be paired stay, and their values are then fixed one by one.
        reused = min(len(spare), len(free)) if templates else 0
        for node in spare[reused:]:
            if node and not is_handwritten(node):
                editor.remove(node)
        # A run that now ends another way is still worth a template.
        unlisted = [of for of in sorted(TERMINAL) if kind in TERMINAL and (job, of) not in pools]
        last: Node | None = nodes[-1]
        for run, event in [
            *free[reused:],
            *(found for of in unlisted for found in events.pop((job, of), [])),
        ]:
            template = event_template(event.data, reader.normalized_event(run, event), reader.writer)
            editor.insert(editor.root, template, before=following.get(last) if last else None)
