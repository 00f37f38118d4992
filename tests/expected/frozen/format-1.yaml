# Format 1 as it was first released. Never edit this file: every later release must read it.
format: 1
dag: etl
description: every top-level key
recorded_with: [{airflow: 3.4.1, provider: 2.21.0}]
requires: {airflow: ">=2.10", reason: the oldest}
config:
  openlineage.emission_policy: [{scope: {task_id: quiet}, controls: {emit: false}}]
  core: {parallelism: 4, load_examples: false}
conf: {day: 2024-01-01, full: no}
connections:
  files: file:///tmp
  warehouse: {conn_type: sqlite, host: db.sqlite}
variables: {limits: {rows: 3}}
env: {PYTHON: 3.10}
real_waits: true
timeout: 90
loop_facts: both
steps:
  - {clear: load, iteration: 2, downstream: false}
  - {mark: load, map_index: 0, state: failed}
state: failed
closed: true
all_runs: {every_event: {job.namespace: default}}
all_tasks: {start_and_end: {job.name: "{{ dag }}.{{ task }}"}}
all_dags: {start: {inputs: []}}
templates:
  retried: {vars: {retries: 0}, end: {run.facets.airflow.task.retries: "{{ retries }}"}}
runs:
  - {task: load, use: retried, deferred: true, each: [{try: 1..2, ends: FAIL, retries: 1}]}
  - {task: quiet, absent: switched off}
  - {task: empty, never_runs: an EmptyOperator}
  - {dag: child, when: {airflow: ">=3"}}
  - {job: spark.save, namespace: spark, count: ">=1", shared: false}
events:
  - {task: query, type: [START, COMPLETE], count: 2, match: {inputs: {$length: 1}}}
bindings:
  - {runs: {dag: child}, parent: {task: load}}
logs:
  - {level: INFO, contains: locked}
catalog:
  - {task: load, require: airflowTaskQueue}
not_emitted:
  - {fields: run.facets.airflow.taskInstance.loop, reason: not yet}
waivers:
  - {rule: event-count, task: query, reason: it varies}
known_bugs:
  - {rule: field-mismatch, task: load, path: job.facets.ownership, provider: "<2.4", reason: the DAG's owners}
