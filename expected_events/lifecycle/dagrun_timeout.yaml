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
      # The provider reads the states in another process, which races the scheduler's commit of the timeout.
      run.facets.airflowState.tasksState: {unlucky: "{{ result in ['skipped', 'up_for_retry'] }}"}
