"""Gather what the page shows, in one pass over each capture, with every secret masked."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

from lineproof.captures import Capture
from lineproof.captures.index import RunIndex, canonical, run_id_of
from lineproof.captures.secrets import Secrets, may_hold_credentials
from lineproof.captures.summary import RunSummary, in_time_order
from lineproof.expected import ExpectedFile
from lineproof.expected.template.paths import parse_path
from lineproof.lineage import Graph, views
from lineproof.lineage.flow import Flow
from lineproof.model.audit import Audit
from lineproof.model.errors import LineproofError
from lineproof.model.findings import OTHER_JOBS, Finding, Location, Verdict
from lineproof.model.ledger import Execution
from lineproof.model.runs import Event, describe
from lineproof.model.times import instant
from lineproof.output.html import outcomes
from lineproof.output.html.coverage import Coverage, checked_paths
from lineproof.output.html.graph import PageGraph
from lineproof.output.html.packing import PackedEvents
from lineproof.output.html.timeline import Row, inferred_iterations, timeline
from lineproof.output.text.digest import counted, grouped

_BY_SEVERITY = ("error", "warning", "unchecked", "waived")
# lineproof's own words, which the page acts on. A password such as "secret" must not garble them.
_NEVER_MASKED = frozenset({"rule", "severity", "status", "kind", "ends", "edges", "tallies"})
_FINDING_FIELDS = [field.name for field in fields(Finding)]


class Contents:
    """Runs and events are numbered across all captures, since runIds can repeat among them."""

    def __init__(self, captures: Sequence[Capture]) -> None:
        self._secrets = Secrets(secret for one in captures if one.ledger for secret in one.ledger.secrets)
        self.events = PackedEvents()
        self._places: list[Location] = []
        self._types: list[str | None] = []
        self._runs: list[dict[str, Any]] = []
        #: For a runId, or a place in a capture, the runs that it may mean.
        self._candidates: dict[str | Location, list[int]] = defaultdict(list)
        #: For a run, the name of its scenario, if there is one of that name.
        self._scenarios: dict[int, str | None] = {}
        self._rows: list[Row] = []
        self._graph = PageGraph(views.whole(Flow(Graph.of(captures))), self._secrets.mask)
        self._coverage: Coverage | None = None
        self._versions: dict[str, None] = {}

    def add(self, capture: Capture, expected: Sequence[ExpectedFile]) -> None:
        run_index = capture.index()
        inferred = inferred_iterations(run_index)
        numbers = {run_id: len(self._runs) + at for at, run_id in enumerate(run_index.by_id)}
        for run_id, summary in run_index.by_id.items():
            self._candidates[run_id].append(len(self._runs))
            self._runs.append(_run(summary, inferred.get(run_id)))
            self._scenarios[numbers[run_id]] = summary.scenario or _dag_of(summary, run_index)
        self._rows.extend(timeline(run_index, numbers, inferred))
        checked = checked_paths(capture, expected)
        if expected or checked:
            self._coverage = self._coverage or Coverage()
        loose, order = [], {}
        for event in capture.events():
            number, data = self._add_event(event), event.data
            order[number] = in_time_order(instant(data.get("eventTime")), event.type, 0)
            named = run_id_of(data)
            owner = None if named is None else run_index.by_id.get(named)
            if owner is None:
                loose.append(len(self._runs))
                self._runs.append({"label": _loose_label(event), "events": []})
            run = numbers[owner.run_id] if owner else loose[-1]
            self._runs[run]["events"].append(number)
            self._candidates[event.location].append(run)
            if owner and owner.job.kind == "dag":
                self._graph.add_tasks(owner.job, data)
            if self._coverage:
                paths = checked.get((named, event.type, event.location), set())
                self._coverage.add(number, owner.job.kind if owner else "other", data, paths)
        for run_id, summary in run_index.by_id.items():
            self._runs[numbers[run_id]]["events"].sort(key=order.__getitem__)
            self._graph.add_run(summary.job, numbers[run_id])
        if loose:
            self._rows.append(Row(0, "Events outside any run", None, None, None))
            self._rows.extend(Row(1, self._runs[run]["label"], run, None, None) for run in loose)
        for name, version in (("Airflow", capture.airflow), ("provider", capture.provider)):
            if version:
                self._versions[f"{name} {version}"] = None

    def summary(self, verdict: Verdict) -> str:
        sizes = counted(len(self._scenarios), "run"), counted(self.events.count, "event")
        return self.mask(" · ".join([*outcomes.totals(verdict), *sizes, *self._versions]))

    def index(self, verdict: Verdict) -> dict[str, Any]:
        """All that the page reads at once: everything but the events themselves."""
        files = {file: at for at, file in enumerate(dict.fromkeys(place.file for place in self._places))}
        scenarios = outcomes.scenario_rows(verdict)
        rows = {name: at for at, name in enumerate(scenarios)}
        outside = rows.get(outcomes.NO_SCENARIO)
        findings = self._findings(verdict.findings)
        findings += [finding | {"severity": "waived"} for finding in self._findings(verdict.waived)]
        findings.sort(key=lambda finding: (_BY_SEVERITY.index(finding["severity"]), finding["rule"]))
        for finding in findings:
            finding["scenarioIndex"] = rows.get(finding.get("scenario", ""), outside)
        for number, name in self._scenarios.items():
            self._runs[number]["scenarioIndex"] = rows.get(name or "", rows.get(OTHER_JOBS, outside))
        index = {
            "ok": verdict.ok,
            "notes": list(outcomes.notes(verdict)),
            "scenarios": list(scenarios.values()),
            "checks": outcomes.check_rows(verdict),
            "findings": findings,
            "runs": self._runs,
            "timeline": self._rows,
            "graph": self._graph.as_json(),
            "coverage": self._coverage and self._coverage.as_json(self.events.count),
            "files": list(files),
            "places": [(files[place.file], place.line) for place in self._places],
            "chunkStarts": self.events.starts,
        }
        return dict(self._masked_index(index))

    def mask(self, text: str) -> str:
        # A file's name can hold bytes that are not text, which JSON cannot carry.
        return self._secrets.mask(text if text.isascii() else text.encode(errors="replace").decode())

    def _add_event(self, event: Event) -> int:
        text = canonical(event.data)
        if self._secrets.occur_in(text) or may_hold_credentials(text):
            text = canonical(self._secrets.mask_value(event.data))
        self._places.append(event.location)
        self._types.append(event.type)
        return self.events.add(text)

    def _masked_index(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.mask(value)
        if isinstance(value, dict):
            return {
                key: item if key in _NEVER_MASKED else self._masked_index(item) for key, item in value.items()
            }
        return [self._masked_index(item) for item in value] if isinstance(value, list | tuple) else value

    def _findings(self, findings: Sequence[Finding]) -> list[dict[str, Any]]:
        """Those with one cause are together, and have the same number as ``cause``."""
        return [
            self._finding(one) | {"cause": at} for at, group in enumerate(grouped(findings)) for one in group
        ]

    def _finding(self, finding: Finding) -> dict[str, Any]:
        shown: dict[str, Any] = {
            name: str(value) for name in _FINDING_FIELDS if (value := getattr(finding, name)) is not None
        }
        if (run := self._run_of(finding)) is None:
            return shown
        shown["runIndex"] = run
        for at, number in enumerate(self._runs[run]["events"]):
            is_there = finding.event in (None, self._places[number])
            if (
                is_there
                and (finding.event or finding.event_type)
                and finding.event_type in (None, self._types[number])
            ):
                return shown | {"eventIndex": at, "keys": _keys(finding.path)}
        return shown

    def _run_of(self, finding: Finding) -> int | None:
        named = self._candidates.get(finding.run_id or "", [])
        there = self._candidates.get(finding.event, []) if finding.event else []
        if len(named) > 1:
            named = [run for run in named if run in there] or [
                run for run in named if self._runs[run].get("scenario") == finding.scenario
            ]
        # A finding is never shown beside an event that may not be its own.
        return next(
            (runs[0] for runs in (named, there) if runs and runs[0] == runs[-1] and len(set(runs)) == 1), None
        )


def _keys(path: str | None) -> Sequence[object] | None:
    try:
        return parse_path(path).steps if path else None
    except LineproofError:
        return None


def _dag_of(summary: RunSummary, run_index: RunIndex) -> str | None:
    parent = run_index.named(summary.parent)
    return summary.job.dag or (parent.job.dag if parent else None)


def _run(summary: RunSummary, inferred: int | None) -> dict[str, Any]:
    times = [event.time for event in summary.events if event.time is not None]
    facts: dict[str, Any] = {
        "id": summary.run_id,
        "label": describe(summary.job.name, inferred, *summary.position[1:]) if inferred else summary.label,
        "inferred": bool(inferred) or None,
        "ends": summary.end and summary.end.type,
        "began": min(times, default=None),
        "ended": max(times, default=None),
        "scenario": summary.scenario,
        "dagRun": summary.job.dag_run_id,
        "ledger": "; ".join(_ledger_words(record) for record in summary.records) or None,
        "stubbed": summary.execution and summary.execution.stubbed,
        "audits": summary.execution and (list(map(_audit, summary.execution.audits)) or None),
        "events": [],
    }
    return {name: value for name, value in facts.items() if value is not None}


def _audit(audit: Audit) -> dict[str, Any]:
    accesses = [
        {
            "kind": one.kind,
            "table": f"{one.schema}.{one.table}" if one.schema else one.table,
            "statement": one.statement,
            "optional": one.optional,
            "certain": one.certain,
        }
        for one in audit.accesses
    ]
    return {"connection": audit.connection, "caveat": audit.problem or audit.gap, "accesses": accesses}


def _ledger_words(record: Any) -> str:
    words = [record.state]
    if isinstance(record, Execution):
        counts = (("deferrals", record.deferrals), ("reschedules", record.reschedules))
        words += [f"{name}: {count}" for name, count in counts if count] + ["set by hand"] * record.marked
    return ", ".join(words)


def _loose_label(event: Event) -> str:
    for kind in ("dataset", "job"):
        if isinstance(thing := event.data.get(kind), dict) and isinstance(thing.get("name"), str):
            return f"{kind} {thing['name']}"
    return str(event.location)
