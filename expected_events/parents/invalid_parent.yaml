dag: plain_task
scenario: invalid_parent
description: A parent whose runId is no UUID is ignored.
requires: {provider: ">=2.9", reason: earlier releases take no parent from the trigger conf}
conf:
  openlineage: {parentRunId: seven, parentJobNamespace: cron, parentJobName: nightly}
runs: [{task: greet}]
logs:
  - {level: WARNING, contains: Invalid OpenLineage parentRunId 'seven'}
