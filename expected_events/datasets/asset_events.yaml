dag: asset_events
description: Assets that a task updates while it runs become outputs, each once, and are listed with their source.
requires: {airflow: ">=3.1.4", provider: ">=2.16", reason: these are reported from provider 2.16 on}
runs:
  - task: export
    every_event:
      inputs: [{namespace: file, name: /data/prices.csv}]
      run.facets.airflow.task.inlets: "[{'uri': 'file:///data/prices.csv', 'extra': {'rate': '1.5'}, 'type': 'asset'}]"
      run.facets.airflow.task.inlets_list:
        $when: {provider: ">=2.21"}
        $value: [{$exact: {uri: "file:///data/prices.csv", extra: {rate: "1.5"}, type: asset}}]
    start:
      outputs: [{namespace: file, name: /data/orders.csv}]
    complete:
      outputs: [{namespace: file, name: /data/orders.csv}, {namespace: file, name: /data/north.csv}]
      run.facets.airflow.task.outlets: {$contains: "'source_alias': 'exports'"}
      run.facets.airflow.task.outlets_list:
        $when: {provider: ">=2.21"}
        $unordered:
          - {uri: "file:///data/orders.csv", type: asset, source_alias: null}
          - {uri: "file:///data/orders.csv", type: asset_event, extra: {rows: 7}, source_alias: null}
          - &north {uri: "file:///data/north.csv", type: asset_event_from_alias, source_alias: exports, extra: {region: north, rows: 3}}
          - {<<: *north, extra: {region: north, rows: 4}}
