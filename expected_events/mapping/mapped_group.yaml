dag: mapped_group
runs:
  - task: [per_region.fetch, per_region.store]
    map_index: 0..1
    every_event:
      run.facets.airflow.task.task_group.group_id: per_region
      run.facets.airflow.taskInstance.map_index: "{{ map_index }}"
bindings:
  - {runs: {task: per_region.fetch}, ends_before: {task: per_region.store}, per: map_index}
known_bugs:
  - {rule: runid-reused, provider: "<2", reason: map indexes share a runId}
