dag: source_code
scenario: legacy_options
description: disabled_for_operators silences a class, and disable_source_code leaves out the code.
config:
  openlineage.disable_source_code: true
  openlineage.disabled_for_operators: >-
    airflow.operators.bash.BashOperator; airflow.providers.standard.operators.bash.BashOperator
runs:
  - {task: bash, absent: its operator is disabled}
  - task: [python, no_source]
    every_event:
      job.facets.sourceCode: null
      run.facets.unknownSourceAttribute.unknownItems: [{name: PythonOperator}]
  - dag: source_code
    start:
      job.facets.airflow.tasks: {bash.emits_ol_events: false, python.emits_ol_events: true}
