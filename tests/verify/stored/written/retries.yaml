dag: retries
state: failed
all_tasks:
  every_event:
    run.facets.airflow.taskInstance.try_number: "{{ try }}"
runs:
  - task: recovers
    each:
      - {try: 1..2, ends: FAIL}
      - {try: 3}
    fail:
      run.facets.errorMessage.message: "try {{ try }} fails on purpose"
  - task: gives_up
    try: 1..2
    ends: FAIL
    fail:
      run.facets.errorMessage.message: every try fails on purpose
  - task: never_starts
    never_runs: the task before it has failed
