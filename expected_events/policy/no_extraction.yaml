dag: endings
scenario: no_extraction
description: Without extract_operator_metadata, no kind of event has the operator's lineage.
requires: {provider: ">=2.19", reason: the emission policy came with provider 2.19}
config:
  openlineage.emission_policy:
    - {scope: {operator: .*\.Ending}, match_mode: regex, controls: {extract_operator_metadata: false}}
state: failed
vars: {owners: [airflow, finance, sales], tags: [daily, orders], doc: "# Endings", doc_type: text/markdown}
all_tasks:
  every_event: {inputs: [], outputs: [], run.facets.externalQuery: null, job.facets.sql: null}
runs:
  - {task: succeeds}
  - {task: fails, ends: FAIL}
  - task: skips
    ends: {$cases: [{$when: {airflow: ">=3.1.8", provider: ">=2.10"}, $value: COMPLETE}, {$value: never}]}
  - {task: blocked, never_runs: the task before it has failed}
