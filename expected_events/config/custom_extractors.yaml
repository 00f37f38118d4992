dag: custom_extractors
description: A registered extractor goes before an operator's methods, and before the provider's own extractors.
config:       # the same in each file that needs a restart of Airflow, so that they share one
  openlineage.namespace: shop_scheduler
  openlineage.execute_in_thread: true
  openlineage.dag_state_change_process_pool_size: 2
  openlineage.extractors: >-
    example_lineage.ExportExtractor; example_lineage.ShellExtractor;
    example_lineage.BrokenExtractor; example_lineage.Missing
state: failed
vars: {namespace: shop_scheduler}
runs:
  - each: [{task: succeeds}, {task: fails, ends: FAIL}]
    every_event:
      inputs: [{name: "/data/{{ task }}.csv"}]
    start: {outputs: []}
    end: {outputs: [{name: /data/try-1.csv}]}
  - task: unreadable
    every_event: {inputs: [], outputs: []}
  - task: bash
    every_event: {inputs: [{name: /bin/true}], job.facets.sourceCode: null}
logs:
  - {level: WARNING, contains: "Duplicate OpenLineage custom extractor found for `BashOperator`"}
  - {level: WARNING, contains: the extractor fails on purpose, task: unreadable}
  - {level: WARNING, contains: non-valid metadata, task: unreadable}
  - {level: WARNING, contains: "unable to import custom extractor `example_lineage.Missing`"}
