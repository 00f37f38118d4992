dag: deferred_task
runs:
  - task: pause
    try: 1
    deferred: true
    counts:
      START:
        $cases:
          - {$when: {provider: ">=2.1"}, $value: 2}     # once more when the task resumes
          - {$value: 1}
    every_event:
      run.facets.airflow.taskInstance.try_number: 1
