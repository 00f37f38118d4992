dag: loop_run_ids
description: A skip, a macro, an asset event and a state set by hand all use the runId of the loop's execution.
requires: {airflow: ">=3.4", provider: ">=2.21", reason: earlier releases do not know of loops}
steps:
  - {mark: body.skips, iteration: 1, state: success}
runs:
  - task: body.skips
    iteration: 1
    shared: false
    use: [envelope, task_run]
    counts: {START: 1, COMPLETE: 2}
    every_event: {run.runId: "{{ execution.id }}"}
  - task: body.export
    iteration: 1
    every_event: {run.runId: "{{ execution.id }}", job.facets.sourceCode.sourceCode: "true {{ execution.id }}"}
  - {task: body.__loop_gate, iteration: 1}
  - {dag: loop_consumer}
  - {dag: loop_consumer, task: nothing, never_runs: the scheduler itself finishes an EmptyOperator}
bindings:
  - same: run.runId
    runs: [{task: body.export}, {dag: loop_consumer, path: "run.facets.jobDependencies.upstream[0].run.runId"}]
