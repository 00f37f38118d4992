dag: endings
scenario: outside_root
description: The trigger conf names a parent and a root. The DAG run gets both, and each task the root.
requires: {provider: ">=2.9", reason: earlier releases do not pass the root on}
conf:
  openlineage:
    parentRunId: 018f3c5e-7a10-7c42-9b1d-5e8f0a6d2c34
    parentJobNamespace: cron.example.com
    parentJobName: nightly
    rootParentRunId: 018f3c5e-0000-7c42-9b1d-000000000001
    rootParentJobNamespace: plans.example.com
    rootParentJobName: close_the_books
state: failed
vars: {owners: [airflow, finance, sales], tags: [daily, orders], doc: "# Endings", doc_type: text/markdown, own_root: false}
all_runs:
  every_event:
    run.facets.parent.root:
      run.runId: 018f3c5e-0000-7c42-9b1d-000000000001
      job: {namespace: plans.example.com, name: close_the_books}
all_tasks:
  every_event: {run.facets.airflow.dagRun.conf.openlineage.parentJobName: nightly}
runs:
  - {task: succeeds}
  - {task: fails, ends: FAIL}
  - task: skips
    ends: {$cases: [{$when: {airflow: ">=3.1.8", provider: ">=2.10"}, $value: COMPLETE}, {$value: never}]}
  - {task: blocked, never_runs: the task before it has failed}
  - dag: endings
    ends: FAIL
    every_event:
      run.facets.parent:
        run.runId: 018f3c5e-7a10-7c42-9b1d-5e8f0a6d2c34
        job: {namespace: cron.example.com, name: nightly}
