dag: trigger_parent
runs:
  - task: trigger
    every_event:
      run.facets.airflow.task.trigger_dag_id: trigger_child
  - dag: trigger_child
    start:
      run.facets.airflowDagRun.dagRun.conf.batch: 7
  - {dag: trigger_child, task: work}
bindings:
  - {runs: {dag: trigger_child}, parent: {task: trigger}}
