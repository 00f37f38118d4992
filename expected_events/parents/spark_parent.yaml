dag: spark_parent
description: A Spark job is told its parent and its root, unless its properties already name a parent.
requires: {provider: ">=2.9", reason: earlier releases do not pass the root on}
conf:
  openlineage:
    parentRunId: 018f3c5e-7a10-7c42-9b1d-5e8f0a6d2c34
    parentJobNamespace: cron
    parentJobName: nightly
    rootParentRunId: &root 018f3c5e-0000-7c42-9b1d-000000000001
    rootParentJobNamespace: plans
    rootParentJobName: close_the_books
vars: {own_root: false}
runs:
  - task: submit
    complete:
      run.facets.submitted.jobs:
        spark:
          cores: "2"
          <<: &parent
            spark.openlineage.parentJobNamespace: default
            spark.openlineage.parentJobName: spark_parent.submit
            spark.openlineage.parentRunId: "{{ event.run.runId }}"
            spark.openlineage.rootParentJobName: close_the_books
            spark.openlineage.rootParentRunId: *root
          spark.openlineage.rootParentJobNamespace: plans
        spark_own: &own {$exact: {spark.openlineage.parentJobName: mine}}
      run.facets.submitted:
        $when: {provider: ">=2.14"}
        jobs:
          glue:
            --job: sum
            --conf: "{{ result.startswith('cores=2 --conf spark.openlineage.parentJobNamespace=default --conf ') }}"
          glue_bare:
            --conf: "{{ result.startswith('spark.openlineage.parentJobNamespace=default --conf ') }}"
          glue_own: {--conf: spark.openlineage.parentJobName=mine}
          emr.applicationConfiguration: [{classification: spark-defaults, properties: {cores: "2", <<: *parent}}]
          emr_bare.applicationConfiguration: [{classification: spark-defaults, properties: *parent}]
          emr_second.applicationConfiguration: [{$exact: {classification: hive-site}}, {properties: *parent}]
          emr_own.applicationConfiguration: [{properties: *own}]
known_bugs:
  - rule: field-mismatch
    task: submit
    path: 'run.facets.submitted.jobs.spark["spark.openlineage.rootParentJobNamespace"]'
    provider: ">=2.9"
    reason: the root gets the namespace of this Airflow, not that of the root job
