dag: inlets_outlets
runs:
  - task: copy
    every_event:
      inputs:
        - {namespace: "postgres://db.example.com:5432", name: shop.orders}
      outputs:
        - {namespace: "postgres://db.example.com:5432", name: mart.orders}
        - {namespace: file, name: /data/orders.csv}
