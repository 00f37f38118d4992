dag: task_loop
requires: {airflow: ">=3.4", reason: task loops came with Airflow 3.4}
all_tasks:
  every_event:
    run.facets.airflow.taskInstance.try_number: "{{ try }}"
runs:
  - {task: plain_task}
  - task: accumulate.increment
    each:
      - {iteration: [1, 3], try: 1}
      - {iteration: 2, try: 1, ends: FAIL}
      - {iteration: 2, try: 2}
  - {task: [accumulate.report, accumulate.__loop_gate], iteration: 1..3}
  - {task: [process_batch.choose_items, process_batch.__loop_gate, poll.check, poll.ready], iteration: 1..2}
  - {task: process_batch.fetch.download, iteration: 1..2, map_index: 0..1}
  - task: process_batch.process
    iteration: 1..2
    each:
      - {map_index: 0, try: 1}
      - {map_index: 1, try: 1..2, ends: FAIL}
      - {map_index: 1, try: 3}
