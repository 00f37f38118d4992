dag: manual_lineage
description: emit_dataset_lineage sends a RUNNING event of the task, and emit_query_lineage a job below it.
requires: {provider: ">=2.16", reason: these functions came with provider 2.16}
config:
  openlineage.debug_mode: true
  openlineage.custom_run_facets: example_lineage.progress
  openlineage.emission_policy:
    - {scope: {dag_id: manual_lineage, task_id: queries}, controls: {include_full_task_info: true}}
conf:
  openlineage: {parentRunId: 018f3c5e-7a10-7c42-9b1d-5e8f0a6d2c34, parentJobNamespace: cron, parentJobName: nightly}
vars: {owners: [airflow, finance, sales], tags: [daily, orders], doc: Reports its own lineage, own_root: false, debug: true}
all_runs:
  every_event:
    run.facets.parent.root: {run.runId: 018f3c5e-7a10-7c42-9b1d-5e8f0a6d2c34, job: {namespace: cron, name: nightly}}
all_tasks:
  counts: {RUNNING: 1}
  every_event:
    run.facets.nominalTime: "{{ result.nominalStartTime < result.nominalEndTime }}"
    run.facets.airflow.task.do_xcom_push: {$when: {provider: ">=2.19"}, $if: "{{ task == 'queries' }}", $value: true}
    run.facets.airflow.task.python_callable: null
  running:
    run.facets.progress: {task: "{{ task }}", state: running}
runs:
  - task: datasets
    vars: {owners: [finance, sales], doc: "# Sums", doc_type: text/markdown}
    running:
      inputs: [&orders {namespace: file, name: /data/orders.csv}]
      outputs: [&totals {namespace: file, name: /data/totals.csv}]
      run.facets.externalQuery.externalQueryId: "7"
      job.facets.sql.query: SELECT 7
  - task: queries
    running:
      inputs: []
      outputs: [*totals]
      run.facets.answers: {active: true, errors: [ValueError, TypeError, AttributeError]}
  - job: manual_lineage.queries.manual_query.1
    use: query
    every_event:
      job.facets.sql.query: INSERT INTO `totals` SELECT * FROM mart.`orders`
      run.facets.externalQuery: {externalQueryId: query-1, source: &db "mysql://db.example.com:3306"}
      run.facets.errorMessage: null
      inputs: [*orders, {namespace: *db, name: mart.orders}]
      outputs: [*totals, {namespace: *db, name: shop.totals}]
    start: {eventTime: "2026-03-31T06:00:00+00:00"}
    complete: {eventTime: "2026-03-31T06:05:00+00:00"}
  - job: manual_lineage.queries.manual_query.2
    use: query
    ends: FAIL
    every_event: {run.facets.externalQuery.externalQueryId: "8", inputs: []}
    fail:
      run.facets.errorMessage: {message: division by zero, programmingLanguage: SQL}
  - job: manual_lineage.queries.manual_query.3
    use: query
    every_event: {job.facets.sql.query: NOT SQL AT ALL, inputs: [], outputs: []}
  - job: nightly_copy
    use: query
    every_event:
      run.facets.externalQuery: null
      job.facets.documentation.description: Copies the orders
      inputs: [{namespace: "trino://trino:8080", name: shop.public.orders}]
      outputs: [{namespace: "trino://trino:8080", name: mart.public.totals}]
bindings:
  - {runs: [{job: manual_lineage.queries.*}, {job: nightly_copy}], parent: {task: queries}}
logs:
  - {level: WARNING, contains: emit_dataset_lineage raised an error, task: queries, count: 2}
  - {level: WARNING, contains: emit_query_lineage raised an error, task: queries, count: 1}
