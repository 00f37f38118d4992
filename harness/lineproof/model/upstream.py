"""What lineproof knows about releases of Airflow and the provider: their bugs, and the fields they emit.

docs/rules.md lists the bugs, and a test keeps the two alike.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from lineproof.model.versions import release


class RunVersions(NamedTuple):
    """The versions that made a capture. Each is empty if it is not known."""

    airflow: tuple[int, ...] = ()
    provider: tuple[int, ...] = ()

    def reach(self, other: Release) -> bool:
        """Whether each version is known, and is at least the release's."""
        return self.airflow >= release(other.airflow) and self.provider >= release(other.provider)

    def precede(self, other: Release) -> bool:
        """Whether one of the versions is known to be older than the release's."""
        pairs = ((self.airflow, other.airflow), (self.provider, other.provider))
        return any(known and known < release(least) for known, least in pairs)


class Release(NamedTuple):
    """An Airflow, a provider, or a pair of them."""

    airflow: str | None = None
    provider: str | None = None

    def __str__(self) -> str:
        names = [self.airflow and f"Airflow {self.airflow}", self.provider and f"provider {self.provider}"]
        return " with ".join(filter(None, names))


_ANY = Release()


@dataclass(frozen=True, slots=True)
class Bug:
    """A bug in Airflow, in the provider, or in the provider's own system tests."""

    rule: str
    symptom: str
    #: The first release without it, if there is one.
    fixed: Release | None = None
    #: Its report or its fix, as a path under github.com/apache/airflow.
    thread: str | None = None
    #: The first release with it, if that is known.
    since: Release = _ANY
    #: A match is a warning, unless the events themselves are wrong in a way that an upgrade fixes.
    tolerated: bool = True

    @property
    def link(self) -> str | None:
        return self.thread and f"https://github.com/apache/airflow/{self.thread}"

    def affects(self, versions: RunVersions) -> bool:
        """A version that is not known excuses nothing."""
        return versions.reach(self.since) and (self.fixed is None or versions.precede(self.fixed))

    def __str__(self) -> str:
        fix = f"Fixed in {self.fixed}" if self.fixed else "No release fixes it yet"
        return f"{self.symptom}. {fix}" + (f": {self.link}" if self.link else ".")


BUGS = {
    "skip-not-reported": Bug(
        "missing-end", "a task that skips itself never ends", Release("3.1.8", "2.10"), "pull/61863"
    ),
    "skip-before-start": Bug(
        "execution-without-run",
        "a task that skips itself in pre_execute, as @task.skip_if does, emits nothing",
        Release(airflow="3.0"),
        "pull/45294",
    ),
    "failure-before-start": Bug(
        "missing-start", "a task that fails in pre_execute has no START", Release(airflow="3.0"), "pull/45294"
    ),
    "task-mark-not-reported": Bug(
        "execution-without-run",
        "setting a task's state by hand emits nothing",
        Release("3.0", "2.2"),
        "pull/49040",
    ),
    "dag-mark-not-reported": Bug(
        "missing-end",
        "a DAG run whose state is set by hand never ends",
        Release(airflow="3.0"),
        "issues/40735",
    ),
    "dag-mark-leaves-tasks": Bug(
        "missing-end",
        "a task that is running when its DAG run's state is set by hand never ends",
        Release(airflow="3.3.1"),
        "pull/69874",
    ),
    "timeout-leaves-tasks": Bug(
        "missing-end", "a task that is skipped because its DAG run timed out never ends", thread="pull/59467"
    ),
    "kill-not-reported": Bug(
        "missing-end",
        "a task whose process is killed never ends, unless it is retried",
        thread="issues/60858",
        since=Release(airflow="3.0"),
    ),
    "suite-backoff": Bug(
        "field-mismatch",
        "the provider's suite expects retry_exponential_backoff to be false, and it is now the number 0",
        thread="pull/56866",
        since=Release(airflow="3.2"),
    ),
    "suite-plain-facets": Bug(
        "invalid-event", "the provider's suite makes facets from plain dicts, with no _producer or _schemaURL"
    ),
    "suite-locked-warning": Bug(
        "provider-warning",
        "the provider's suite causes a warning on purpose, which a flat file cannot expect",
    ),
    "suite-sample-error": Bug(
        "extraction-error", "the provider's suite sends an extractionError on purpose, as a sample facet"
    ),
    "suite-repeated-output": Bug(
        "duplicate-dataset",
        "the provider's suite expects emit_query_lineage to list an output twice, as given and as parsed",
    ),
    "suite-group-prefix": Bug(
        "field-mismatch",
        "the provider's suite expects a task group's prefix twice",
        Release(provider="2.21"),
        since=Release(airflow="3.0.6"),
    ),
    "suite-one-template": Bug(
        "field-mismatch",
        "the provider's suite has one template for two events, which fits only the last",
        Release(provider="2.21"),
    ),
    "loop-shares-run-id": Bug(
        "runid-reused",
        "the iterations of a task loop share a runId",
        Release(provider="2.21"),
        "pull/74347",
        since=Release(airflow="3.4"),
        tolerated=False,
    ),
    "mapped-shares-run-id": Bug(
        "runid-reused",
        "the map indexes of a task share a runId",
        Release(provider="2.0"),
        "pull/43936",
        tolerated=False,
    ),
    "start-on-each-poke": Bug(
        "repeated-start",
        "a sensor in reschedule mode sends START on each poke",
        Release(provider="2.0"),
        "pull/43936",
        tolerated=False,
    ),
    "timeout-not-reported": Bug(
        "missing-end",
        "a DAG run that times out never ends",
        Release(provider="2.7.3"),
        "pull/56542",
        tolerated=False,
    ),
    "dag-start-missing": Bug(
        "missing-start",
        "a DAG run has no START",
        Release(provider="1.12.1"),
        "pull/42448",
        since=Release(provider="1.12"),
        tolerated=False,
    ),
    "root-not-from-dag-run": Bug(
        "root-mismatch",
        "a task and its DAG run name different roots",
        Release(provider="2.9"),
        "pull/58407",
        tolerated=False,
    ),
}

