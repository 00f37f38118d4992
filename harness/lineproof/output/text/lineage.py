"""The lineage graph as text, JSON or Mermaid."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from lineproof.lineage.gaps import TITLES, Gap
from lineproof.lineage.graph import Column, JobId
from lineproof.lineage.views import View
from lineproof.model.datasets import DatasetId
from lineproof.output.text.digest import counted
from lineproof.output.text.text import printable

_LONGEST_GAP = 600
# Mermaid reads Markdown, HTML, icons, links and its own keywords, even inside quotes.
_MERMAID_SPECIAL = re.compile(
    r"(?<![^\W_])[._/-]|[._/-](?![^\W_])|(?<=www)\.|(?<=direction) |[^\w ./-]", re.I
)


def lineage_text(view: View) -> str:
    sections = [("Jobs", _job_lines(view)), ("Datasets", _dataset_lines(view))]
    for kind, gaps in groupby(view.gaps, lambda gap: gap.kind):
        sections.append((TITLES[kind], iter([line for gap in gaps for line in _gap_lines(gap)])))
    blocks = [
        "\n".join([f"{title}:", *indented])
        for title, body in sections
        if (indented := [f"  {printable(line)}" for line in body])
    ]
    totals = [
        f"{counted(len(view.reads.keys() | view.writes.keys()), 'job')} with lineage",
        counted(len(view.datasets), "dataset"),
        counted(len(view.column_links) + len(view.indirect_links), "column link"),
        counted(len(view.gaps), "gap"),
    ]
    return "\n\n".join([*blocks, ", ".join(totals)])


def _gap_lines(gap: Gap) -> list[str]:
    if gap.kind == "no-lineage":
        return [gap.details["operator"], *(f"  {job}" for job in gap.jobs)]
    return [_shortened(gap.message)]


def _shortened(text: str) -> str:
    return text[:_LONGEST_GAP] + "..." * (len(text) > _LONGEST_GAP)


def _job_lines(view: View) -> Iterator[str]:
    parents = _parents(view)
    for key, job in view.jobs.items():
        if key in view.reads or key in view.writes:
            started_by = [f"child of {parent.name}" for parent in parents[key] if job.kind == "other"]
            notes = ", ".join(filter(None, (job.operator, *started_by)))
            yield f"{key.name} ({notes})" if notes else key.name
            yield from (f"  reads  {dataset}" for dataset in view.reads.get(key, ()))
            yield from (f"  writes {dataset}" for dataset in view.writes.get(key, ()))


def _dataset_lines(view: View) -> Iterator[str]:
    sources = _sources(view)

    def listed(target: Column | DatasetId, own: DatasetId) -> str:
        return ", ".join(
            f"{of.name}.{name}" + ("" if of.namespace == own.namespace else f" in {of.namespace}")
            for of, name in sources[target]
        )

    for dataset, columns in view.datasets.items():
        yield str(dataset)
        yield from (f"  (also named {alias})" for alias in view.aliases[dataset])
        for name in columns:
            origin = listed(Column(dataset, name), dataset)
            yield f"  {name} <- {origin}" if origin else f"  {name}"
        if origin := listed(dataset, dataset):
            yield f"  (its rows) <- {origin}"


def _parents(view: View) -> dict[JobId, list[JobId]]:
    parents = defaultdict(list)
    for parent, child in view.parents:
        parents[child].append(parent)
    return parents


def _sources(view: View) -> dict[Column | DatasetId, list[Column]]:
    sources: dict[Column | DatasetId, list[Column]] = defaultdict(list)
    for links in (view.column_links, view.indirect_links):
        for source, target in links:
            sources[target].append(source)
    return sources


def lineage_data(view: View) -> dict[str, Any]:
    parents, sources = _parents(view), _sources(view)

    def columns(target: Column | DatasetId) -> list[dict[str, str]]:
        return [{**dataset._asdict(), "column": name} for dataset, name in sources[target]]

    jobs = [
        {
            **key._asdict(),
            "kind": job.kind,
            "operator": job.operator,
            "runs": job.runs,
            "parents": [parent._asdict() for parent in parents[key]],
            "inputs": [dataset._asdict() for dataset in view.reads.get(key, ())],
            "outputs": [dataset._asdict() for dataset in view.writes.get(key, ())],
        }
        for key, job in view.jobs.items()
    ]
    datasets = [
        {
            **dataset._asdict(),
            "aliases": [alias._asdict() for alias in view.aliases[dataset]],
            "columns": [{"name": name, "sources": columns(Column(dataset, name))} for name in names],
            "indirect_sources": columns(dataset),
        }
        for dataset, names in view.datasets.items()
    ]
    gaps = [{"kind": gap.kind, "message": gap.message, "jobs": gap.jobs, **gap.details} for gap in view.gaps]
    return {"ok": True, "jobs": jobs, "datasets": datasets, "gaps": gaps}


def lineage_mermaid(view: View) -> str:
    """Ids are generated, and names occur only as escaped labels. A dataset holds its linked columns."""
    jobs = {key: f"j{at}" for at, key in enumerate(sorted(view.reads.keys() | view.writes.keys()))}
    datasets = {key: f"d{at}" for at, key in enumerate(view.datasets)}
    linked = {column for link in view.column_links for column in link}
    linked.update(column for column, _ in view.indirect_links)
    columns: dict[Column, str] = {}
    lines = [f'{node}["{_escaped(key.name)}"]' for key, node in jobs.items()]
    for dataset, node in datasets.items():
        # Mermaid 11 decodes the escapes of a label that has a <br>, and then obeys what they stood for.
        label = _escaped(str(dataset))
        if own := [column for one in view.datasets[dataset] if (column := Column(dataset, one)) in linked]:
            columns.update((column, f"{node}c{at}") for at, column in enumerate(own))
            lines.append(f'subgraph {node}["{label}"]')
            lines += [*(f'  {columns[column]}(["{_escaped(column.column)}"])' for column in own), "end"]
        else:
            lines.append(f'{node}[("{label}")]')
    lines += [f"{datasets[one]} --> {jobs[job]}" for job, read in view.reads.items() for one in read]
    lines += [f"{jobs[job]} --> {datasets[one]}" for job, written in view.writes.items() for one in written]
    lines += [f"{columns[source]} -.-> {columns[target]}" for source, target in view.column_links]
    lines += [f"{columns[source]} -.-> {datasets[target]}" for source, target in view.indirect_links]
    lines += [f"%% {TITLES[gap.kind]}: {_comment(_shortened(gap.message))}" for gap in view.gaps]
    return "\n  ".join(["flowchart LR", *lines])


def _escaped(text: str) -> str:
    return _MERMAID_SPECIAL.sub(lambda found: f"#{ord(found[0])};", printable(text)) or " "


def _comment(text: str) -> str:
    """Mermaid obeys ``%%{...}%%`` even in a comment, and three backticks would end a Markdown block."""
    return re.sub(r"[%`]", " ", printable(text))
