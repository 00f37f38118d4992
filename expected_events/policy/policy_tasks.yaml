dag: policy_tasks
description: Each flag on a single task, beside a control task; how calls merge; what a call returns or raises.
requires: {provider: ">=2.19", reason: the emission policy came with provider 2.19}
templates:
  shows:   # What each flag adds to the events. The variables are the defaults.
    vars: {extractor: true, source: true, hooks: true, full: false}
    every_event:
      run.facets.unknownSourceAttribute: {$if: "{{ extractor }}", unknownItems: {$length: 1}}
      job.facets.sourceCode: {$if: "{{ source }}", language: python, sourceCode: {$contains: def write}}
      run.facets.airflow.task.do_xcom_push: {$if: "{{ full }}", $value: true}
    complete:
      outputs: {$if: "{{ hooks }}", $value: [{namespace: file, name: /data/report.csv}], $else: []}
runs:
  - {dag: policy_tasks}   # emit_dag_events=False on a task is ignored
  - {task: [control, task_events_on, dag_events_off], use: shows}
  - {task: emit_off, absent: emit=False}
  - {task: task_events_off, absent: emit_task_events=False takes precedence over emit=True}
  - {task: extractor_off, use: shows, vars: {extractor: false, source: false, hooks: false}}
  - {task: source_off, use: shows, vars: {source: false}}
  - {task: hooks_off, use: shows, vars: {hooks: false}}
  - {task: full_on, use: shows, vars: {full: true}}
  - {task: merged, use: shows, vars: {source: false, full: true}}
  - {task: none_unsets_nothing, use: shows, vars: {source: false, hooks: false}}

  - {task: mapped_control, map_index: 0, use: shows}
  - {task: mapped, map_index: 0..1, use: shows, vars: {source: false}}

  # @task has no extractor: it never has source code, and hook lineage replaces what START had.
  - task: xcom_control
    start: {run.facets.unknownSourceAttribute.unknownItems: {$length: 1}}
    complete: {outputs: [{namespace: file, name: /data/report.csv}]}
  - {task: xcom, use: shows, vars: {extractor: false, source: false, hooks: false}}

  - task: bash_control
    every_event: {job.facets.sourceCode: {language: bash, sourceCode: echo orders}}
  - task: bash_source_off
    every_event: {job.facets.sourceCode: null}

  - task: reader_control
    every_event:
      inputs: [{namespace: file, name: /data/orders.csv}]
      run.facets.policy_answers.calls:
        dag: the same object
        task: the same object
        mapped_task: the same object
        xcom_arg: the same object
        text: TypeError
        nothing: TypeError
        function: TypeError
        list_of_tasks: TypeError
        task_group: TypeError
        lookalike: TypeError
  - task: reader_extractor_off
    every_event: {inputs: [], run.facets.policy_answers: null}
logs:
  - {level: WARNING, contains: "'emit_dag_events' has no effect on a task (task_id='dag_events_off')"}
known_bugs:
  - rule: field-mismatch
    task: reader_control
    path: run.facets.policy_answers.calls.lookalike
    provider: ">=2.19"
    reason: any object with a task_id and params is taken for an operator
