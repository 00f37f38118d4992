dag: branching
runs:
  - task: [choose, taken]
  - task: opts_out          # skips itself, which OpenLineage has no word for
    ends:
      $cases:
        - {$when: {airflow: ">=3.1.8", provider: ">=2.10"}, $value: COMPLETE}
        - {$value: never}   # nothing tells the provider of the skip
  - task: not_taken
    never_runs: the branch skips it
  - task: join
    never_runs: the scheduler itself finishes an EmptyOperator
  - dag: branching
    complete:
      run.facets.airflowState.tasksState:
        $exact: {choose: success, taken: success, opts_out: skipped, not_taken: skipped, join: success}
