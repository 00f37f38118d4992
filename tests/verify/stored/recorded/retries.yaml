format: 1
dag: retries
recorded_with:
  - {airflow: 3.4.1, provider: 2.21.0}
state: failed

runs:
  - task: gives_up
    try: 1..2
    ends: FAIL
    vars: {downstream_task_ids: "['never_starts']", upstream_task_ids: "['recovers']"}
    fail:
      run.facets.errorMessage:
        {message: every try fails on purpose,
         stackTrace: "{{ regex_match(result, '(?s)Traceback.*ValueError') }}"}
  - task: recovers
    each:
      - {try: 1, ends: FAIL, message: try 1 fails on purpose}
      - {try: 2, ends: FAIL, message: try 2 fails on purpose}
      - {try: 3}
    vars: {retries: 2, message: null}
    complete:
      run.facets: {$keys: [airflow, nominalTime, parent, processing_engine, tags, unknownSourceAttribute]}
    fail:
      run.facets.errorMessage:
        {message: "{{ message }}", stackTrace: "{{ regex_match(result, '(?s)Traceback.*ConnectionError') }}"}
  - dag: retries
    ends: FAIL
    every_event:
      job.facets.jobType.jobType: DAG
      run.facets.airflowDagRun.dag:
        {dag_id: "{{ dag }}", fileloc: "{{ regex_match(result, '.*/retries[.]py$') }}", owner: airflow,
         owner_links: {$keys: []}, tags: "[]", timetable: {$keys: []}, timetable_summary: None}
      run.facets.airflowDagRun.dagRun:
        {clear_number: 0, conf: {$keys: []}, dag_bundle_name: dags-folder,
         dag_bundle_version: "{{ is_text(result) }}", dag_id: "{{ dag }}",
         dag_version_id: "{{ is_uuid(result) }}", dag_version_number: "{{ is_number(result) }}",
         data_interval_end: "{{ is_datetime(result) }}", data_interval_start: "{{ is_datetime(result) }}",
         logical_date: "{{ is_datetime(result) }}", run_after: "{{ is_datetime(result) }}",
         run_id: "{{ is_text(result) }}", run_type: manual, start_date: "{{ is_datetime(result) }}",
         triggered_by: "{{ regex_match(result, '(cli|rest_api|ui)$') }}",
         triggering_user_name: "{{ is_text(result) }}"}
    start:
      job.facets: {$keys: [airflow, jobType, ownership]}
      job.facets.airflow: {taskGroups: {$keys: []}, taskTree: {$keys: []}}
      job.facets.airflow.tasks:
        $exact: true
        $every:
          {downstream_group_edges: {$keys: []}, downstream_task_edges: {$keys: []}, emits_ol_events: true,
           is_setup: false, is_teardown: false,
           operator: airflow.providers.standard.decorators.python._PythonDecoratedOperator,
           ui_color: "#ffefeb", ui_fgcolor: "#000"}
        gives_up: {downstream_task_ids: [never_starts], ui_label: gives_up}
        never_starts: {downstream_task_ids: [], ui_label: never_starts}
        recovers: {downstream_task_ids: [gives_up], ui_label: recovers}
      run.facets: {$keys: [airflowDagRun, nominalTime, processing_engine, tags]}
    fail:
      run.facets: {$keys: [airflowDagRun, airflowState, errorMessage, nominalTime, processing_engine, tags]}
      run.facets.airflowDagRun.dagRun:
        {duration: "{{ is_number(result) }}", end_date: "{{ is_datetime(result) }}"}
      run.facets.airflowState: {dagRunState: failed}
      run.facets.airflowState.tasksDuration:
        {$keys: [gives_up, never_starts, recovers], $every: "{{ is_number(result) }}"}
      run.facets.airflowState.tasksState:
        {$exact: true, gives_up: failed, never_starts: upstream_failed, recovers: success}
      run.facets.errorMessage.message: task_failure
  - {task: never_starts, never_runs: Airflow sets it to upstream_failed without running it}

all_runs:
  every_event:
    inputs: []
    outputs: []
    eventTime: "{{ is_datetime(result) }}"
    producer: "{{ is_url(result) }}"
    schemaURL: "{{ regex_match(result, 'http.*/RunEvent$') }}"
    job: {name: "{{ job }}", namespace: default}
    job.facets.jobType: {integration: AIRFLOW, processingType: BATCH}
    job.facets.ownership.owners: [{name: airflow}]
    run.runId: "{{ is_uuid(result) }}"
    run.facets.nominalTime:
      {nominalEndTime: "{{ is_datetime(result) }}", nominalStartTime: "{{ is_datetime(result) }}"}
    run.facets.processing_engine:
      {name: Airflow, openlineageAdapterVersion: "{{ is_version(result) }}",
       version: "{{ is_version(result) }}"}
    run.facets.tags.tags:
      [{key: openlineage_client_version, source: OPENLINEAGE_CLIENT, value: "{{ is_version(result) }}"}]
  end:
    job.facets: {$keys: [jobType, ownership]}
  fail:
    run.facets.errorMessage.programmingLanguage: python

