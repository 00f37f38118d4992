dag: policy_dag_off
description: emit=False on a DAG silences the DAG run and the tasks that it has by then.
requires: {provider: ">=2.19", reason: the emission policy came with provider 2.19}
runs:
  - {dag: policy_dag_off, absent: emit=False}
  - {task: inherits, absent: emit=False on its DAG}
  - {task: overrides}
  - {task: late}
known_bugs:
  - rule: missing-run
    task: late
    provider: ">=2.19"
    reason: a task added after the call inherits emit, because Airflow copies the DAG's params into it
