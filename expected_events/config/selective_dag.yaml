dag: selective_dag
description: enable_lineage on a DAG reaches its tasks, and a task can opt out.
config: {openlineage.selective_enable: true}
runs:
  - {dag: selective_dag}
  - {task: inherits}
  - {task: opts_out, absent: disable_lineage}
