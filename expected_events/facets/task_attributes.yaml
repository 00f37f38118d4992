dag: task_attributes
description: The task's attributes in the `airflow` run facet. Lists become text, and durations seconds.
requires: {provider: ">=1.12", reason: earlier releases send lists as they are}
runs:
  - {task: [before, after], never_runs: the scheduler itself finishes an EmptyOperator}
  - task: everything
    every_event:
      run.facets.unknownSourceAttribute.unknownItems:
        - {name: Everything, type: operator, properties.task_id: everything}
      run.facets.airflow.task:
        $all:
          - deferrable: false
            depends_on_past: true
            downstream_task_ids: "['after']"
            upstream_task_ids: "['before']"
            execution_timeout: 300.0 seconds
            executor_config: {size: large}
            ignore_first_depends_on_past: "{{ is_boolean(result) }}"
            max_active_tis_per_dag: 3
            max_active_tis_per_dagrun: 2
            max_retry_delay: 3600.0 seconds
            mapped: false
            multiple_outputs: false
            owner: airflow
            priority_weight: 7
            queue: reporting
            retries: 4
            retry_exponential_backoff: "{{ not result }}"
            trigger_rule: none_failed
            wait_for_downstream: true
            wait_for_past_depends_before_skipping: true
            inlets: "[]"
            outlets: "[]"
            task_group: null
            operator_provider_version: null
            not_reported: null
          - $when: {airflow: "<3"}
            $value: {is_setup: false, is_teardown: false}
          - $when: {provider: ">=2.9"}
            trigger_dag_id: report
            trigger_run_id: run-7
            external_dag_id: orders
            external_task_id: load
            external_task_ids: "['load', 'check']"
            external_task_group_id: daily
            external_dates_filter: "2026-03-30"
            logical_date: "2026-03-31T00:00:00+00:00"
            execution_date: "2026-03-31T00:00:00+00:00"
          - $when: {provider: ">=2.13"}
            note: by hand
            hitl_summary: {approved: true}
            database: shop
            parameters: {day: 31}
            column_mapping: {id: {null_check: {equal_to: 0}}}
            pass_value: "42"
            tol: 0.1
            metrics_thresholds: {'["COUNT(*)"]': 1.5}
            ratio_formula: max_over_min
            ignore_zero: true
            min_threshold: 1
            max_threshold: 99
            follow_task_ids_if_true: "['yes']"
            follow_task_ids_if_false: "['no']"
            follow_branch: "['yes']"
            preoperator: BEGIN
            postoperator: COMMIT
            table_name_with_schema: public.orders
            column_names: "['id']"
