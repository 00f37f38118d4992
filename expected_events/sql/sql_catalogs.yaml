dag: sql_catalogs
description: Tables get their full names and their columns from the database, or else from the SQL alone.
requires: {provider: ">=2.14", reason: earlier releases report a table once for each schema that has its name}
templates:
  total:
    every_event:
      outputs[0].facets.columnLineage.fields:
        $exact:
          total.inputFields: [{namespace: "{{ event.outputs[0].namespace }}", name: shop.public.orders, field: amount}]
runs:
  - task: one_database
    use: total
    every_event:
      job.facets.sql.query: "INSERT INTO Archive.totals SELECT sum(amount) AS total FROM orders;\nSELECT 1"
      run.facets.extractionError: null
      inputs:
        - namespace: postgres://db.example.com:5432
          name: shop.public.orders
          facets.schema.fields: &orders [{name: id, type: int4}, {name: amount, type: numeric}]
          facets.columnLineage: null
      outputs: [{name: shop.archive.totals, facets.schema.fields: [{name: total, type: float8}]}]
  - task: one_catalog_for_all
    use: total
    every_event:
      inputs: [{namespace: "trino://trino:8080", name: shop.public.orders, facets.schema.fields: *orders}]
      outputs: [{name: mart.public.totals, facets.schema.fields: [{name: total, type: money}]}]
  - task: upper_case
    every_event:
      inputs: [{namespace: "snowflake://acme-eu", name: SHOP.PUBLIC.ORDERS, facets.schema.fields: [{name: ID}]}]
      outputs: [{name: MART.PUBLIC.TOTALS, facets.schema.fields: [{name: TOTAL, type: NUMBER}]}]
  - task: upper_case_in_one_catalog
    every_event:
      inputs: [{name: MART.PUBLIC.TOTALS, facets.schema.fields: [{name: TOTAL}]}]
      outputs: []
  - task: two_schemas
    every_event:
      inputs: {$unordered: [{name: shop.archive.orders}, {name: shop.public.orders}]}
  - task: database_down
    use: total
    every_event:
      inputs: [{namespace: "postgres://down.example.com:5432", name: shop.public.orders, facets.schema: null}]
      outputs: [{name: mart.public.totals, facets.schema: null}]
  - task: transfer
    use: total
    every_event:
      job.facets.sql.query: INSERT INTO totals SELECT sum(amount) AS total FROM orders
      inputs: [{name: shop.public.orders, facets.schema.fields: *orders}]
      outputs:
        - name: shop.public.totals      # of the default schema, though `archive` has such a table too
          facets.schema.fields: [{name: total, type: numeric}]
          facets.columnLineage.fields.total: {transformationType: "", transformationDescription: ""}
  - task: no_database
    every_event:
      inputs: [{name: PUBLIC.GONE}]
      outputs: [{name: PUBLIC.MISSING}]
      run.facets.extractionError: {totalTasks: 1, failedTasks: 1}
  - task: does_not_parse
    every_event:
      job.facets.sql.query: "SELECT * FROM missing;\nNOT SQL AT ALL"
      inputs: [{namespace: bigquery, name: shop.public.missing}]
      outputs: []
      run.facets.extractionError:
        totalTasks: 2
        failedTasks: 1
        errors: [{task: NOT SQL AT ALL, taskNumber: 1, errorMessage: {$contains: NOT}, stackTrace: null}]
logs:
  - {level: WARNING, contains: the database is down on purpose, task: database_down}
waivers:
  - &second {rule: extraction-error, task: does_not_parse, reason: its second statement is not SQL}
  - {<<: *second, task: no_database}
known_bugs:
  - {rule: unknown-column, task: upper_case, provider: ">=2.14", reason: &case column lineage ignores is_uppercase_names}
  - {rule: column-source-not-input, task: upper_case, provider: ">=2.14", reason: *case}
  - rule: field-mismatch
    task: two_schemas
    path: inputs
    provider: ">=2.14"
    reason: of two tables with one name, only that in the default schema is kept, even if the SQL names both
