dag: killed
description: The scheduler sends the FAIL of a task whose process was killed, with all that it knows of the task.
requires:
  airflow: "!=3.0.*,!=3.1.0,!=3.1.1"
  provider: ">=2.19"
  reason: it needs the emission policy, and an Airflow that retries a killed task
config:
  openlineage.emission_policy:
    - {scope: {dag_id: killed, task_id: silenced}, controls: {emit: false}}
    - {scope: {dag_id: killed, task_id: full_info}, controls: {include_full_task_info: true}}
steps:
  - {kill: {task: plain}}
  - {kill: {task: silenced}}
  - {kill: {task: owned}}
  - {kill: {task: full_info}}
vars: {doc: Is ended from outside, tags: [orders], owners: [airflow, finance, sales]}
all_tasks:
  every_event:
    run.facets.nominalTime: "{{ result.nominalStartTime < result.nominalEndTime }}"
  fail:
    run.facets.airflow.taskInstance:
      {pool: default_pool, queued_dttm: "{{ is_datetime(result) }}", duration: "{{ is_number(result) }}"}
    run.facets.errorMessage.message: {$length: ">=1"}
runs:
  - {task: plain, each: &tries [{try: 1, ends: FAIL}, {try: 2}], every_event: {run.facets.airflow.task.do_xcom_push: null}}
  - {task: silenced, absent: emit is false}
  - task: owned
    each: *tries
    vars: {doc: "# Owned", doc_type: text/markdown, owners: [finance, sales]}
  - {task: full_info, each: *tries, start: {run.facets.airflow.task.do_xcom_push: true}}
known_bugs:
  - &full
    rule: missing-end
    task: full_info
    airflow: ">=3.2"
    reason: on the scheduler the full task refers to its DAG, so the FAIL cannot be serialized and is lost
  - {<<: *full, rule: wrong-ending}
logs:
  - {level: WARNING, contains: maximum recursion depth exceeded, when: {airflow: ">=3.2"}}
  - {level: WARNING, contains: Failed to submit method to executor, count: 1, when: {airflow: ">=3.2"}}
