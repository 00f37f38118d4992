dag: redaction
description: A value is masked if its key has a sensitive name, or if Airflow knows it as a secret.
config:       # the same in each file that needs a restart of Airflow, so that they share one
  openlineage.namespace: shop_scheduler
  openlineage.execute_in_thread: true
  openlineage.dag_state_change_process_pool_size: 2
  openlineage.extractors: >-
    example_lineage.ExportExtractor; example_lineage.ShellExtractor;
    example_lineage.BrokenExtractor; example_lineage.Missing
vars: {namespace: shop_scheduler}
runs:
  - task: upload
    every_event:
      inputs: [{namespace: file, name: /data/orders.csv}]
      run.facets.airflow.task.executor_config: {image: "etl:7", api_key: "***"}
      run.facets.login:
        user: etl
        password: "***"
        secret_name: shop/etl
        options:
          region: eu
          proxies: [{tls.tls.tls.tls.tls.tls.tls.tls.tls.tls.client.private_key: "***"}]
          endpoint: {host: db}
      job.facets.sql.query: COPY orders PASSWORD '***'
    complete:
      run.facets.login.greeting: welcome, ***
logs:
  - {level: WARNING, contains: Unable to redact, task: upload}
  - {level: WARNING, contains: "Duplicate OpenLineage custom extractor found for `BashOperator`"}
  - {level: WARNING, contains: "unable to import custom extractor `example_lineage.Missing`"}
known_bugs:
  - rule: field-mismatch
    task: upload
    path: run.facets.airflow.task.executor_config.api_key
    provider: ">=1.12"
    reason: the redactor masks the attributes of the `airflow` facet's objects, but their items are sent
  - rule: field-mismatch
    task: upload
    path: run.facets.login.greeting
    provider: ">=1.10"
    reason: the redactor copies Airflow's secrets once, so it misses those that a task registers or looks up
