dag: catalog_fields
description: Every property of Atlan's that an event can fill.

config:
  # Needed for conn_id and pool_slots. On Airflow 3, providers before 2.19 lose the task's events with it on.
  openlineage.include_full_task_info:
    $cases: [{$when: &brief {airflow: ">=3", provider: "<2.19"}, $value: false}, {$value: true}]
connections:
  orders_db: {conn_type: sqlite, host: ":memory:"}

vars:
  doc: Sums the day's orders
  tags: [finance, orders]
  owners:
    [finance, team01@example.com, team02@example.com, team03@example.com, team04@example.com, team05@example.com,
     team06@example.com, team07@example.com, team08@example.com, team09@example.com, team10@example.com,
     team11@example.com]
runs:
  - task: warehouse.total
    start: {job.facets.sql.query: SELECT 19 + 23 AS total}
  # The provider also reports the hook's query, as a job of its own.
  - {job: catalog_fields.warehouse.total.query.1, when: {provider: ">=2.11,<2.21"}}
  - {job: catalog_fields.warehouse.total.hll_query.1, when: {provider: ">=2.21"}}

catalog:
  - values:
      name: catalog_fields
      description: Sums the day's orders
      sourceOwners: >-
        finance, team01@example.com, team02@example.com, team03@example.com, team04@example.com,
        team05@example.com, team06@example.com, team07@example.com, team08@example.com,
        team09@example.com, team10@example.com
      airflowDagScheduleDelta: 21600
      airflowTags: [finance, orders]
      airflowRunOpenLineageState: COMPLETE
    require: [airflowRunName, airflowRunType, airflowRunStartTime, airflowRunEndTime]

  - when: {provider: ">=1.14"}
    require: [airflowRunVersion, airflowRunOpenLineageVersion]

  - task: warehouse.total
    values:
      name: warehouse.total
      airflowDagName: catalog_fields
      airflowTaskGroupName: warehouse
      airflowTaskOperatorClass: Query
      airflowTaskConnectionId: {$cases: [{$when: *brief, $value: null}, {$value: orders_db}]}
      airflowTaskSql: SELECT 19 + 23 AS total
      sourceOwners: {$contains: team11@example.com}
      airflowTaskPoolSlots: {$cases: [{$when: *brief, $value: null}, {$value: 2}]}
      airflowTaskPriorityWeight: 5
      airflowTaskQueue: reporting
      airflowTaskRetryNumber: 3
      airflowTaskTriggerRule: none_failed
      airflowTags: [finance, orders]
      airflowRunOpenLineageState: COMPLETE
      airflowRunVersion: "{{ is_version(result) }}"
      airflowRunOpenLineageVersion: "{{ is_version(result) }}"
    require: [airflowRunName, airflowRunType, airflowRunStartTime, airflowRunEndTime]

  # Airflow 3 leaves these two empty.
  - when: {airflow: "<3"}
    values: {airflowDagSchedule: 21600.0 seconds}
  - when: {airflow: "<3"}
    task: warehouse.total
    values: {airflowTaskPool: default_pool}
