dag: orders
dag_run: {type: scheduled, logical_date: 2025-03-31}
record: lineage-only
recorded_with: [{airflow: 2.11.2, provider: 2.21.0}]
runs:
  - task: export
    try: 1
    every_event:
      inputs: [{name: shop.public.orders, namespace: "postgres://127.0.0.1:{{ ports.postgres }}"}]
      outputs: [{name: "orders/{{ logical_date | date('%Y-%m-%d') }}.csv", namespace: "s3://shop-exports"}]
  - {task: fetch_rates, try: 1, every_event: {inputs: [], outputs: []}}
  - task: load
    try: 1
    every_event:
      inputs:
        - name: shop.public.raw_orders
          namespace: "postgres://127.0.0.1:{{ ports.postgres }}"
          facets.schema.fields:
            - {name: id, fields: [], type: int4}
            - {name: customer, fields: [], type: text}
            - {name: day, fields: [], type: date}
            - {name: amount_usd, fields: [], type: numeric}
      outputs:
        - name: shop.public.orders
          namespace: "postgres://127.0.0.1:{{ ports.postgres }}"
          facets.columnLineage: {dataset: []}
          facets.columnLineage.fields:
            $exact: true
            $every: {transformationDescription: "", transformationType: ""}
            amount_eur:
              inputFields:
                - {field: amount_usd, name: shop.public.raw_orders,
                   namespace: "postgres://127.0.0.1:{{ ports.postgres }}", transformations: []}
            customer:
              inputFields:
                - {field: customer, name: shop.public.raw_orders,
                   namespace: "postgres://127.0.0.1:{{ ports.postgres }}", transformations: []}
            id:
              inputFields:
                - {field: id, name: shop.public.raw_orders,
                   namespace: "postgres://127.0.0.1:{{ ports.postgres }}", transformations: []}
          facets.schema.fields:
            - {name: id, fields: [], type: int4}
            - {name: customer, fields: [], type: text}
            - {name: fiscal_year, fields: [], type: int4}
            - {name: amount_eur, fields: [], type: numeric}
  - task: publish
    try: 1
    every_event:
      inputs: [{name: "orders/{{ logical_date | date('%Y-%m-%d') }}.csv", namespace: "s3://shop-exports"}]
      outputs: [{name: orders/latest.csv, namespace: "s3://shop-exports"}]
  - {dag: orders, every_event: {inputs: [], outputs: []}}
