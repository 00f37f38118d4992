dag: plain_task
scenario: incomplete_parent
description: A parent or a root needs all three of its values. Here neither has, so the DAG run is the root.
requires: {provider: ">=2.9", reason: earlier releases take no parent from the trigger conf}
conf:
  openlineage:
    parentRunId: 018f3c5e-7a10-7c42-9b1d-5e8f0a6d2c34
    parentJobName: nightly
    rootParentRunId: 018f3c5e-0000-7c42-9b1d-000000000001
    rootParentJobNamespace: plans
runs: [{task: greet}]
logs:
  - {level: WARNING, contains: Incomplete parent OpenLineage information}
  - {level: WARNING, contains: Incomplete root OpenLineage information}
