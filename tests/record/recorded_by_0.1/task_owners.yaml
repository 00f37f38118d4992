format: 1
dag: task_owners
recorded_with:
  - {airflow: 2.10.5, provider: 2.4.0}

runs:
  - task: load
    try: 1
    vars: {downstream_task_ids: "['report']"}
    every_event:
      job.facets.sourceCode.sourceCode: "    load = PythonOperator(task_id=\"load\", python_callable=lambda: None, owner=\"team_a\")\n"
  - task: report
    try: 1
    vars: {owner: team_b, owners: [{name: team_b}], upstream_task_ids: "['load']"}
    every_event:
      job.facets.sourceCode.sourceCode: "    load >> PythonOperator(task_id=\"report\", python_callable=lambda: None, owner=\"team_b\")\n"
  - dag: task_owners
    every_event:
      job.facets.jobType.jobType: DAG
      job.facets.ownership.owners: {$unordered: [{name: team_a}, {name: team_b}]}
      run.facets.airflowDagRun.dag:
        {dag_id: "{{ dag }}", fileloc: "{{ regex_match(result, '.*/dag[.]py$') }}",
         owner: "{{ has_items(result, ['team_a', 'team_b']) }}", owner_links: {$keys: []},
         schedule_interval: "@once", start_date: "2024-01-01T00:00:00+00:00", tags: "[]",
         timetable: {$keys: []}}
      run.facets.airflowDagRun.dagRun:
        {conf: {$keys: []}, dag_id: "{{ dag }}", data_interval_end: "{{ is_datetime(result) }}",
         data_interval_start: "{{ is_datetime(result) }}", external_trigger: false,
         logical_date: "{{ is_datetime(result) }}", run_id: "{{ is_text(result) }}", run_type: scheduled,
         start_date: "{{ is_datetime(result) }}"}
    start:
      job.facets: {$keys: [airflow, jobType, ownership]}
      job.facets.airflow: {taskGroups: {$keys: []}, taskTree: {$keys: []}}
      job.facets.airflow.tasks:
        $exact: true
        $every:
          {emits_ol_events: true, is_setup: false, is_teardown: false,
           operator: airflow.operators.python.PythonOperator, ui_color: "#ffefeb", ui_fgcolor: "#000"}
        load: {downstream_task_ids: [report], ui_label: load}
        report: {downstream_task_ids: [], ui_label: report}
      run.facets: {$keys: [airflowDagRun, nominalTime, processing_engine, tags]}
    complete:
      job.facets: {$keys: [jobType, ownership]}
      run.facets: {$keys: [airflowDagRun, airflowState, nominalTime, processing_engine, tags]}
      run.facets.airflowDagRun.dagRun:
        {duration: "{{ is_number(result) }}", end_date: "{{ is_datetime(result) }}"}
      run.facets.airflowState: {dagRunState: success}
      run.facets.airflowState.tasksState: {$exact: true, load: success, report: success}

all_runs:
  every_event:
    inputs: []
    outputs: []
    eventTime: "{{ is_datetime(result) }}"
    producer: "{{ is_url(result) }}"
    schemaURL: "{{ regex_match(result, 'http.*/RunEvent$') }}"
    job: {name: "{{ job }}", namespace: default}
    job.facets.jobType: {integration: AIRFLOW, processingType: BATCH}
    run.runId: "{{ is_uuid(result) }}"
    run.facets.nominalTime:
      {nominalEndTime: "{{ is_datetime(result) }}", nominalStartTime: "{{ is_datetime(result) }}"}
    run.facets.processing_engine:
      {name: Airflow, openlineageAdapterVersion: "{{ is_version(result) }}",
       version: "{{ is_version(result) }}"}
    run.facets.tags.tags:
      [{key: openlineage_client_version, source: OPENLINEAGE_CLIENT, value: "{{ is_version(result) }}"}]

all_tasks:
  vars: {downstream_task_ids: "[]", owner: team_a, owners: [{name: team_a}], upstream_task_ids: "[]"}
  every_event:
    job.facets: {$keys: [jobType, ownership, sourceCode]}
    job.facets.jobType.jobType: TASK
    job.facets.ownership.owners: "{{ owners }}"
    job.facets.sourceCode.language: python
    run.facets: {$keys: [airflow, nominalTime, parent, processing_engine, tags, unknownSourceAttribute]}
    run.facets.airflow.taskUuid: "{{ is_uuid(result) }}"
    run.facets.airflow.dag:
      {dag_id: "{{ dag }}", fileloc: "{{ regex_match(result, '.*/dag[.]py$') }}",
       owner: "{{ has_items(result, ['team_a', 'team_b']) }}", owner_links: {$keys: []},
       schedule_interval: "@once", start_date: "2024-01-01T00:00:00+00:00", tags: "[]",
       timetable: {$keys: []}}
    run.facets.airflow.dagRun:
      {conf: {$keys: []}, dag_id: "{{ dag }}", data_interval_end: "{{ is_datetime(result) }}",
       data_interval_start: "{{ is_datetime(result) }}", external_trigger: false,
       logical_date: "{{ is_datetime(result) }}", run_id: "{{ is_text(result) }}", run_type: scheduled,
       start_date: "{{ is_datetime(result) }}"}
    run.facets.airflow.task:
      {depends_on_past: false, downstream_task_ids: "{{ downstream_task_ids }}", executor_config: {$keys: []},
       ignore_first_depends_on_past: true, inlets: "[]", is_setup: false, is_teardown: false, mapped: false,
       multiple_outputs: false, operator_class: PythonOperator,
       operator_class_path: airflow.operators.python.PythonOperator, outlets: "[]", owner: "{{ owner }}",
       priority_weight: 1, queue: default, retries: 0, retry_exponential_backoff: false,
       task_id: "{{ task }}", trigger_rule: all_success, upstream_task_ids: "{{ upstream_task_ids }}",
       wait_for_downstream: false, wait_for_past_depends_before_skipping: false}
    run.facets.airflow.taskInstance:
      {log_url: "{{ is_url(result) }}", pool: default_pool, queued_dttm: "{{ is_datetime(result) }}",
       try_number: "{{ try }}"}
    run.facets.parent.job: {facets: {$keys: []}, name: "{{ dag }}", namespace: default}
    run.facets.parent.root.job: {facets: {$keys: []}, name: "{{ dag }}", namespace: default}
    run.facets.parent.root.run: {facets: {$keys: []}, runId: "{{ is_uuid(result) }}"}
    run.facets.parent.run: {facets: {$keys: []}, runId: "{{ is_uuid(result) }}"}
    run.facets.unknownSourceAttribute.unknownItems: {$length: 1}
    run.facets.unknownSourceAttribute.unknownItems[0]: {name: PythonOperator, type: operator}
    run.facets.unknownSourceAttribute.unknownItems[0].properties:
      {depends_on_past: false, downstream_task_ids: "{{ downstream_task_ids }}", executor_config: {$keys: []},
       ignore_first_depends_on_past: true, inlets: "[]", is_setup: false, is_teardown: false, mapped: false,
       multiple_outputs: false, operator_class: PythonOperator,
       operator_class_path: airflow.operators.python.PythonOperator, outlets: "[]", owner: "{{ owner }}",
       priority_weight: 1, queue: default, retries: 0, retry_exponential_backoff: false,
       task_id: "{{ task }}", trigger_rule: all_success, upstream_task_ids: "{{ upstream_task_ids }}",
       wait_for_downstream: false, wait_for_past_depends_before_skipping: false}
  complete:
    run.facets.airflow.taskInstance.duration: "{{ is_number(result) }}"
