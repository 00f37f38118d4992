dag: sql_on_sqlite
runs:
  - task: create
    complete:
      inputs: []
      outputs: {$unordered: [{name: main.orders}, {name: main.totals}]}
  - task: summarize
    every_event:
      job.facets.sql.query: {$contains: INSERT INTO totals}
      inputs:
        - namespace: sqlite://shop
          name: main.orders
          facets.schema.fields: [{name: customer, type: TEXT}, {name: amount, type: REAL}]
      outputs:
        - namespace: sqlite://shop
          name: main.totals
          facets.columnLineage.fields.total.inputFields: [{name: main.orders, field: amount}]
