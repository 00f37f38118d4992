# What Atlan crawls from Airflow's OpenLineage events:
# https://docs.atlan.com/apps/connectors/lineage/apache-airflow-openlineage/references/what-does-atlan-crawl-from-apache-airflow-openlineage
# Atlan names source properties, not paths. Each path here is the field that bears that name.
version: 1
name: Atlan

dag:
  type: AirflowDag
  properties:
    name: {from: job.name}
    qualifiedName: {assigned: true}
    description:
      from: run.facets.airflowDagRun.dag.description
      if_empty: the DAG has no description
    sourceOwners:
      from: run.facets.airflowDagRun.dag.owner
      as: owners
      max_emails: 10
    ownerUsers: {assigned: true}
    airflowDagSchedule:
      from: run.facets.airflowDagRun.dag.schedule_interval
      if_empty:
        "<3": the DAG has no schedule
        ">=3": Airflow 3 has no schedule_interval, and gives the schedule as dag.timetable_summary
    airflowDagScheduleDelta:
      from: run.facets.airflowDagRun.dag.timetable.delta
      as: integer
      if_empty: the DAG's schedule is not a timedelta
    airflowTags:
      from: run.facets.airflowDagRun.dag.tags
      as: set
      if_empty: the DAG has no tags
    airflowRunName: {from: run.facets.airflowDagRun.dagRun.run_id}
    airflowRunType: {from: run.facets.airflowDagRun.dagRun.run_type}
    airflowRunStartTime: &start {from: eventTime, event: start, as: time}
    airflowRunEndTime: &end {from: eventTime, event: end, as: time}
    airflowRunOpenLineageState: &state {from: eventType, event: end}
    airflowRunVersion: &airflow {from: run.facets.processing_engine.version}
    airflowRunOpenLineageVersion: &adapter {from: run.facets.processing_engine.openlineageAdapterVersion}
    sourceURL: {assigned: true}
    connectionName: {assigned: true}
    connectionQualifiedName: {assigned: true}
    connectorName: {assigned: true}

task:
  type: AirflowTask
  properties:
    name: {from: job.name, after: run.facets.parent.job.name}
    qualifiedName: {assigned: true}
    airflowDagName: {from: run.facets.airflow.dag.dag_id}
    airflowDagQualifiedName: {assigned: true}
    airflowTaskOperatorClass: {from: run.facets.airflow.task.operator_class}
    airflowTaskConnectionId:
      from: run.facets.airflow.task.conn_id
      if_empty: it needs an operator with a conn_id, and [openlineage] include_full_task_info
    airflowTaskSql:
      from: [run.facets.airflow.task.sql, job.facets.sql.query]
      if_empty: the task reported no SQL
    sourceOwners: {from: run.facets.airflow.task.owner, as: owners}
    airflowRunStartTime: *start
    airflowRunEndTime: *end
    airflowRunOpenLineageState: *state
    airflowRunName: {from: run.facets.airflow.dagRun.run_id}
    airflowRunType: {from: run.facets.airflow.dagRun.run_type}
    airflowTaskPool:
      from: run.facets.airflow.taskInstance.pool
      if_empty:
        ">=3": Airflow 3 does not tell a running task its pool
    airflowTaskPoolSlots:
      from: run.facets.airflow.task.pool_slots
      as: integer
      if_empty: it needs [openlineage] include_full_task_info
    airflowTaskPriorityWeight: {from: run.facets.airflow.task.priority_weight, as: integer}
    airflowTaskQueue: {from: run.facets.airflow.task.queue}
    airflowTaskRetryNumber: {from: run.facets.airflow.task.retries, as: integer}
    airflowTaskTriggerRule: {from: run.facets.airflow.task.trigger_rule}
    airflowTags:
      from: run.facets.airflow.dag.tags
      as: set
      if_empty: the DAG has no tags
    airflowRunVersion: *airflow
    airflowRunOpenLineageVersion: *adapter
    airflowTaskGroupName:
      from: run.facets.airflow.task.task_group.group_id
      if_empty: the task is in no task group
