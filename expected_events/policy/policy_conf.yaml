dag: policy_conf
description: An author's flags win over a conf rule, unless it is locked.
requires: {provider: ">=2.19", reason: the emission policy came with provider 2.19}
config:
  openlineage.emission_policy:
    - {scope: {dag_id: policy_conf}, controls: {include_source_code: false}, locked: true}
    - scope: {dag_id: policy_conf}
      controls: {emit_dag_events: false, hook_lineage: false, include_full_task_info: true}
all_tasks:
  vars: {extractor: true, source: false}
  every_event:
    run.facets.unknownSourceAttribute: {$if: "{{ extractor }}", unknownItems: {$length: 1}}
    job.facets.sourceCode: {$if: "{{ source }}", language: python, sourceCode: {$contains: def write}}
    run.facets.airflow.task.do_xcom_push: {$if: "{{ full }}", $value: true}
  complete:
    outputs: {$if: "{{ hooks }}", $value: [{namespace: file, name: /data/report.csv}], $else: []}
runs:
  - {dag: policy_conf}   # emit_dag_events=True wins over the rule, and over emit=False
  - {task: configured, vars: {hooks: false, full: true}}
  - {task: authored, vars: {hooks: true, full: false}}
  - {task: locked, vars: {hooks: true, full: true}}   # the lock protects only its own field
logs:
  - {matches: "'include_source_code' on task 'locked' .* locked by conf rule"}
  - {level: INFO, contains: locked by conf rule, task: locked}
  - {contains: locked by conf rule, task: authored, count: 0}
known_bugs:
  - {rule: log-mismatch, task: locked, provider: ">=2.19", reason: "the record is a WARNING, not the documented INFO"}