#: From here on, a task that resumes after a deferral sends START again. That is by design.
RESUMES_WITH_START = Release(provider="2.1")
TASK_LOOPS = Release(airflow="3.4")

_TASK = "run.facets.airflow"
_DAG = "run.facets.airflow.dag run.facets.airflowDagRun.dag"
_DAG_RUN = "run.facets.airflow.dagRun run.facets.airflowDagRun.dagRun"
# Seen in real events: the first provider seen to emit them, Airflow's major version where it matters,
# the objects, and their keys.
_FIELDS: tuple[tuple[tuple[int, ...], int | None, str, str], ...] = (
    ((1, 11), None, "run", "runId"),
    ((1, 11), None, "job", "name namespace"),
    ((1, 11), None, "job.facets.jobType", "integration jobType processingType"),
    ((1, 11), None, "job.facets.ownership", "owners"),
    ((1, 11), None, "job.facets.airflow", "taskGroups taskTree"),
    ((1, 11), None, "job.facets.airflow.tasks.*", "operator emits_ol_events is_setup is_teardown ui_label"),
    ((1, 11), None, "run.facets.parent", "job.name job.namespace run.runId"),
    ((1, 11), None, "run.facets.nominalTime", "nominalStartTime nominalEndTime"),
    ((1, 11), None, "run.facets.processing_engine", "name version openlineageAdapterVersion"),
    ((1, 11), None, "run.facets.airflowState", "dagRunState tasksState"),
    ((1, 11), None, _DAG, "dag_id fileloc owner start_date tags timetable"),
    ((1, 11), None, _DAG_RUN, "conf dag_id run_id run_type start_date data_interval_start data_interval_end"),
    ((1, 11), None, _TASK, "taskUuid taskInstance.try_number taskInstance.log_url"),
    ((1, 11), None, f"{_TASK}.task", "task_id operator_class operator_class_path owner retries trigger_rule"),
    ((1, 11), None, f"{_TASK}.task", "queue priority_weight mapped inlets outlets depends_on_past"),
    ((1, 11), None, f"{_TASK}.task", "upstream_task_ids downstream_task_ids executor_config"),
    ((1, 11), 2, f"{_TASK}.taskInstance", "pool queued_dttm"),
    ((1, 11), 2, _DAG, "schedule_interval"),
    ((1, 14), None, f"{_TASK}.taskInstance", "map_index"),
    ((2, 3), None, "run.facets.parent.root", "job.name run.runId"),
    ((2, 3), None, _DAG_RUN, "logical_date"),
    ((2, 7, 2), None, "run.facets.errorMessage", "message stackTrace"),
    ((2, 7, 2), None, _DAG, "timetable_summary"),
    ((2, 20, 2), 3, _DAG_RUN, "clear_number run_after"),
    ((2, 20, 2), 3, f"{_TASK}.taskInstance", "dag_bundle_name"),
    ((2, 20, 3), 3, _TASK, "task.task_group.group_id"),
    ((2, 20, 3), 3, "job.facets.airflow.tasks.*", "task_group"),
)


def emitted_fields(versions: RunVersions | None = None) -> list[tuple[str, ...]]:
    """The paths that these versions are known to emit. With no versions, those that any release emits."""
    return [
        tuple(f"{parent}.{key}".split("."))
        for first, major, parents, keys in _FIELDS
        if versions is None or (versions.provider >= first and major in (None, *versions.airflow[:1]))
        for parent in parents.split()
        for key in keys.split()
    ]
