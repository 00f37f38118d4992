dag: policy_dag_events_only
description: emit=True with emit_task_events=False on a DAG leaves the events of the DAG run.
requires: {provider: ">=2.19", reason: the emission policy came with provider 2.19}
config:   # so that emit=True has something to switch on
  openlineage.emission_policy: [{scope: {dag_id: policy_dag_events_only}, controls: {emit: false}}]
runs:
  - {dag: policy_dag_events_only}
  - {task: inherits, absent: emit_task_events=False on its DAG}
  - {task: overrides}
