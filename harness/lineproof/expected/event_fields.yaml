# The fields that an event can have: the specification's, and those of Airflow's facets.
#
# A key lists field names. Its value is `scalar`, `any`, a mapping, or a list of one item.
# "*" stands for names that the user chooses, and "..." says that other fields may be there too.
eventTime eventType producer schemaURL: scalar
run:
  runId: scalar
  facets:
    ...: any
    environmentVariables: {environmentVariables: [{name value: scalar}]}
    errorMessage: {message programmingLanguage stackTrace: scalar}
    executionParameters: {parameters: [{key name description value: scalar}]}
    externalQuery: {externalQueryId source: scalar}
    extractionError:
      totalTasks failedTasks: scalar
      errors: [{errorMessage stackTrace task taskNumber: scalar}]
    jobDependencies:
      trigger_rule: scalar
      upstream downstream:
        - ...: any
          job: &job {namespace name: scalar, facets: any}
          run: &run {runId: scalar, facets: any}
          dependency_type sequence_trigger_rule status_trigger_rule: scalar
    nominalTime: {nominalStartTime nominalEndTime: scalar}
    parent: &parent {run: *run, job: *job, root: {run: *run, job: *job}}
    processing_engine: {version name openlineageAdapterVersion: scalar}
    tags: &tags {tags: [{key value source field: scalar}]}
    parentRun test testRun gcp_composer_run gcp_dataproc lineproof_loopFacts: any
    airflow:
      taskUuid: scalar
      dag: &dag
        ...: any
        dag_id description fileloc owner start_date timetable_summary: scalar
        owner_links schedule_interval tags timetable: any
      dagRun: &dag_run
        ...: any
        conf deadlines dag_version_data: any
        dag_id run_id run_type clear_number note duration start_date end_date run_after: scalar
        logical_date execution_date data_interval_start data_interval_end partition_key partition_date: scalar
        external_trigger triggered_by triggering_user_name dag_team_name: scalar
        dag_bundle_name dag_bundle_version dag_version_id dag_version_number: scalar
      task:
        ...: any
        task_id operator_class operator_class_path operator_provider_version owner queue mapped: any
        retries retry_delay max_retry_delay retry_exponential_backoff execution_timeout sla: any
        trigger_rule weight_rule priority_weight pool pool_slots run_as_user executor_config deferrable: any
        depends_on_past ignore_first_depends_on_past wait_for_downstream: any
        wait_for_past_depends_before_skipping max_active_tis_per_dag max_active_tis_per_dagrun: any
        upstream_task_ids downstream_task_ids inlets outlets inlets_list outlets_list: any
        is_setup is_teardown multiple_outputs do_xcom_push start_date end_date params: any
        trigger_dag_id trigger_run_id note logical_date execution_date hitl_summary: any
        external_dag_id external_task_id external_task_ids external_task_group_id external_dates_filter: any
        conn_id sql database parameters hook_params autocommit bash_command op_args op_kwargs: any
        column_mapping pass_value tol metrics_thresholds ratio_formula ignore_zero: any
        min_threshold max_threshold follow_task_ids_if_true follow_task_ids_if_false follow_branch: any
        preoperator postoperator table_name_with_schema column_names: any
        task_group:
          ...: any
          group_id unique_group_id prefix_group_id tooltip: scalar
          upstream_group_ids upstream_task_ids downstream_group_ids downstream_task_ids: any
        loop: {...: any, group_id gate_task_id terminal_task_id has_until max_iterations: scalar}
      taskInstance:
        ...: any
        id state try_number max_tries duration log_url pool queued_dttm note: scalar
        map_index rendered_map_index expanded_ti_count region_id region_index: scalar
        dag_bundle_name dag_bundle_version dag_version_id: scalar
        loop:
          ...: any
          index trajectory region_id forked_from_region_id resumes_from_index: scalar
          decision: {...: any, stop reason: scalar}
    airflowDagRun: {dag: *dag, dagRun: *dag_run}
    airflowState: {dagRunState: scalar, tasksState tasksDuration: any}
    airflow_mappedTask: {mapIndex operatorClass: scalar}
    debug: {packages: any}
    unknownSourceAttribute: {unknownItems: [{name type: scalar, properties: any}]}
job:
  namespace name: scalar
  facets:
    ...: any
    documentation: &documentation {description contentType: scalar}
    jobType: {processingType integration jobType: scalar, emissionPattern: any}
    ownership: &ownership {owners: [{name type: scalar}]}
    parent: *parent
    sourceCode: {language sourceCode: scalar}
    sourceCodeLocation: {type url repoUrl path version tag branch pullRequestNumber: scalar}
    sql: {query dialect: scalar}
    tags: *tags
    lineage gcp_common gcp_composer_job gcp_lineage: any
    airflow:
      taskTree: any
      tasks taskGroups:
        "*":
          ...: any
          operator task_group parent_group emits_ol_events is_setup is_teardown retries: scalar
          ui_color ui_fgcolor ui_label is_mapped parse_time_mapped_count: scalar
          is_loop loop_group gate_task_id terminal_task_id has_until max_iterations: scalar
          downstream_task_ids downstream_task_edges downstream_group_edges: any
dataset: &dataset
  namespace name: scalar
  facets:
    ...: any
    catalog: {framework type name metadataUri warehouseUri source: scalar, catalogProperties: any}
    columnLineage:
      dataset: &sources
        - namespace name field: scalar
          transformations: [{type subtype description masking: scalar}]
      fields:
        "*": {...: any, inputFields: *sources, transformationDescription transformationType: scalar}
    dataSource: {name uri: scalar}
    datasetType: {datasetType subType: scalar}
    documentation: *documentation
    hierarchy: {hierarchy: [{type name: scalar}]}
    lifecycleStateChange: {lifecycleStateChange: scalar, previousIdentifier: {namespace name: scalar}}
    ownership: *ownership
    schema: {fields: [{name type description ordinal_position: scalar, fields: any}]}
    storage: {storageLayer fileFormat: scalar}
    symlinks: {identifiers: [{namespace name type: scalar}]}
    tags: *tags
    version: {datasetVersion: scalar}
    # Some producers send the last three here, and not with an input's or an output's own facets.
    lineage dataQualityMetrics dataQualityAssertions outputStatistics: any
inputs:
  - <<: *dataset
    inputFacets:
      ...: any
      inputStatistics: &statistics {rowCount size fileCount: scalar}
      dataQualityAssertions dataQualityMetrics subset icebergScanReport iceberg_scan_report: any
outputs:
  - <<: *dataset
    outputFacets:
      ...: any
      outputStatistics: *statistics
      subset icebergCommitReport iceberg_scan_report: any
