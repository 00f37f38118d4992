dag: outside_assets
description: An asset event from outside names its job in its extra. The runId is optional, and must be a UUID.
requires: {airflow: ">=3.4", reason: "before that, an asset event commits on SQLite, which the plugin may not do in a scheduler pass"}
conf:
  extras:
    - asset: north
      openlineage: {parentJobNamespace: cron, parentJobName: with_run, parentRunId: &id 018f3c5e-7a10-7c42-9b1d-5e8f0a6d2c34}
    - asset: north
      openlineage: {parentJobNamespace: cron, parentJobName: without_run}
    - asset: south
      openlineage: {parentJobNamespace: cron, parentJobName: invalid_run, parentRunId: seven}
runs:
  - {dag: [outside_assets, outside_assets_reader], task: nothing, never_runs: the scheduler itself finishes an EmptyOperator}
  - dag: outside_assets_reader
    every_event:
      run.facets.jobDependencies.upstream:
        $unordered:
          - {job: {namespace: cron, name: with_run}, run.runId: *id, airflow.asset_events: [{dag_run_id: null}]}
          - {job: {namespace: cron, name: without_run}, run: null}
          - {job: {namespace: cron, name: invalid_run}, run: null}
logs:
  - {level: WARNING, contains: Invalid runId in AssetEvent.extra}
