dag: asset_trigger
description: A DAG run that assets start names the task runs that updated them, each once, and has no parent.
requires: {provider: ">=2.10", reason: the jobDependencies facet came with provider 2.10}
runs:
  - {task: close_day}
  - {task: count, map_index: 0}
  - dag: asset_report
    every_event:
      run.facets.jobDependencies.upstream:
        $unordered:
          - job: {namespace: default, name: asset_trigger.close_day}
            dependency_type: IMPLICIT_ASSET_DEPENDENCY
            run.runId: "{{ is_uuid(result) }}"
            airflow.asset_events:
              $unordered:
                - {asset_uri: "file:///data/sales.csv", asset_event_extra: {rows: 7}}
                - {asset_uri: "file:///data/returns.csv", asset_event_extra: null}
          - job.name: asset_trigger.count
      run.facets.airflowDagRun.dag.timetable: "{{ 'file:///data/returns.csv' in result | string }}"
  - {dag: asset_report, task: nothing, never_runs: the scheduler itself finishes an EmptyOperator}
  - dag: asset_audit
    ends: FAIL
    every_event:
      run.facets.jobDependencies.upstream:
        - job: {namespace: default, name: asset_trigger.count}
          airflow.asset_events:
            - asset_uri: file:///data/stock.csv
              asset_id: "{{ is_integer(result) }}"
              asset_event_id: 3
              dag_run_id: "{{ result.startswith('manual__') }}"
  - {dag: asset_audit, task: audit, ends: FAIL}
bindings:
  - same: run.runId
    runs: [{task: count}, {dag: asset_audit, path: "run.facets.jobDependencies.upstream[0].run.runId"}]
known_bugs:
  - &no_id
    rule: field-mismatch
    path: run.facets.jobDependencies
    airflow: "<3"
    provider: ">=2.21"
    reason: the provider reads the id of a task instance, which has none on Airflow 2, and drops the facet
  - {<<: *no_id, rule: broken-binding}
logs:
  - {level: WARNING, contains: Failed to build JobDependenciesRunFacet, when: {airflow: "<3", provider: ">=2.21"}}
