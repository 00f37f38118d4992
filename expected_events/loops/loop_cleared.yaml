dag: loop_cleared
description: >-
  A cleared gate runs again where it was, as its second try. The iterations after it run again in a new
  trajectory, from their first try.
requires: {airflow: ">=3.4", reason: task loops came with Airflow 3.4}
loop_facts: both
steps:
  - {clear: poll.__loop_gate, iteration: 1}
all_tasks:
  vars: {resumes: null}
  every_event:
    run.facets.airflow.dagRun.clear_number: "{{ clear_number }}"
    run.facets.airflow.taskInstance:
      try_number: "{{ try }}"
      loop.index: "{{ iteration }}"
      loop.trajectory: "{{ trajectory }}"
      loop.region_id: "{{ execution.region_id }}"
      loop.resumes_from_index: "{{ resumes }}"
      loop.forked_from_region_id: {$if: "{{ trajectory == 2 }}", $value: "{{ is_uuid(result) }}"}
runs:
  - {dag: loop_cleared, clear_number: 0..1}
  - task: poll.check
    each:
      - {clear_number: 0, trajectory: 1, iteration: 1..2, try: 1}
      - {clear_number: 1, trajectory: 2, iteration: 2, try: 1, resumes: 2}
  - task: poll.__loop_gate
    each:
      - {clear_number: 0, trajectory: 1, iteration: 1..2, try: 1}
      - {clear_number: 1, trajectory: 1, iteration: 1, try: 2}
      - {clear_number: 1, trajectory: 2, iteration: 2, try: 1, resumes: 2}
    end:
      run.facets.airflow.taskInstance.loop.decision.stop: "{{ iteration == 2 }}"
bindings:
  - same: run.facets.airflow.taskInstance.loop.region_id
    runs:
      - {task: "*", trajectory: 1}
      - {task: "*", trajectory: 2, path: run.facets.airflow.taskInstance.loop.forked_from_region_id}
  - {runs: {task: "*", clear_number: 0}, parent: {dag: loop_cleared, clear_number: 0}}
  - {runs: {task: "*", clear_number: 1}, parent: {dag: loop_cleared, clear_number: 1}}
known_bugs:
  - {rule: runid-reused, provider: "<2.21", reason: iterations share runIds}
  - {rule: parent-changed, provider: "<2.21", reason: a runId is shared across the clear too}
not_emitted:
  - reason: no release of the provider emits it yet; the loop-facts add-on does
    fields: [run.facets.airflow.taskInstance.loop]
