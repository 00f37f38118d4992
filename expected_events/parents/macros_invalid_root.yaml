dag: macros
scenario: invalid_root
description: A root whose runId is no UUID is ignored, so the parent is the root, in the events and in the macros.
requires: {airflow: "!=3.0.0,!=3.0.1", provider: ">=2.9", reason: earlier releases do not pass the root on}
conf:
  openlineage:
    parentRunId: &id 018f3c5e-7a10-7c42-9b1d-5e8f0a6d2c34
    parentJobNamespace: cron
    parentJobName: nightly
    rootParentRunId: seven
    rootParentJobNamespace: plans
    rootParentJobName: close_the_books
vars: {own_root: false, id: *id}
all_runs:
  every_event:
    run.facets.parent.root: {run.runId: *id, job: {namespace: cron, name: nightly}}
runs:
  - {task: parent}
  - task: root
    every_event:
      job.facets.sourceCode.sourceCode: true cron nightly {{ id }} cron/nightly/{{ id }}
logs:
  - {level: WARNING, contains: Invalid OpenLineage rootParentRunId 'seven'}
