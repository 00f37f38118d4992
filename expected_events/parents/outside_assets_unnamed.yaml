dag: outside_assets
scenario: unnamed
description: An asset event that names no job is left out, and the others are still reported.
requires: {airflow: ">=3.4", reason: as for outside_assets}
conf:
  extras:
    - {asset: north, openlineage: {parentJobNamespace: cron, parentJobName: nightly}}
    - {asset: south, openlineage: {parentJobName: without_namespace}}
runs:
  - {dag: [outside_assets, outside_assets_reader], task: nothing, never_runs: the scheduler itself finishes an EmptyOperator}
  - dag: outside_assets_reader
    every_event:
      run.facets.jobDependencies.upstream: [{job: {namespace: cron, name: nightly}}]
known_bugs:
  - rule: field-mismatch
    path: run.facets.jobDependencies
    airflow: ">=3.4"
    reason: a debug message about the event reads its aliases after the session has closed, which drops the facet
logs:
  - {level: WARNING, contains: Failed to build JobDependenciesRunFacet}
