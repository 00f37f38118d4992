dag: endings
scenario: extra_facets
description: The three options that add to events, on each kind of event.
requires: {provider: ">=2.19", reason: "on Airflow 3, earlier releases lose events with include_full_task_info"}
config:
  openlineage.debug_mode: true
  openlineage.include_full_task_info: true
  openlineage.custom_run_facets: >-
    example_lineage.nothing; example_lineage.progress; example_lineage.same_progress;
    example_lineage.not_a_mapping; example_lineage.broken; example_lineage.missing;
state: failed
vars: {owners: [airflow, finance, sales], tags: [daily, orders], doc: "# Endings", doc_type: text/markdown, debug: true}
all_tasks:
  every_event:
    run.facets.progress.task: "{{ task }}"
    run.facets.pairs: null
    run.facets.airflow.task:
      how: "{{ is_text(result) }}"
      do_xcom_push: true
      params: null
      retry_delay: null
      _dag: null
      _log: null
      _hook: null
      handler: null
      _lock_for_execution: null
      _BaseOperator__instantiated: null
      _BaseOperator__init_kwargs: null
      _BaseOperator__from_mapped: null
      mapped: false
      $all: ["{{ '_inlets' not in result }}", "{{ '_outlets' not in result }}"]
  start: {run.facets.progress.state: running}
  end: {run.facets.progress.state: "{{ execution.state }}"}
all_dags:
  every_event: {run.facets.progress: null}
runs:
  - {task: succeeds}
  - {task: fails, ends: FAIL}
  - task: skips
    ends: {$cases: [{$when: {airflow: ">=3.1.8", provider: ">=2.10"}, $value: COMPLETE}, {$value: never}]}
  - {task: blocked, never_runs: the task before it has failed}
logs:
  - {level: WARNING, contains: "unable to import custom facet function `example_lineage.missing`"}
  - {level: WARNING, contains: the facet function fails on purpose}
  - {level: WARNING, contains: "Duplicate OpenLineage custom facets key(s) found: `progress`"}
