dag: clear_and_mark
steps:
  - {mark: load, state: success}
  - {clear: publish}
runs:
  - {dag: clear_and_mark, each: [{clear_number: 0, ends: FAIL}, {clear_number: 1..2}]}
  # Airflow 3 tells the listener of a state that is set by hand, so the failed run ends a second time.
  - task: load
    when: {airflow: ">=3"}
    shared: false
    use: [envelope, task_run]
    counts: {START: 1, FAIL: 1, COMPLETE: 1}
  - {task: load, when: {airflow: "<3"}, ends: FAIL, counts: {START: 1, FAIL: 1, COMPLETE: 0}}
  - task: publish
    each: [{clear_number: 1, try: 1}, {clear_number: 2, try: 2}]
known_bugs:
  - {rule: runid-reused, provider: "<2", reason: a cleared DAG run keeps its runId}
