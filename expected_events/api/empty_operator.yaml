dag: empty_operator
requires: {provider: ">=2.6", reason: this operator came with provider 2.6}
runs:
  - task: marker
    every_event:
      outputs: [{namespace: file, name: /data/orders.csv}]
      run.facets.unknownSourceAttribute: null
      run.facets.airflow.task.operator_provider_version: "{{ event.producer.endswith('/' ~ result.split('rc')[0]) }}"
  - dag: empty_operator
    start: {job.facets.airflow.tasks.marker: {emits_ol_events: true, ui_color: "#e8f7e4"}}
