dag: selective_off
description: disable_lineage on a DAG overrules an earlier enable_lineage on its task.
config: {openlineage.selective_enable: true}
runs:
  - {dag: selective_off, absent: disable_lineage}
  - {task: overruled, absent: disable_lineage on its DAG}
