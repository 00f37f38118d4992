dag: hook_lineage
description: Hooks' datasets go before inlets, and after the datasets of the operator's own methods.
requires: {provider: ">=2.11", reason: earlier releases do not merge it with an operator's facets}
templates:
  from_hooks:
    start: {inputs: [{name: /data/inlet.csv}], outputs: []}
    complete:
      inputs: [{namespace: file, name: /data/hook_in.csv}]
      outputs: [{namespace: file, name: /data/hook_out.csv}]
runs:
  - {task: no_methods, use: from_hooks}
  - task: only_facets
    use: from_hooks
    every_event: &facets {run.facets.externalQuery.externalQueryId: "7", job.facets.sql.query: SELECT 7}
  - task: own_datasets
    every_event: {<<: *facets, inputs: [], outputs: [{name: /data/method.csv}]}
