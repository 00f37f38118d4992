dag: loop_until_raises
description: An until that raises fails its gate, whose FAIL carries no decision. No other iteration follows.
requires: {airflow: ">=3.4", reason: task loops came with Airflow 3.4}
loop_facts: both
state: failed
all_tasks:
  every_event:
    run.facets.airflow.taskInstance.loop: {index: 1, decision: null}
runs:
  - {task: poll.check, iteration: 1}
  - task: poll.broken
    iteration: 1
    ends: FAIL
    fail:
      run.facets.airflow.taskInstance.state: failed
      run.facets.errorMessage.message: until fails on purpose
not_emitted:
  - reason: no release of the provider emits it yet; the loop-facts add-on does
    fields: [run.facets.airflow.taskInstance.loop, run.facets.airflow.taskInstance.state]
