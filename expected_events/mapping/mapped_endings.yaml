dag: mapped_endings
description: Each try of each map index is a run of its own, however it ends, and again after a clear.
requires: {provider: ">=2", reason: earlier releases do not tell map indexes and clears apart}
steps:
  - {clear: end}
state: failed
vars: {owners: [finance, sales], tags: [orders]}
runs:
  - dag: mapped_endings
    clear_number: 0..1
    ends: FAIL
    vars: {doc: "Ends in every way, mapped"}
  - task: end
    use: ending
    vars: {doc: "# One for each ending", doc_type: text/markdown}
    each:
      - {map_index: 0, how: succeed, try: 1..2}
      - {map_index: 1, how: fail, try: 1..4, ends: FAIL}
      - map_index: 2
        how: skip
        try: 1..2
        ends: {$cases: [{$when: {airflow: ">=3.1.8", provider: ">=2.10"}, $value: COMPLETE}, {$value: never}]}
    every_event:
      run.facets.airflow.task: {mapped: true, owner: "sales, finance"}
    end:
      run.facets.airflow.taskInstance.rendered_map_index: {$when: {airflow: ">=3", provider: ">=2.15"}, $value: "{{ how }}"}
      run.facets.airflow.task.retries: 1
