dag: inlets_outlets
runs:
  - task: copy
    every_event:
      inputs:
        - {namespace: "postgres://db.example.com:5432", name: shop.public.orders}
      outputs:
        $cases:
          - $when: {provider: ">=2.16"}
            $value:
              - &mart {namespace: "postgres://db.example.com:5432", name: mart.public.orders}
              - {namespace: file, name: /data/orders.csv}
          - $value: [*mart]     # earlier releases pass over an asset among the outlets
