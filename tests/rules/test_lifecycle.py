from dataclasses import replace

import pytest

from support.airflow_events import (
    broken,
    dag_event,
    dag_run,
    event,
    execution,
    facet,
    findings,
    ledger,
    said,
    task_event,
    task_run,
    warned,
)

START, COMPLETE = event("START", 0), event("COMPLETE", 5)


def at(data, time):
    return {**data, "eventTime": time}


def test_running_and_other_may_come_between():
    assert said([START, event("RUNNING", 1), event("OTHER", 2), event("RUNNING", 3), COMPLETE]) == []


@pytest.mark.parametrize(
    ("events", "finding"),
    [
        ([COMPLETE], "missing-start: the run has no START event, only COMPLETE"),
        ([event("FAIL", 1)], "missing-start: the run has no START event, only FAIL"),
        ([START], "missing-end: the run never ends: it has no COMPLETE, FAIL or ABORT event"),
        ([START, event("START", 1), COMPLETE], "repeated-start: START was sent 2 times for one run"),
        ([START, COMPLETE, event("FAIL", 6)], "repeated-end: the run has 2 terminal events: COMPLETE, FAIL"),
        ([event("START", 7), COMPLETE], "time-order: COMPLETE is dated 2 s before START"),
        ([START, COMPLETE, event("RUNNING", 305)], "time-order: RUNNING is dated 5 minutes after COMPLETE"),
        ([event("RUNNING", -0.5), START, COMPLETE], "time-order: RUNNING is dated 0.5 s before START"),
        (
            [START, COMPLETE, event("OTHER", 6)],
            "event-after-end: OTHER is dated 1 s after COMPLETE (warning)",
        ),
        (
            [START, event("COMPLETE", 1, "renamed", run="job")],
            "job-changed: COMPLETE names another job than START of the same run",
        ),
        (
            [START, COMPLETE, COMPLETE],
            "duplicate-event: the same COMPLETE event was delivered twice, first at <events>:2",
        ),
        (
            [START, COMPLETE, event("START", 6), event("FAIL", 7)],
            "runid-reused: the runId is used again after its run ended: 2 runs have this one",
        ),
        (
            [START, COMPLETE, event("START", 1, "b", run="job"), event("FAIL", 2, "b", run="job")],
            "runid-reused: different jobs share runIds: 2 runs have this one (job; b)",
        ),
    ],
)
def test_each_fault_is_said_once(events, finding):
    assert said(events) == [finding]


def test_a_duplicate_is_one_whatever_the_order_of_its_keys():
    assert broken([START, dict(reversed(START.items())), COMPLETE]) == {"duplicate-event"}


def test_a_job_event_delivered_twice():
    static = {key: value for key, value in START.items() if key not in ("run", "eventType")}
    assert broken([static]) == set()
    assert broken([static, static]) == {"duplicate-event"}


def test_a_changed_namespace_gives_both_values():
    [finding] = findings([START, {**COMPLETE, "job": {"namespace": "prod", "name": "job"}}])
    assert (finding.path, finding.expected, finding.actual) == ("job.namespace", '"default"', '"prod"')


def test_time_is_compared_by_instant_and_not_as_text():
    start = at(START, "2027-01-01T12:00:00+05:00")
    assert broken([at(COMPLETE, "2027-01-01T07:00:00.123456789Z"), start]) == set()
    assert broken([start, at(COMPLETE, "2027-01-01T13:00:00+07:00")]) == {"time-order"}
    assert broken([at(COMPLETE, "2027-01-01T07:00:00Z"), start]) == set()


def test_start_and_complete_under_different_runids():
    assert broken([START, event("COMPLETE", 1, run="other")]) == {"missing-start", "missing-end"}


def test_tries_that_share_a_runid():
    events = dag_run(*task_run(ends="FAIL"), *task_run(5, instance={"try_number": 2}))
    assert said(events) == ["runid-reused: tries share runIds: 2 executions have this one (try 1; try 2)"]


def test_an_end_that_names_another_map_index():
    events = [
        task_event("START", 1, instance={"map_index": 0}),
        task_event("FAIL", 2, instance={"map_index": 1}),
    ]
    [finding] = findings(events)
    assert (finding.rule, finding.path) == ("execution-changed", "run.facets.airflow.taskInstance.map_index")


def resumed(times=1, **more):
    starts = [task_event("START", 1 + n, **more) for n in range(1 + times)]
    return dag_run(*starts, task_event("COMPLETE", 9, **more), airflow=more.get("airflow", "3.4.1"))


class TestDeferral:
    @pytest.mark.parametrize("evidence", [{"deferrable": True}, {"hitl_summary": {"subject": "ok?"}}])
    def test_the_event_is_evidence(self, evidence):
        assert said(resumed(operator=evidence)) == []

    def test_the_ledger_is_evidence_for_as_many_starts_as_deferrals(self):
        assert said(resumed(2), ledger(execution(deferrals=2))) == []
        assert said(resumed(2), ledger(execution(deferrals=1))) == [
            "repeated-start: START was sent 3 times for one run, and Airflow recorded 1 deferral"
        ]

    def test_a_reschedule_is_no_evidence(self):
        assert broken(resumed(), ledger(execution(reschedules=1))) == {"repeated-start"}
        assert broken(resumed(operator={"deferrable": False})) == {"repeated-start"}

    @pytest.mark.parametrize(("provider", "rules"), [("2.0.0", {"repeated-start"}), ("2.1.0", set())])
    def test_on_airflow_2_it_depends_on_the_provider(self, provider, rules):
        record = replace(ledger(execution(deferrals=1)), airflow="2.10.5", provider=provider)
        assert broken(resumed(airflow="2.10.5"), record) == rules

    def test_it_excuses_no_start_after_the_end(self):
        more = {"operator": {"deferrable": True}}
        assert broken([*resumed(**more), task_event("START", 10, **more)]) == {"runid-reused"}


