dag: macros
scenario: no_logical_date
description: Without a logical date, the macros still give the runIds of the events.
requires: {airflow: ">=3.0.2", provider: ">=2.8", reason: every run of Airflow 2 has a logical date}
dag_run: {logical_date: null}
runs:
  - {task: parent, every_event: {job.facets.sourceCode.sourceCode: "{{ result.endswith(event.run.runId) }}"}}
  - task: root
    every_event: {job.facets.sourceCode.sourceCode: "{{ result.endswith(event.run.facets.parent.run.runId) }}"}
