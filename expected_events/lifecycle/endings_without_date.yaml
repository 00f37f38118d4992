dag: endings
scenario: no_logical_date
description: A run with no logical date has no nominal time, and its events still find each other.
requires: {airflow: ">=3", reason: every run of Airflow 2 has a logical date}
dag_run: {logical_date: null}
state: failed
vars: {owners: [airflow, finance, sales], tags: [daily, orders], doc: "# Endings", doc_type: text/markdown}
all_runs:
  every_event: {run.facets.nominalTime: null}
runs:
  - {task: succeeds}
  - {task: fails, ends: FAIL}
  - task: skips
    ends: {$cases: [{$when: {airflow: ">=3.1.8", provider: ">=2.10"}, $value: COMPLETE}, {$value: never}]}
  - {task: blocked, never_runs: the task before it has failed}
