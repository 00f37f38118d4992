"""``lineproof lineage``"""

from __future__ import annotations

import argparse
import json
from dataclasses import replace

from lineproof.captures import Capture, separate
from lineproof.cli.options import encodable
from lineproof.lineage import Graph, views
from lineproof.lineage.assertions import suggestion
from lineproof.lineage.flow import Direction, Flow, Nodes
from lineproof.model.assertions import NodeSelector
from lineproof.model.errors import LineproofError
from lineproof.output.text.lineage import lineage_data, lineage_mermaid, lineage_text
from lineproof.output.text.text import printable

_DIRECTIONS: tuple[Direction, ...] = ("upstream", "downstream")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "events", nargs="+", metavar="EVENTS", help="a capture, in any form that verify reads"
    )
    parser.add_argument("--format", choices=("text", "json", "mermaid"), default="text", help="default: text")
    parser.add_argument("--upstream", metavar="NAME", help="only what feeds this dataset, or DATASET.COLUMN")
    parser.add_argument(
        "--downstream", metavar="NAME", help="only what this dataset, or DATASET.COLUMN, feeds"
    )
    parser.add_argument(
        "--namespace", help="the namespace of NAME, if several have it; * stands for any text"
    )


def execute(args: argparse.Namespace) -> int:
    names = {direction: name for direction in _DIRECTIONS if (name := getattr(args, direction)) is not None}
    if args.namespace is not None and not names:
        raise LineproofError("--namespace needs --upstream or --downstream")
    captures = separate(*map(Capture.open, args.events))
    if not any(capture.index().events for capture in captures):
        raise LineproofError(f"there are no events in {', '.join(capture.name for capture in captures)}")
    flow = Flow(Graph.of(captures))
    starts = {direction: _find(flow, name, args.namespace) for direction, name in names.items()}
    view = views.around(flow, starts) if starts else views.whole(flow)
    if args.format == "json":
        print(json.dumps(lineage_data(view), indent=2))
    else:
        print(encodable((lineage_text if args.format == "text" else lineage_mermaid)(view)))
    return 0


def _find(flow: Flow, name: str, namespace: str | None) -> Nodes:
    """The dataset of that name, or else a column. Both kinds of name may hold dots."""
    as_dataset = NodeSelector(dataset=name, namespace=namespace)
    as_column = [
        replace(as_dataset, dataset=name[:at], column=name[at + 1 :])
        for at in reversed(range(len(name)))
        if name[at] == "."
    ]
    for selector in (as_dataset, *as_column):
        if found := flow.select(selector):
            return found
    nearest = next((one for one in as_column if flow.select(replace(one, column=None))), as_dataset)
    raise LineproofError(printable(f"no event names {nearest}. {suggestion(flow, nearest) or ''}".rstrip()))
