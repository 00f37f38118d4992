dag: mapped_task
runs:
  - task: [numbers, total]
    map_index: null
  - task: square
    each:
      - {map_index: [0, 2], try: 1}
      - {map_index: 1, try: 1, ends: FAIL}
      - {map_index: 1, try: 2}
    every_event:
      run.facets.airflow.task.mapped: true
      run.facets.airflow.taskInstance: {map_index: "{{ map_index }}", try_number: "{{ try }}"}
bindings:
  - {runs: {task: square}, ends_before: {task: total}}
known_bugs:
  - {rule: runid-reused, provider: "<2", reason: map indexes share a runId}
