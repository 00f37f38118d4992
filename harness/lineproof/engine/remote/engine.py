"""The remote engine as the CLI and pytest see it."""

from __future__ import annotations

import itertools
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from difflib import get_close_matches

from lineproof.collector.server import Collector
from lineproof.engine import policy
from lineproof.engine.remote.api import Api
from lineproof.engine.remote.inbox import Inbox, is_complete
from lineproof.engine.remote.site import Site
from lineproof.engine.remote.trial import Trial, Waiting, pause_after
from lineproof.model.errors import LineproofError
from lineproof.model.scenario import Outcome, Scenario
from lineproof.scratch import Scratch

#: Scenarios under way at once.
IN_FLIGHT = 8
#: The least seconds between two rounds of questions to Airflow.
POLL = 1.0
#: A dagrun_timeout under this many seconds is short.
HURRIED = 120


class RemoteEngine:
    """Runs scenarios on an existing Airflow whose provider sends its events to this engine's collector.

    ``grace`` is how many seconds to wait for events that are still owed when a DAG run has ended.
    """

    def __init__(
        self,
        url: str,
        *,
        collector_host: str = "127.0.0.1",
        collector_port: int = 5000,
        timeout: float = 300,
        dag_ids: Sequence[str] | None = None,
        grace: float = 30,
    ) -> None:
        self._timeout, self._grace, self._dag_ids = timeout, grace, dag_ids
        self._trials: dict[Trial, Iterator[Waiting]] = {}
        self._numbers = itertools.count()
        with ExitStack() as stack:
            self._site = Site(stack.enter_context(closing(Api(url))))
            if policy.is_on(self._site.config.get("openlineage.disabled")):
                raise LineproofError(
                    f"the Airflow at {self._site.api.url} has [openlineage] disabled set, so it emits nothing"
                )
            self._work = stack.enter_context(Scratch())
            self._inbox = stack.enter_context(closing(Inbox(self._work / "all.jsonl")))
            collector = Collector(
                self._inbox.store, collector_host, collector_port, on_lost_event=self._inbox.note_lost
            )
            self._collector = stack.enter_context(collector)
            stack.callback(self._site.restore)
            stack.callback(self._abandon)
            self._resources = stack.pop_all()
        self.airflow, self.provider = self._site.api.version, self._site.provider

    def __enter__(self) -> RemoteEngine:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._resources.close()

    @property
    def notes(self) -> tuple[str, ...]:
        """What the user should know about how the scenarios were run."""
        return tuple(self._site.notes)

    def discover(self) -> list[str]:
        """The DAG ids that were asked for, or else all that the deployment has."""
        present = self._site.dag_ids()
        for dag_id in self._dag_ids or ():
            if dag_id not in present:
                hint = "".join(f" Did you mean {near}?" for near in get_close_matches(dag_id, present, 1))
                raise LineproofError(f"the Airflow at {self._site.api.url} has no DAG {dag_id}.{hint}")
        return present if self._dag_ids is None else list(self._dag_ids)

    def unsupported(self, scenario: Scenario) -> str | None:
        """Why the scenario has to be skipped, if it has."""
        return next(self._site.obstacles(scenario), None)

    def run(self, scenarios: Iterable[Scenario]) -> Iterator[Outcome]:
        """Run scenarios side by side, and yield each outcome as it comes."""
        queue, due = sorted(scenarios, key=self._hurried), 0.0
        waits: dict[Trial, Waiting] = {}
        while queue or waits:
            self._inbox.news.clear()
            began = time.monotonic()
            if asking := began >= due:
                waits |= dict.fromkeys(self._admit(queue, waits), Waiting.AIRFLOW)
            finished = []
            for trial in [trial for trial, wait in waits.items() if asking or wait is Waiting.EVENTS]:
                if wait := next(self._trials[trial], None):
                    waits[trial] = wait
                else:
                    del waits[trial]
                    finished.append(trial)
            if asking:
                due = time.monotonic() + pause_after(time.monotonic() - began, POLL)
            yield from map(self._finish, finished)
            if Waiting.EVENTS in waits.values():
                self._inbox.news.wait(max(0, due - time.monotonic()))
            elif queue or waits:
                time.sleep(max(0, due - time.monotonic()))

    def _admit(self, queue: list[Scenario], active: Iterable[Trial]) -> list[Trial]:
        going, admitted = [trial.scenario for trial in active], []
        for scenario in list(queue):
            if len(going) == IN_FLIGHT or (going and any(map(self._hurried, [scenario, *going]))):
                break
            # One run of a DAG at a time: max_active_runs would make the second spend its timeout in a queue.
            if all(_dag_ids(other).isdisjoint(_dag_ids(scenario)) for other in going):
                queue.remove(scenario)
                going.append(scenario)
                trial = Trial(self._site, self._inbox, scenario, self._timeout, self._grace)
                self._trials[trial] = trial.play()
                admitted.append(trial)
        return admitted

    def _hurried(self, scenario: Scenario) -> bool:
        """A DAG with a short dagrun_timeout runs alone, or it would spend that time waiting for a worker."""
        return (self._site.dag(scenario.dag_id).timeout or HURRIED) < HURRIED

    def _finish(self, trial: Trial) -> Outcome:
        unfinished = trial.aborted
        trial.aborted = unfinished or self._silence(trial)
        # Before the run is abandoned, which would add events that are lineproof's doing.
        outcome = trial.outcome(self._work / f"{next(self._numbers)}.jsonl")
        if unfinished:
            with suppress(LineproofError):
                trial.abandon()
        del self._trials[trial]
        return outcome

    def _silence(self, trial: Trial) -> str | None:
        """Why events that were owed never came, where the collector can tell."""
        if not self._inbox.empty or is_complete([], trial.dag_runs, trial.executions):
            return None
        if lost := self._inbox.lost:
            return f"the collector at {self._collector.url} refused all that it was sent ({lost[-1].reason})"
        return f"no event reached the collector at {self._collector.url}; point [openlineage] transport at it"

    def _abandon(self) -> None:
        with suppress(LineproofError):  # Pausing again matters more, and it reports an Airflow out of reach.
            while self._trials:
                self._trials.popitem()[0].abandon()


def _dag_ids(scenario: Scenario) -> set[str]:
    return {*scenario.setup.before, scenario.dag_id}
