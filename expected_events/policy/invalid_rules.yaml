dag: plain_task
scenario: invalid_rules
description: A rule that is not valid is skipped with a warning. Each of these would otherwise silence the task.
requires: {provider: ">=2.19", reason: the emission policy came with provider 2.19}
config:
  openlineage.emission_policy:
    - emit nothing
    - {scope: {}, controls: &off {emit: false}, comment: unknown}
    - {controls: *off}
    - {scope: [], controls: *off}
    - {scope: {dgg_id: plain_task}, controls: *off}
    - {scope: {task_id: greet}, controls: *off}
    - {scope: {dag_id: plain_task, operator: .*}, match_mode: regex, controls: *off}
    - {scope: {}}
    - {scope: {}, controls: [emit]}
    - {scope: {}, controls: {}}
    - {scope: {}, controls: {emit: false, omit: true}}
    - {scope: {}, controls: {emit: 0}}
    - {scope: {operator: .*}, match_mode: regex, controls: &no_dag {emit: false, emit_dag_events: false}}
    - {scope: {dag_id: plain_task, task_id: greet}, controls: *no_dag}
    - {scope: {}, match_mode: glob, controls: *off}
    - {scope: {dag_id: "plain_task|("}, match_mode: regex, controls: *off}
    - {scope: {}, controls: *off, locked: "yes"}
    - {scope: {}, controls: {include_full_task_info: true}}     # the valid rule still applies
runs:
  - {task: greet, every_event: {run.facets.airflow.task.do_xcom_push: true}}
logs:
  - {level: WARNING, matches: "emission_policy (rule|entry) .*; ignoring", count: ">=17"}
