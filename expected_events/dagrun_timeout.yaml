dag: dagrun_timeout
real_waits: true
state: failed
runs:
  - {task: unlucky, try: 1, ends: FAIL}
  - dag: dagrun_timeout
    ends: FAIL
    fail:
      run.facets.errorMessage.message: timed_out
      run.facets.airflowState.tasksState: {unlucky: skipped}
