dag: plain_task
scenario: incomplete_root
description: As incomplete_parent, with the other values missing.
requires: {provider: ">=2.9", reason: earlier releases take no parent from the trigger conf}
conf:
  openlineage:
    parentRunId: 018f3c5e-7a10-7c42-9b1d-5e8f0a6d2c34
    parentJobNamespace: cron
    rootParentRunId: 018f3c5e-0000-7c42-9b1d-000000000001
    rootParentJobName: close_the_books
runs: [{task: greet}]
logs:
  - {level: WARNING, contains: Incomplete parent OpenLineage information}
  - {level: WARNING, contains: Incomplete root OpenLineage information}
