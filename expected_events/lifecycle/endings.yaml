dag: endings
description: A scheduled run, with each field of the DAG and of the DAG run on each kind of event.
dag_run: {type: scheduled, logical_date: "2026-03-30T06:00:00Z"}
state: failed
vars: {owners: [airflow, finance, sales], tags: [daily, orders], doc: "# Endings", doc_type: text/markdown}
all_runs:
  every_event:
    run.facets.nominalTime:
      $when: {provider: ">=2.4"}
      nominalStartTime: "2026-03-30T06:00:00+00:00"
      nominalEndTime: "2026-03-31T06:00:00+00:00"
all_tasks:
  use: ending
  every_event:
    run.facets.airflow.dag: &dag
      description: Ends in every way
      owner: "{{ has_items(result, owners) }}"
      owner_links: {$when: {provider: ">=2.2"}, $exact: {sales: "https://example.com/sales"}}
      start_date: "2024-01-01T00:00:00+00:00"
      tags: {$when: {provider: ">=1.12"}, $value: "{{ has_items(result, tags) }}"}
      timetable: {expression: 0 6 * * *, timezone: UTC}
      timetable_summary: {$when: {provider: ">=2.10.1"}, $value: 0 6 * * *}
      schedule_interval: {$when: {airflow: "<3"}, $value: 0 6 * * *}
    run.facets.airflow.dagRun: &dag_run
      conf: {$optional: Airflow 3 may leave it out, $exact: {}}
      run_type: scheduled
      logical_date: {$when: {provider: ">=2.4"}, $value: "2026-03-30T06:00:00+00:00"}
      run_after: {$when: {airflow: ">=3", provider: ">=2.4"}, $value: "2026-03-31T06:00:00+00:00"}
      execution_date: {$when: {airflow: "<3", provider: ">=2.10"}, $value: "2026-03-30T06:00:00+00:00"}
      external_trigger: {$when: {airflow: "<3"}, $value: false}
    run.facets.airflow.task.do_xcom_push: null
    run.facets.airflow.taskInstance:
      $cases:
        - $when: {airflow: "<3"}
          $value: {pool: default_pool, queued_dttm: "{{ is_datetime(result) }}"}
        - $when: {provider: ">=2.4,<2.22"}
          $value: {$exact: {dag_bundle_name: dags-folder, dag_bundle_version: "1", try_number: 1, log_url: {$contains: endings}}}
        - $when: {provider: ">=2.3"}
          $value: {dag_bundle_name: dags-folder, dag_bundle_version: "1", rendered_map_index: null}
        - $value: {pool: null}
runs:
  # A runId derives from the names and the date. An upgrade that changed it would split the runs in progress.
  - task: succeeds
    every_event: {run.runId: {$when: {provider: ">=2"}, $value: 019d3d53-df00-7288-9ad1-7cebf0a1ce94}}
  - {task: fails, ends: FAIL}
  - task: skips
    ends: {$cases: [{$when: {airflow: ">=3.1.8", provider: ">=2.10"}, $value: COMPLETE}, {$value: never}]}
  - {task: blocked, never_runs: the task before it has failed}
  - dag: endings
    ends: FAIL
    every_event:
      run.runId: {$when: {provider: ">=2"}, $value: 019d3d53-df00-7290-8692-fe4441c9c74f}
      run.facets.jobDependencies: null
      run.facets.airflowDagRun: {$when: {provider: ">=2.1"}, dag: *dag, dagRun: *dag_run}
      run.facets.airflowDagRun.dagRun:
        $when: {airflow: ">=3", provider: ">=2.4"}
        triggered_by: {$when: {provider: ">=2.10"}, $value: timetable}
        dag_bundle_name: dags-folder
        dag_bundle_version: "1"
        dag_version_id: "{{ is_uuid(result) }}"
        dag_version_number: "{{ result >= 1 }}"
        deadlines: null
        dag_team_name: null
    fail:
      run.facets.errorMessage.message: task_failure
      run.facets.airflowState:
        tasksState: {$exact: {succeeds: success, fails: failed, skips: skipped, blocked: upstream_failed}}
        tasksDuration:
          $when: {provider: ">=2.7"}
          $exact: {succeeds: &took "{{ result != 0 }}", fails: *took, skips: *took, blocked: 0}
