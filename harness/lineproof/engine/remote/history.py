"""One DAG run's part of the ledger, read from the API each time the run comes to rest."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

from lineproof.engine import policy
from lineproof.engine.remote.site import Site
from lineproof.engine.remote.task_log import TaskLog
from lineproof.engine.rest import Json, instance_path, iteration, path, region
from lineproof.model.ledger import ENDED, DagRunRecord, Execution
from lineproof.model.times import instant

_CHANGES = {"running", "deferred", "awaiting_input", "up_for_reschedule"}
# The scheduler's reasons for failing a task, of which the task's own log says nothing.
_INTERVENTIONS = {"state mismatch", "heartbeat timeout", "stuck in queued tries exceeded"}
# What the API and the web UI audit when a person sets the state of a DAG run.
_MARKINGS = {"patch_dag_run", "update_dag_run_state", "dagrun_failed", "dagrun_success"}

#: Entries of the audit log, by a try's id or else by its task, map index and number.
_Audit = dict[tuple[object, ...], list[Json]]


class History:
    """Airflow overwrites a DAG run and its tasks when a step changes them, so readings are added up here."""

    def __init__(self, site: Site, scenario: str, dag_id: str, run_id: str) -> None:
        self.dag_id, self.run_id = dag_id, run_id
        self.where = path("dags", dag_id, "dagRuns", run_id)
        self.dag = site.dag(dag_id)
        self.passes: list[DagRunRecord] = []
        self.executions: list[Execution] = []
        self._site, self._api, self._scenario = site, site.api, scenario
        self._seen: dict[tuple[object, ...], tuple[str, str | None]] = {}
        self._markings = 0
        self._loop_regions: dict[str, list[str]] = defaultdict(list)

    def instances(self, **filters: object) -> list[Json]:
        """The current task instances."""
        order = {} if self._api.old else {"order_by": "id"}
        rows = self._api.pages(f"{self.where}/taskInstances", "task_instances", **order, **filters)
        return list(rows)

    def read(self, run: Json, rows: list[Json], since: float) -> None:
        """Add what has happened since the last reading. Tries that ended before ``since`` are not ours."""
        which = {"dag_id": self.dag_id, "run_id": self.run_id, "order_by": "event_log_id"}
        entries = list(self._api.pages("/eventLogs", "event_logs", **which))
        self._add_pass(run, sum(map(_is_marking, entries)))
        audit = _by_try(entries)
        trajectories = self._trajectories(rows)
        for row in rows:
            loop = row.get("loop_iteration") or {}
            trajectory = trajectories.get((loop.get("loop_id"), loop.get("iteration")))
            for attempt in self._tries(row):
                key = (row["task_id"], row["map_index"], *region(row).values(), attempt["try_number"])
                ending, before = (attempt["state"], attempt["end_date"]), self._seen.get(key)
                if attempt["state"] is None or (before and (before == ending or attempt is not row)):
                    continue
                self._seen[key] = ending
                if (instant(attempt["end_date"]) or since) >= since:
                    execution = self._execution(row, attempt, trajectory)
                    # A try that has been read before and has changed was changed without a worker.
                    self.executions.append(
                        execution if before else self._worked(execution, row, attempt, audit)
                    )

    def note_marked(self, row: Json, state: str) -> None:
        """Add the execution that a mark step made of ``row``."""
        if row["state"] == state:
            return
        now = self._api.get(instance_path(row), **region(row))
        key = (row["task_id"], row["map_index"], *region(row).values(), now["try_number"])
        self._seen[key] = (now["state"], now["end_date"])
        same = (row["task_id"], row.get("region_id"), iteration(row))
        earlier = [e.trajectory for e in self.executions if (e.task_id, e.region_id, e.iteration) == same]
        self.executions.append(
            replace(self._execution(row, now, earlier[-1] if earlier else None), marked=True)
        )

    def _add_pass(self, run: Json, markings: int) -> None:
        start, end = instant(run["start_date"]), instant(run["end_date"])
        if self.passes and (self.passes[-1].state, self.passes[-1].end) == (run["state"], end):
            return
        limit, marked = self.dag.timeout, markings > self._markings and run["state"] in ENDED
        timed_out = run["state"] == "failed" and limit and start and end and end - start >= limit
        self._markings = markings
        self.passes.append(
            DagRunRecord(
                self._scenario,
                self.dag_id,
                self.run_id,
                run["state"],
                # The API does not show clear_number, but each pass after the first adds one to it.
                clear_number=len(self.passes),
                start=start,
                end=end,
                silenced=self.dag.silenced.get(None),
                reason="timed_out" if timed_out and not marked else None,
                marked=marked,
            )
        )

    def _tries(self, row: Json) -> Iterator[Json]:
        # Before 3.4, a DAG run's timeout writes "skipped" over a failed try that waits for its retry.
        overwritten = row["state"] == "skipped" and row["hostname"] and self.passes[-1].reason
        if row["try_number"] > 1 or overwritten:
            tries = self._api.get(instance_path(row, "tries"), **region(row))["task_instances"]
            for one in sorted(tries, key=lambda one: one["try_number"]):
                if one["try_number"] < row["try_number"] or (overwritten and one["state"] == "failed"):
                    yield one
        yield row

    def _trajectories(self, rows: list[Json]) -> dict[tuple[str | None, int | None], int]:
        """By loop and iteration. Clearing a gate moves the later iterations to a new region of the loop."""
        found: dict[tuple[str | None, int | None], int] = {}
        # A mapped task has a region of its own; the gate of its iteration is in the loop's.
        unmapped = [row for row in rows if iteration(row) and row["map_index"] < 0 <= row["region_index"]]
        for row in sorted(unmapped, key=lambda row: iteration(row) or 0):
            loop_id = row["loop_iteration"]["loop_id"]
            if row["region_id"] not in (regions := self._loop_regions[loop_id]):
                regions.append(row["region_id"])
            found[loop_id, iteration(row)] = regions.index(row["region_id"]) + 1
        return found

    def _execution(self, row: Json, attempt: Json, trajectory: int | None) -> Execution:
        return Execution(
            self.dag_id,
            self.run_id,
            row["task_id"],
            "failed" if attempt["state"] == "up_for_retry" and attempt["end_date"] else attempt["state"],
            try_number=attempt["try_number"],
            map_index=row["map_index"] if row["map_index"] >= 0 else None,
            iteration=iteration(row),
            trajectory=trajectory,
            clear_number=self.passes[-1].clear_number,
            start=instant(attempt["start_date"]),
            end=instant(attempt["end_date"]),
            executed=False,
            silenced=self.dag.silenced.get(row["task_id"]),
            operator=row["operator"],
            id=attempt.get("id"),
            region_id=row.get("region_id"),
        )

    def _worked(self, execution: Execution, row: Json, attempt: Json, audit: _Audit) -> Execution:
        """Add what a worker did in this try, if one took it up."""
        coordinates = (row["task_id"], row["map_index"], attempt["try_number"])
        entries = audit.get((attempt.get("id"),), []) + audit.get(coordinates, [])
        changes = Counter(entry["event"] for entry in entries)
        where = self.where + path("taskInstances", row["task_id"], "logs", attempt["try_number"])
        log = TaskLog(self._api, where, {"map_index": row["map_index"], **region(row)})
        if any(entry["event"] in _CHANGES for some in audit.values() for entry in some):
            if changes["running"]:
                deferrals = changes["deferred"] + changes["awaiting_input"]
                # Airflow 2 audits neither a deferral nor a reschedule, only the stint after it.
                if self._api.old and changes["running"] > 1:
                    deferrals = log.deferrals
                reschedules = max(changes["up_for_reschedule"], changes["running"] - deferrals - 1)
                execution = replace(execution, executed=True, deferrals=deferrals, reschedules=reschedules)
        # Airflow 3.0 and 3.1 audit no change of state.
        elif attempt["hostname"] and attempt["state"] != "upstream_failed":
            execution = replace(
                execution, executed=True, deferrals=log.deferrals, reschedules=log.reschedules
            )
        # With the configuration hidden, only the provider's own word tells of a rule in it.
        if execution.executed and not (execution.silenced or self._site.config) and log.silenced:
            execution = replace(execution, silenced=policy.REASON)
        if execution.state in ENDED - {"failed"}:
            return execution
        lines = [log.tail] if execution.executed and log.tail else []
        lines += [
            f"the scheduler: {e['event']}: {e['extra']}" for e in entries if e["event"] in _INTERVENTIONS
        ]
        return replace(execution, log="\n".join(lines) or None)


def _is_marking(entry: Json) -> bool:
    event = entry["event"].rpartition(".")[2]
    # The same request can set only a note.
    return event in _MARKINGS and (event != "patch_dag_run" or '"state"' in (entry["extra"] or ""))


def _by_try(entries: list[Json]) -> _Audit:
    """What happened to each try. A task instance itself forgets its deferrals."""
    audit: _Audit = defaultdict(list)
    for entry in entries:
        if entry["event"] in _CHANGES | _INTERVENTIONS:
            own_id = entry.get("task_instance_id")
            key = (own_id,) if own_id else (entry["task_id"], entry["map_index"], entry["try_number"])
            audit[key].append(entry)
    return audit
