dag: manual_lineage
scenario: silenced
description: A task that the emission policy silences sends nothing through these functions either.
requires: {provider: ">=2.19", reason: the emission policy came with provider 2.19}
config:
  openlineage.emission_policy:
    - {scope: {dag_id: manual_lineage, task_id: datasets|queries}, match_mode: regex, controls: {emit_task_events: false}}
vars: {owners: [airflow, finance, sales], tags: [daily, orders], doc: Reports its own lineage}
runs:
  - {task: [datasets, queries], absent: emit_task_events is false}
logs:
  - {level: WARNING, contains: emit_dataset_lineage raised an error, count: 2}
