dag: policy_task_events_only
description: emit=True with emit_dag_events=False leaves task events. A DAG's other flags reach its tasks.
requires: {provider: ">=2.19", reason: the emission policy came with provider 2.19}
all_tasks:
  every_event:
    run.facets.unknownSourceAttribute: {$if: "{{ extractor }}", unknownItems: {$length: 1}}
    job.facets.sourceCode: {$if: "{{ source }}", language: python, sourceCode: {$contains: def write}}
    run.facets.airflow.task.do_xcom_push: {$if: "{{ full }}", $value: true}
  complete:
    outputs: {$if: "{{ hooks }}", $value: [{namespace: file, name: /data/report.csv}], $else: []}
runs:
  - {dag: policy_task_events_only, absent: emit_dag_events=False takes precedence over emit=True}
  - {task: inherits, vars: {extractor: false, source: false, hooks: false, full: true}}
  - {task: overrides_one, vars: {extractor: true, source: false, hooks: false, full: true}}
  - {task: [overrides_all, late], vars: {extractor: true, source: true, hooks: true, full: false}}
