dag: marked
description: A task that never ran gets one event when its state is set by hand.
requires: {airflow: ">=3.2", provider: ">=2.10", reason: earlier releases do not report each of these states}
config: {openlineage.debug_mode: true}
conf:
  openlineage: {parentRunId: 018f3c5e-7a10-7c42-9b1d-5e8f0a6d2c34, parentJobNamespace: cron, parentJobName: nightly}
steps:
  - {mark: to_failed, state: failed}
  - {mark: to_skipped, state: skipped}
  - {mark: to_success, map_index: 1, state: success}
state: failed
vars: {doc: Is ended from outside, tags: [orders], debug: true, own_root: false}
runs:
  - {task: blocker, ends: FAIL}
  - each: [{task: to_failed, ends: FAIL}, {task: to_skipped}, {task: to_success, map_index: 1}]
    shared: false
    use: [envelope, task_run]
    counts: {START: 0}
    end:
      inputs: []
      outputs: []
      run.facets.parent.root.job.name: nightly
      run.facets.nominalTime: "{{ result.nominalStartTime < result.nominalEndTime }}"
      run.facets.errorMessage: {$if: "{{ ends == 'FAIL' }}", message: {$contains: manually}}
