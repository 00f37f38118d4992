dag: killed_mapped
description: The FAIL of a mapped task whose process was killed has the runId of its map index.
requires:
  airflow: "!=3.0.*,!=3.1.0,!=3.1.1"
  provider: ">=2.10.1"
  reason: it needs the `airflow` facet on the scheduler, and an Airflow that retries a killed task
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
