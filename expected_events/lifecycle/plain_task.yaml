dag: plain_task
runs:
  - dag: plain_task
    start:
      job.facets.airflow.tasks: {$keys: [greet]}
      run.facets.airflowDagRun.dagRun.run_type: manual
      run.facets.airflowDagRun.dagRun.triggering_user_name:
        {$when: {airflow: ">=3.1", provider: ">=2.10"}, $value: "{{ is_text(result) }}"}
  - task: greet
    try: 1
    every_event:
      job.facets.jobType: {integration: AIRFLOW, jobType: TASK, processingType: BATCH}
      run.facets.airflow.task: {task_id: greet, owner: airflow, retries: 0}
      run.facets.airflow.dag.timetable_summary:
        {$when: {provider: ">=2.10.1"}, $value: "{{ result in ['0 0 * * *', '@daily'] }}"}
      run.facets.parent.job.name: plain_task
      inputs: []
      outputs: []
