dag: revenue
before: [orders]
dag_run: {type: scheduled, logical_date: 2025-03-31}
record: lineage-only
recorded_with: [{airflow: 2.11.2, provider: 2.21.0}]
runs:
  - {job: dbt-run-shop, every_event: {inputs: [], outputs: []}}
  - {task: [dbt_run, wait_for_orders], try: 1}
  - job: shop.public.shop.revenue
    every_event:
      inputs: [{name: shop.public.orders, namespace: "postgres://127.0.0.1:{{ ports.postgres }}"}]
      outputs:
        - name: shop.public.revenue
          namespace: "postgres://127.0.0.1:{{ ports.postgres }}"
          facets.columnLineage: {dataset: []}
          facets.columnLineage.fields:
            $exact: true
            customer:
              inputFields:
                - {field: customer, name: shop.public.orders,
                   namespace: "postgres://127.0.0.1:{{ ports.postgres }}", transformations: []}
            fiscal_year:
              inputFields:
                - {field: fiscal_year, name: shop.public.orders,
                   namespace: "postgres://127.0.0.1:{{ ports.postgres }}", transformations: []}
            revenue_eur:
              inputFields:
                - {field: amount_eur, name: shop.public.orders,
                   namespace: "postgres://127.0.0.1:{{ ports.postgres }}", transformations: []}
  - {dag: revenue, every_event: {inputs: [], outputs: []}}
all_tasks: {every_event: {inputs: [], outputs: []}}
