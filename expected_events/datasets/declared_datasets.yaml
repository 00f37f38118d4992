dag: declared_datasets
description: Files, tables and OpenLineage's own datasets as inlets and outlets.
runs:
  - task: copy
    every_event:
      inputs:
        - {namespace: "s3://raw", name: orders/a.csv}
        - {namespace: "s3://raw", name: orders/b.csv}
        - {namespace: "gs://raw", name: orders/c.csv}
        - {namespace: "gs://raw", name: orders/d.csv}
        - {namespace: "hdfs://namenode:8020", name: orders/e.csv}
        - {namespace: "file://nas", name: orders/f.csv}
        - {namespace: tape, name: vault/orders/g.csv}
      outputs:
        - namespace: postgres://db.example.com:5432
          name: shop.public.orders
          facets:
            documentation.description: One row for each order
            schema.fields: [{name: id, type: int4, description: The order's number}]
            ownership.owners: [{name: "user:Sales Team <sales@example.com>"}, {name: "user:<ops@example.com>", type: ""}]
        - {namespace: "kafka://broker:9092", name: orders}
