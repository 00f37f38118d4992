dag: outside_parent
requires: {provider: ">=2.8", reason: earlier releases take no parent from the trigger conf}
conf:
  openlineage:      # a parent and no root, so the parent is the root too
    parentRunId: 018f3c5e-7a10-7c42-9b1d-5e8f0a6d2c34
    parentJobNamespace: cron.example.com
    parentJobName: nightly
vars: {own_root: false, tags: [orders], owners: [analytics, ingestion]}
all_runs:
  every_event:
    run.facets.parent.root:
      $when: {provider: ">=2.9"}
      $value:
        run.runId: 018f3c5e-7a10-7c42-9b1d-5e8f0a6d2c34
        job: {namespace: cron.example.com, name: nightly}
runs:
  - dag: outside_parent
    every_event:
      run.facets.parent.job: {namespace: cron.example.com, name: nightly}
  - each:
      - {task: extract, owners: [ingestion]}
      - {task: summarize, owners: [analytics]}
    every_event:
      run.facets.airflow.dag.tags: "['orders']"
known_bugs:
  - {rule: root-mismatch, provider: "<2.9", reason: a task names its DAG run as the root}
