dag: deferred_task
runs:
  - task: pause
    try: 1
    deferred: true
    counts: {START: 2}      # the provider sends it again when the task resumes
    every_event:
      run.facets.airflow.taskInstance.try_number: 1
