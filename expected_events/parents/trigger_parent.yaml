dag: trigger_parent
runs:
  - task: trigger
    every_event:
      run.facets.airflow.task.trigger_dag_id: trigger_child
  - dag: trigger_child
    vars: &child {own_root: {$cases: [{$when: {airflow: ">=3", provider: ">=2.9"}, $value: false}, {$value: true}]}}
    start:
      run.facets.airflowDagRun.dagRun.conf.batch: 7
  - {dag: trigger_child, task: work, vars: *child}
bindings:
  # The standard provider's operator passes its run on, in the releases that came with provider 2.9 and later.
  - {runs: {dag: trigger_child}, parent: {task: trigger}, when: {airflow: ">=3", provider: ">=2.9"}}
