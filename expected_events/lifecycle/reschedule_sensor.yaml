dag: reschedule_sensor
runs:
  - task: wait
    try: 1
    counts: {START: 1}      # for three pokes
    every_event:
      run.facets.airflow.task.operator_class: PythonSensor
      run.facets.airflow.taskInstance.try_number: "{{ execution.try_number }}"
