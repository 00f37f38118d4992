dag: reschedule_sensor
runs:
  - task: wait
    try: 1
    counts: {START: 1}      # for three pokes
    every_event:
      run.facets.airflow.task.operator_class: PythonSensor
      run.facets.airflow.taskInstance.try_number: "{{ execution.try_number }}"
known_bugs:
  - &each_poke {rule: repeated-start, provider: "<2", reason: a sensor sends START on every poke}
  - {<<: *each_poke, rule: event-count}
  - &on_airflow_3 {<<: *each_poke, airflow: ">=3", provider: "<2.20.2"}
  - {<<: *on_airflow_3, rule: event-count}
