dag: endings
scenario: silenced
description: Rules silence each kind of event.
requires: {provider: ">=2.19", reason: the emission policy came with provider 2.19}
config:
  openlineage.emission_policy:
    - {scope: {dag_id: endings}, controls: {emit_dag_events: false}}
    - {scope: {dag_id: endings, task_id: succeeds|fails|skips}, match_mode: regex, controls: {emit: false}}
state: failed
runs:
  - {dag: endings, absent: emit is false}
  - {task: [succeeds, fails, skips], absent: emit is false}
  - {task: blocked, never_runs: the task before it has failed}
logs:
  - {level: INFO, contains: "'emit' disabled for task 'fails' in dag 'endings'"}
  - {level: INFO, contains: "'emit' disabled for dag event 'endings'"}
