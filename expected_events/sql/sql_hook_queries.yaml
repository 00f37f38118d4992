dag: sql_hook_queries
description: Each query of a hook is a job below the task, and ends as the task does.
requires: {provider: ">=2.21", reason: earlier releases give these jobs other names}
state: failed
runs:
  - each: [{task: load}, {task: crash, ends: FAIL}]
    every_event: {inputs: [], outputs: []}
  - job: sql_hook_queries.load.hll_query.1
    use: query
    every_event:
      job.facets.sql.query: INSERT INTO totals SELECT amount FROM orders
      run.facets.externalQuery: {externalQueryId: query-1, source: &db "postgres://db.example.com:5432"}
      inputs: [{namespace: *db, name: mart.public.orders}]
      outputs: [{namespace: *db, name: mart.public.totals, facets.columnLineage.fields: {$keys: [amount]}}]
  - job: sql_hook_queries.load.hll_query.2
    use: query
    every_event: {job.facets.sql.query: SELECT * FROM orders, run.facets.externalQuery: null, inputs: []}
  - job: sql_hook_queries.load.hll_query.3
    use: query
    every_event: {job.facets.sql: null, run.facets.externalQuery.externalQueryId: "3"}
  - job: sql_hook_queries.crash.hll_query.1
    use: query
    ends: FAIL
    every_event: {run.facets.externalQuery: null, outputs: [{name: shop.public.orders}]}
bindings:
  - {runs: {job: sql_hook_queries.load.*}, parent: {task: load}}
  - {runs: {job: sql_hook_queries.crash.*}, parent: {task: crash}}
