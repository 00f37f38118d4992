# The standard fields of every event. A scenario changes a variable where its DAG differs.
vars:
  namespace: default
  owners: [airflow]
  tags: []
  doc: null
  doc_type: text/plain
  debug: false
  own_root: true        # false where another run started the DAG run

all_runs:
  use: envelope

all_tasks:
  use: [task_run, described]
  every_event:
    run.facets.airflow:
      taskUuid: "{{ event.run.runId }}"
      dag: &dag
        dag_id: "{{ dag }}"
        owner: "{{ is_text(result) }}"
        fileloc: {$when: {provider: ">=1.11"}, $value: "{{ result.endswith('.py') }}"}
      dagRun:
        dag_id: "{{ dag }}"
        run_id: "{{ execution.dag_run_id }}"
        start_date: "{{ is_datetime(result) }}"
        clear_number: {$when: {provider: ">=2.10"}, $value: "{{ clear_number }}"}
        data_interval_start: &interval_start
          $when: {provider: ">=2.4"}
          $if: "{{ 'nominalTime' in event.run.facets }}"
          $value: "{{ event.run.facets.nominalTime.nominalStartTime }}"
        data_interval_end: &interval_end
          $when: {provider: ">=2.4"}
          $if: "{{ 'nominalTime' in event.run.facets }}"
          $value: "{{ event.run.facets.nominalTime.nominalEndTime }}"
      task:
        task_id: "{{ task }}"
        operator_class: "{{ execution.operator }}"
        operator_class_path: "{{ result.endswith('.' ~ execution.operator) }}"
      taskInstance:
        try_number: "{{ try }}"
        map_index: "{{ map_index }}"
        log_url: {$when: {provider: ">=2.4"}, $value: "{{ is_url(result) and dag in result }}"}
  start:
    run.facets.errorMessage: null
    run.facets.airflow_mappedTask:
      $if: "{{ map_index is not none }}"
      mapIndex: "{{ map_index }}"
      operatorClass: "{{ event.run.facets.airflow.task.operator_class_path }}"
  complete:
    run.facets.errorMessage: null
  fail:
    run.facets.errorMessage.programmingLanguage: python

all_dags:
  use: [engine, described]
  every_event:
    job.name: "{{ dag }}"
    job.facets.jobType.jobType: DAG
    inputs: []
    outputs: []
    run.facets.parent: {$if: "{{ not own_root }}", run.runId: "{{ is_uuid(result) }}"}
    run.facets.airflowDagRun:
      $when: {provider: ">=2.1"}
      dag: *dag
      dagRun:
        dag_id: "{{ dag }}"
        run_id: "{{ dag_run.dag_run_id }}"
        start_date: "{{ is_datetime(result) }}"
        clear_number: {$when: {provider: ">=2.10"}, $value: "{{ clear_number }}"}
        data_interval_start: *interval_start
        data_interval_end: *interval_end
  start:
    eventTime: "{{ event.run.facets.airflowDagRun.dagRun.start_date }}"
    run.facets.airflowState: null
    run.facets.errorMessage: null
    job.facets.airflow.tasks: {$every: {operator: "{{ is_text(result) }}"}}
  end:
    eventTime: {$when: {provider: ">=2.4"}, $value: "{{ event.run.facets.airflowDagRun.dagRun.end_date }}"}
    run.facets.airflowDagRun.dagRun.duration:
      $when: {provider: ">=2.4"}
      $value: >-
        {{ (result - timestamp(event.eventTime)
            + timestamp(event.run.facets.airflowDagRun.dagRun.start_date)) | abs < 0.001 }}
    run.facets.airflowState:
      dagRunState: "{{ dag_run.state }}"
      tasksState: {$length: ">=1"}
      tasksDuration:
        $when: {provider: ">=2.7"}
        $every:
          $cases:
            # On SQLite these releases count the seconds twice, which is negative as the minute changes.
            - {$when: {airflow: ">=3,<3.4"}, $value: "{{ is_number(result) }}"}
            - {$value: "{{ result >= 0 }}"}
  complete:
    run.facets.errorMessage: null
  fail:
    run.facets.errorMessage.programmingLanguage: python

templates:
  envelope:
    every_event:
      producer: '{{ regex_match(result, "https://github.com/apache/airflow/tree/providers-openlineage/\d") }}'
      job.namespace: "{{ namespace }}"
      job.facets.jobType: {integration: AIRFLOW, processingType: BATCH, _producer: "{{ event.producer }}"}

  engine:
    every_event:
      run.facets.processing_engine:
        $when: {provider: ">=2.1"}
        name: Airflow
        version:
          $cases:
            - {$when: {airflow: "<3"}, $value: "{{ result.startswith('2.1') }}"}
            - {$value: "{{ result.startswith('3.') }}"}
        openlineageAdapterVersion: "{{ event.producer.endswith('/' ~ result) }}"
      run.facets.debug: {$if: "{{ debug }}", packages.apache-airflow: "{{ is_version(result) }}"}

  # All that a task's event has when its state is set by hand, since the API server does not have the DAG.
  task_run:
    use: engine
    every_event:
      job.name: "{{ dag }}.{{ task }}"
      job.facets.jobType.jobType: TASK
      run.facets.parent:
        job: {namespace: "{{ namespace }}", name: "{{ dag }}"}
        root:
          $when: {provider: ">=2.3"}
          $if: "{{ own_root }}"
          job: {namespace: "{{ namespace }}", name: "{{ dag }}"}
          run.runId: "{{ event.run.facets.parent.run.runId }}"
          $else: {run.runId: "{{ is_uuid(result) }}"}

  described:
    every_event:
      job.facets:
        $when: {provider: ">=2.6"}
        ownership.owners: "{{ result | map(attribute='name') | list == owners }}"
        documentation: {$if: "{{ doc is not none }}", description: "{{ doc }}", contentType: "{{ doc_type }}"}
        tags:
          $if: "{{ tags != [] }}"
          tags:
            $all:
              - "{{ result | map(attribute='key') | list == tags }}"
              - $every: "{{ result.value == result.key and result.source == 'AIRFLOW' }}"

  # A query that a task ran, as a job of its own.
  query:
    every_event:
      job.facets.jobType.jobType: QUERY
      run.facets.parent.job.namespace: "{{ namespace }}"

  # The tasks of dags/lifecycle/endings.py, whose lineage says which of the operator's methods gave it.
  ending:
    start:
      inputs: [{namespace: file, name: /data/start/in.csv}]
      outputs: [{namespace: file, name: /data/start/out.csv}]
      run.facets.externalQuery.externalQueryId: start
      job.facets.sql.query: SELECT 'start'
    complete:
      inputs: [{namespace: file, name: /data/complete/in.csv}]
      outputs: [{namespace: file, name: /data/complete/out.csv}]
      run.facets.externalQuery.externalQueryId: complete
      job.facets.sql.query: SELECT 'complete'
    fail:
      $when: {provider: ">=2.1.2"}
      inputs: [{namespace: file, name: /data/failure/in.csv}]
      outputs: [{namespace: file, name: /data/failure/out.csv}]
      run.facets.externalQuery.externalQueryId: failure
      job.facets.sql.query: SELECT 'failure'
      run.facets.errorMessage:
        message: fails on purpose
        stackTrace: "{{ result.startswith('Traceback') and result.endswith('ValueError: fails on purpose\\n') }}"
