dag: sql_dialects
requires: {provider: ">=2.16", reason: emit_query_lineage came with provider 2.16}
runs:
  - {task: query}
  - use: query
    each:
      - {job: [bigquery, databricks, mssql, postgres, redshift, snowflake, sqlite], table: shop.public.orders}
      - {job: [hive, mysql], table: shop.2024_orders}
    every_event:
      inputs: [{namespace: "{{ result.startswith(job) }}", name: "{{ table }}"}]
