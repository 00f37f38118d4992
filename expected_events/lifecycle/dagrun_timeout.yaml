dag: dagrun_timeout
real_waits: true
state: failed
runs:
  - {task: unlucky, try: 1, ends: FAIL}
  - dag: dagrun_timeout
    ends: FAIL
    fail:
      run.facets.errorMessage.message:
        $cases:
          - {$when: {airflow: ">=3.2"}, $value: timed_out}
          - {$value: ""}      # the scheduler gives the listener no reason
      run.facets.airflowState.tasksState: {unlucky: skipped}