class TestFailureBeforeStart:
    def failed(self, stack, kind="FAIL"):
        return dag_run(task_event(kind, 1, errorMessage=facet(stackTrace=stack)))

    def test_a_template_that_does_not_render(self):
        assert said(self.failed('File "x.py", line 1, in render_templates')) == []

    def test_a_task_that_reached_its_operator_must_have_started(self):
        assert broken(self.failed('File "x.py", line 1, in execute\n  jinja2')) == {"missing-start"}

    def test_complete_is_never_excused(self):
        assert broken(self.failed("in render_templates", "COMPLETE")) == {"missing-start"}

    def test_without_a_stack_trace_only_the_ledger_can_decide(self):
        assert said(self.failed("")) == ["missing-start: the run has no START event, only FAIL (warning)"]
        assert broken(self.failed(""), ledger(execution(state="failed"))) == {"missing-start"}
        assert said(self.failed(""), ledger(execution(state="failed", log="jinja2.UndefinedError"))) == []


class TestStateSetByHand:
    by_hand = task_event("COMPLETE", 5, by_hand=True)

    def test_on_a_task_that_never_began(self):
        assert said(dag_run(self.by_hand)) == []
        assert said(dag_run(self.by_hand), ledger(execution(executed=False, marked=True))) == []

    def test_on_a_task_that_had_failed(self):
        events = dag_run(*task_run(ends="FAIL"), self.by_hand)
        assert said(events) == []
        assert said(events, ledger(execution(marked=True))) == []

    def test_the_ledger_keeps_both_states_of_one_try(self):
        record = ledger(execution(state="failed"), execution(at=500, executed=False, marked=True))
        failed = dag_run(*task_run(ends="FAIL"))
        assert said([*failed, task_event("COMPLETE", 500, by_hand=True)], record) == []
        assert broken([*failed, task_event("FAIL", 500, by_hand=True)], record) == {"wrong-outcome"}
        assert broken([*dag_run(*task_run()), self.by_hand], record) == {"wrong-outcome"}
        assert broken([*failed, self.by_hand, task_event("COMPLETE", 9, by_hand=True)], record) >= {
            "repeated-end"
        }
        assert said(failed, record) == [
            "execution-without-run: its state was set to success by hand, but no event says so"
        ]

    def test_only_airflow_3_tells_the_provider(self):
        marked = execution(executed=False, marked=True)
        assert warned(dag_run(), ledger(marked, airflow="2.11.2")) == ["execution-without-run"]
        assert broken(dag_run(), ledger(marked)) == {"execution-without-run"}

    def test_the_tasks_own_second_end_is_a_fault(self):
        assert broken(dag_run(*task_run(ends="FAIL"), task_event("COMPLETE", 5))) == {"repeated-end"}

    def test_the_ledger_must_agree(self):
        assert broken(dag_run(*task_run(), self.by_hand), ledger(execution())) == {"repeated-end"}
        assert broken(dag_run(self.by_hand), ledger(execution())) == {"missing-start"}


class TestDagRunTimeout:
    def rules(self, *events, reason="timed_out", state="skipped"):
        record = ledger(execution(state=state), state="failed", run={"reason": reason})
        found = findings(dag_run(task_event("START", 1), *events, ends="FAIL"), record)
        return [(f.rule, f.severity) for f in found if f.rule != "dag-state"]

    def test_a_task_that_it_skips_may_end_late_or_never(self):
        assert self.rules(task_event("FAIL", 900)) == []
        assert self.rules() == [("missing-end", "warning")]

    def test_no_other_task_may(self):
        assert self.rules(state="success") == self.rules(reason=None) == [("missing-end", "error")]
        assert self.rules(task_event("FAIL", 2), reason=None) == [("wrong-outcome", "error")]


class TestSkippingItself:
    def events(self, airflow, state):
        states = facet(tasksState={"load": state})
        return [
            dag_event("START", 0, airflow=airflow),
            task_event("START", 1, airflow=airflow),
            dag_event("COMPLETE", 20, airflow=airflow, airflowState=states),
        ]

    def test_on_airflow_2_it_never_ends(self):
        assert warned(self.events("2.11.2", "skipped")) == ["missing-end"]
        record = ledger(execution(state="skipped"), airflow="2.11.2")
        assert warned(self.events("2.11.2", "?"), record) == ["missing-end"]

    def test_any_other_task_must_end(self):
        assert broken(self.events("2.11.2", "success")) == {"missing-end"}
        assert broken(self.events("2.11.2", "skipped"), ledger(execution(), airflow="2.11.2")) == {
            "missing-end"
        }

    def test_on_current_airflow_it_must_end(self):
        assert broken(self.events("3.4.1", "skipped")) == {"missing-end"}
        assert broken(self.events("3.1.8", "skipped")) == {"missing-end"}
        assert warned(self.events("3.1.7", "skipped")) == ["missing-end"]
