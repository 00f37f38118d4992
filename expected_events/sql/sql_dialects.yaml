dag: sql_dialects
requires: {provider: ">=2.20", reason: "the SQL parser that came with provider 2.18 cannot read the Databricks and SQLite statements"}
runs:
  - {task: query}
  - use: query
    each:
      - job: [bigquery, databricks, mssql, postgres, postgresql, redshift, snowflake, sqlite]
        table: shop.public.orders
      - {job: [hive, mysql], table: shop.2024_orders}
    every_event:
      inputs: [{namespace: "{{ result.startswith(job) }}", name: "{{ table }}"}]
