dag: task_owners
runs:
  - each:
      - {task: load, owner: team_a}
      - {task: report, owner: team_b}
    start:
      job.facets.ownership.owners: [{name: "{{ owner }}"}]