all_tasks:
  vars: {downstream_task_ids: "['gives_up']", retries: 1, upstream_task_ids: "[]"}
  every_event:
    job.facets.jobType.jobType: TASK
    run.facets.airflow.taskUuid: "{{ is_uuid(result) }}"
    run.facets.airflow.dag:
      {dag_id: "{{ dag }}", fileloc: "{{ regex_match(result, '.*/retries[.]py$') }}", owner: airflow,
       owner_links: {$keys: []}, tags: "[]", timetable: {$keys: []}, timetable_summary: None}
    run.facets.airflow.dagRun:
      {clear_number: 0, conf: {$keys: []}, dag_id: "{{ dag }}",
       data_interval_end: "{{ is_datetime(result) }}", data_interval_start: "{{ is_datetime(result) }}",
       logical_date: "{{ is_datetime(result) }}", run_after: "{{ is_datetime(result) }}",
       run_id: "{{ is_text(result) }}", run_type: manual, start_date: "{{ is_datetime(result) }}",
       triggering_user_name: "{{ is_text(result) }}"}
    run.facets.airflow.task:
      {depends_on_past: false, downstream_task_ids: "{{ downstream_task_ids }}", executor_config: {$keys: []},
       ignore_first_depends_on_past: false, inlets: "[]", inlets_list: [], mapped: false,
       multiple_outputs: false, operator_class: _PythonDecoratedOperator,
       operator_class_path: airflow.providers.standard.decorators.python._PythonDecoratedOperator,
       operator_provider_version: "{{ is_version(result) }}", outlets: "[]", outlets_list: [], owner: airflow,
       priority_weight: 1, queue: default, retries: "{{ retries }}", retry_exponential_backoff: 0,
       task_id: "{{ task }}", trigger_rule: all_success, upstream_task_ids: "{{ upstream_task_ids }}",
       wait_for_downstream: false, wait_for_past_depends_before_skipping: false}
    run.facets.airflow.taskInstance:
      {dag_bundle_name: dags-folder, dag_bundle_version: "{{ is_text(result) }}",
       log_url: "{{ is_url(result) }}", try_number: "{{ try }}"}
    run.facets.parent.job: {facets: {$keys: []}, name: "{{ dag }}", namespace: default}
    run.facets.parent.root.job: {facets: {$keys: []}, name: "{{ dag }}", namespace: default}
    run.facets.parent.root.run: {facets: {$keys: []}, runId: "{{ is_uuid(result) }}"}
    run.facets.parent.run: {facets: {$keys: []}, runId: "{{ is_uuid(result) }}"}
    run.facets.unknownSourceAttribute.unknownItems: {$length: 1}
    run.facets.unknownSourceAttribute.unknownItems[0]: {name: _PythonDecoratedOperator, type: operator}
    run.facets.unknownSourceAttribute.unknownItems[0].properties:
      {depends_on_past: false, downstream_task_ids: "{{ downstream_task_ids }}", executor_config: {$keys: []},
       ignore_first_depends_on_past: false, inlets: "[]", inlets_list: [], mapped: false,
       multiple_outputs: false, operator_class: _PythonDecoratedOperator,
       operator_class_path: airflow.providers.standard.decorators.python._PythonDecoratedOperator,
       operator_provider_version: "{{ is_version(result) }}", outlets: "[]", outlets_list: [], owner: airflow,
       priority_weight: 1, queue: default, retries: "{{ retries }}", retry_exponential_backoff: 0,
       task_id: "{{ task }}", trigger_rule: all_success, upstream_task_ids: "{{ upstream_task_ids }}",
       wait_for_downstream: false, wait_for_past_depends_before_skipping: false}
  start:
    job.facets: {$keys: [jobType, ownership]}
    run.facets: {$keys: [airflow, nominalTime, parent, processing_engine, tags, unknownSourceAttribute]}
  fail:
    run.facets:
      {$keys: [airflow, errorMessage, nominalTime, parent, processing_engine, tags, unknownSourceAttribute]}
