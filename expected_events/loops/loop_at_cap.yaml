dag: loop_at_cap
description: A gate that is still false at max_iterations fails, and its FAIL carries the decision.
requires: {airflow: ">=3.4", reason: task loops came with Airflow 3.4}
loop_facts: both
state: failed
all_tasks:
  every_event: {run.facets.airflow.taskInstance.loop.index: "{{ iteration }}"}
  start: {run.facets.airflow.taskInstance.loop.decision: null}
runs:
  - {task: poll.check, iteration: 1..2}
  - task: poll.never_ready
    each: [{iteration: 1}, {iteration: 2, ends: FAIL}]
    end:
      run.facets.airflow.taskInstance.loop.decision: {stop: false, reason: "still waiting after {{ iteration }}"}
    fail:
      run.facets.airflow.taskInstance.state: failed
      run.facets.errorMessage.message: {$contains: remained false at max_iterations=2}
known_bugs:
  - {rule: runid-reused, provider: "<2.21", reason: iterations share runIds}
not_emitted:
  - reason: no release of the provider emits it yet; the loop-facts add-on does
    fields: [run.facets.airflow.taskInstance.loop, run.facets.airflow.taskInstance.state]
