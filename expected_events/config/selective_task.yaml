dag: selective_task
description: enable_lineage on one task also enables the DAG run, which is the task's parent.
config: {openlineage.selective_enable: true}
runs:
  - {dag: selective_task}
  - {task: opts_in}
  - {task: says_nothing, absent: it did not ask for lineage}
