dag: selective_dag
description: enable_lineage on a DAG reaches its tasks, and a task can opt out.
config: {openlineage.selective_enable: true}
runs:
  - {dag: selective_dag}
  - {task: inherits}
  - {task: opts_out, absent: disable_lineage}
known_bugs:
  - &fails {rule: missing-start, airflow: ">=3.1", provider: "<2.11", reason: the option fails on a serialized task}
  - {<<: *fails, rule: field-mismatch, path: job.facets.airflow, provider: ">=2.11,<2.19"}
logs:
  - {level: WARNING, matches: on_dag_run_running|AirflowJobFacet, when: {airflow: ">=3.1", provider: "<2.19"}}
