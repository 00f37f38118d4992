dag: rule_precedence
description: The most specific rule wins, then the last. A pattern must match the whole name, and a lock holds at any level.
requires: {provider: ">=2.19", reason: the emission policy came with provider 2.19}
config:
  openlineage.disable_source_code: true     # it becomes a global rule, with no lock
  openlineage.emission_policy:
    - {scope: {dag_id: rule_.*, task_id: load_.*}, match_mode: regex, controls: {include_source_code: true}}
    - {scope: {dag_id: rule_.*, task_id: load}, match_mode: regex, controls: {emit: false}}     # only a part
    - {scope: {dag_id: rule_.*}, controls: {emit: false}}                                       # not a pattern
    - {scope: {dag_id: other, task_id: plain}, controls: {emit: false}}
    - {scope: {dag_id: rule_precedence, task_id: report}, controls: {emit: false, emit_task_events: true}}
    - {scope: {dag_id: rule_precedence}, controls: {include_source_code: true, include_full_task_info: false}}
    - {scope: {dag_id: rule_precedence}, controls: {include_source_code: false}}
    - {scope: {operator: .*\.Report}, match_mode: regex, controls: {emit: false}, locked: true}
    - {scope: {operator: .*\.PythonOperator}, match_mode: regex, controls: {emit: true, include_full_task_info: true}}
    - {scope: {}, controls: {emit: false}}
    - {scope: {}, controls: {emit_dag_events: false, include_full_task_info: true}, locked: true}
all_tasks:
  every_event: {run.facets.airflow.task.do_xcom_push: null}     # the DAG's rule wins over the operator's
runs:
  - {dag: rule_precedence, absent: a global rule is locked}
  - {task: authored, absent: its operator's rule is locked}
  - {task: report}
  - {task: plain, every_event: {job.facets.sourceCode: null}}
  - {task: [load_orders, shown], every_event: {job.facets.sourceCode.language: python}}
logs:
  - {level: WARNING, contains: "field 'include_source_code' has contradictory values"}
  - {matches: "'emit' on (task 'authored'|dag event).* locked by conf rule"}
  - {matches: "'include_full_task_info' on task 'report'.* locked by conf rule"}
