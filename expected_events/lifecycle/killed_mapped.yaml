dag: killed_mapped
description: The FAIL of a mapped task whose process was killed has the runId of its map index.
requires: {provider: ">=2.10.1", reason: earlier releases send less of a task that was ended from outside}
steps:
  - {kill: {task: mapped, map_index: 0}}
vars: {doc: Is ended from outside, tags: [orders]}
runs:
  - {task: mapped, map_index: 0, each: [{try: 1, ends: FAIL}, {try: 2}]}
known_bugs:
  - &mapped
    rule: missing-end
    task: mapped
    airflow: ">=3.1"
    reason: the provider reads `doc`, which the scheduler's form of a mapped task lacks, and sends no FAIL
  - {<<: *mapped, rule: wrong-ending}
logs:
  - {level: WARNING, matches: manual_state_change|event emission failed, count: 1, when: {airflow: ">=3.1"}}
