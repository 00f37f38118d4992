dag: deadline
description: A DAG run's events carry its deadlines.
requires: {airflow: ">=3.2", provider: ">=2.13", reason: deadlines are reported from provider 2.13 on}
runs:
  - {task: nothing, never_runs: the scheduler itself finishes an EmptyOperator}
  - dag: deadline
    start:
      run.facets.airflowDagRun.dagRun.deadlines.alerts:
        - deadline_time: "2099-01-01T02:00:00+00:00"
          missed: false
          reference: {reference_type: FixedDatetimeDeadline}
          interval: "{{ '7200' in result | string }}"
          callback_def: "{{ 'asyncio.sleep' in result | string }}"
