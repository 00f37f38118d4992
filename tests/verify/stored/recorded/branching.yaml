format: 1
dag: branching
recorded_with:
  - {airflow: 3.4.1, provider: 2.21.0}

runs:
  - task: choose
    try: 1
    vars:
      downstream_task_ids: [not_taken, opts_out, taken]
      operator_class: _BranchPythonDecoratedOperator
      operator_class_path: airflow.providers.standard.decorators.branch_python._BranchPythonDecoratedOperator
      upstream_task_ids: "[]"
    every_event:
      job.facets: {$keys: [jobType, ownership]}
  - task: opts_out
    try: 1
    every_event:
      job.facets: {$keys: [jobType, ownership, sourceCode]}
      job.facets.sourceCode: {language: bash, sourceCode: exit 99}
  - task: taken
    try: 1
    vars:
      {operator_class: _PythonDecoratedOperator,
       operator_class_path: airflow.providers.standard.decorators.python._PythonDecoratedOperator}
    every_event:
      job.facets: {$keys: [jobType, ownership]}
  - dag: branching
    every_event:
      job.facets.jobType.jobType: DAG
      run.facets.airflowDagRun.dag:
        {dag_id: "{{ dag }}", fileloc: "{{ regex_match(result, '.*/branching[.]py$') }}", owner: airflow,
         owner_links: {$keys: []}, start_date: "2024-01-01T00:00:00+00:00", tags: "[]",
         timetable: {$keys: []}, timetable_summary: None}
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
          {downstream_group_edges: {$keys: []}, downstream_task_edges: {$keys: []}, is_setup: false,
           is_teardown: false, ui_fgcolor: "#000"}
        choose:
          downstream_task_ids: {$unordered: [not_taken, opts_out, taken]}
          emits_ol_events: true
          operator: airflow.providers.standard.decorators.branch_python._BranchPythonDecoratedOperator
          ui_color: "#ffefeb"
          ui_label: choose
        join:
          {downstream_task_ids: [], emits_ol_events: false,
           operator: airflow.providers.standard.operators.empty.EmptyOperator, ui_color: "#e8f7e4",
           ui_label: join}
        not_taken:
          {downstream_task_ids: [join], emits_ol_events: true,
           operator: airflow.providers.standard.decorators.python._PythonDecoratedOperator,
           ui_color: "#ffefeb", ui_label: not_taken}
        opts_out:
          {downstream_task_ids: [join], emits_ol_events: true,
           operator: airflow.providers.standard.operators.bash.BashOperator, ui_color: "#f0ede4",
           ui_label: opts_out}
        taken:
          {downstream_task_ids: [join], emits_ol_events: true,
           operator: airflow.providers.standard.decorators.python._PythonDecoratedOperator,
           ui_color: "#ffefeb", ui_label: taken}
      run.facets: {$keys: [airflowDagRun, nominalTime, processing_engine, tags]}
    complete:
      job.facets: {$keys: [jobType, ownership]}
      run.facets: {$keys: [airflowDagRun, airflowState, nominalTime, processing_engine, tags]}
      run.facets.airflowDagRun.dagRun:
        {duration: "{{ is_number(result) }}", end_date: "{{ is_datetime(result) }}"}
      run.facets.airflowState: {dagRunState: success}
      run.facets.airflowState.tasksDuration:
        {$keys: [choose, join, not_taken, opts_out, taken], $every: "{{ is_number(result) }}"}
      run.facets.airflowState.tasksState:
        {$exact: true, choose: success, join: success, not_taken: skipped, opts_out: skipped, taken: success}
  - {task: join, never_runs: Airflow sets it to success without running it}
  - {task: not_taken, never_runs: Airflow sets it to skipped without running it}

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

all_tasks:
  vars:
    {downstream_task_ids: [join], operator_class: BashOperator,
     operator_class_path: airflow.providers.standard.operators.bash.BashOperator,
     upstream_task_ids: "['choose']"}
  every_event:
    job.facets.jobType.jobType: TASK
    run.facets: {$keys: [airflow, nominalTime, parent, processing_engine, tags, unknownSourceAttribute]}
    run.facets.airflow.taskUuid: "{{ is_uuid(result) }}"
    run.facets.airflow.dag:
      {dag_id: "{{ dag }}", fileloc: "{{ regex_match(result, '.*/branching[.]py$') }}", owner: airflow,
       owner_links: {$keys: []}, start_date: "2024-01-01T00:00:00+00:00", tags: "[]", timetable: {$keys: []},
       timetable_summary: None}
    run.facets.airflow.dagRun:
      {clear_number: 0, conf: {$keys: []}, dag_id: "{{ dag }}",
       data_interval_end: "{{ is_datetime(result) }}", data_interval_start: "{{ is_datetime(result) }}",
       logical_date: "{{ is_datetime(result) }}", run_after: "{{ is_datetime(result) }}",
       run_id: "{{ is_text(result) }}", run_type: manual, start_date: "{{ is_datetime(result) }}",
       triggering_user_name: "{{ is_text(result) }}"}
    run.facets.airflow.task:
      {depends_on_past: false, downstream_task_ids: "{{ has_items(result, downstream_task_ids) }}",
       executor_config: {$keys: []}, ignore_first_depends_on_past: false, inlets: "[]", inlets_list: [],
       mapped: false, multiple_outputs: false, operator_class: "{{ operator_class }}",
       operator_class_path: "{{ operator_class_path }}",
       operator_provider_version: "{{ is_version(result) }}", outlets: "[]", outlets_list: [], owner: airflow,
       priority_weight: 1, queue: default, retries: 0, retry_exponential_backoff: 0, task_id: "{{ task }}",
       trigger_rule: all_success, upstream_task_ids: "{{ upstream_task_ids }}", wait_for_downstream: false,
       wait_for_past_depends_before_skipping: false}
    run.facets.airflow.taskInstance:
      {dag_bundle_name: dags-folder, dag_bundle_version: "{{ is_text(result) }}",
       log_url: "{{ is_url(result) }}", try_number: "{{ try }}"}
    run.facets.parent.job: {facets: {$keys: []}, name: "{{ dag }}", namespace: default}
    run.facets.parent.root.job: {facets: {$keys: []}, name: "{{ dag }}", namespace: default}
    run.facets.parent.root.run: {facets: {$keys: []}, runId: "{{ is_uuid(result) }}"}
    run.facets.parent.run: {facets: {$keys: []}, runId: "{{ is_uuid(result) }}"}
    run.facets.unknownSourceAttribute.unknownItems: {$length: 1}
    run.facets.unknownSourceAttribute.unknownItems[0]: {name: "{{ operator_class }}", type: operator}
    run.facets.unknownSourceAttribute.unknownItems[0].properties:
      {depends_on_past: false, downstream_task_ids: "{{ has_items(result, downstream_task_ids) }}",
       executor_config: {$keys: []}, ignore_first_depends_on_past: false, inlets: "[]", inlets_list: [],
       mapped: false, multiple_outputs: false, operator_class: "{{ operator_class }}",
       operator_class_path: "{{ operator_class_path }}",
       operator_provider_version: "{{ is_version(result) }}", outlets: "[]", outlets_list: [], owner: airflow,
       priority_weight: 1, queue: default, retries: 0, retry_exponential_backoff: 0, task_id: "{{ task }}",
       trigger_rule: all_success, upstream_task_ids: "{{ upstream_task_ids }}", wait_for_downstream: false,
       wait_for_past_depends_before_skipping: false}
