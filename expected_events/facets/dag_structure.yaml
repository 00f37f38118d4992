dag: dag_structure
description: The `airflow` job facet, from which a consumer can draw the DAG.
requires: {provider: ">=1.11", reason: earlier releases send a task tree instead}
vars: {doc: Has a shape}
runs:
  - dag: dag_structure
    start:
      job.facets.airflow:
        taskTree: {$exact: {}}
        tasks:
          $exact: true
          prepare: {is_setup: true, is_teardown: false, emits_ol_events: false, downstream_task_ids: [begin]}
          begin: {is_setup: false, task_group: null, downstream_task_ids: [clean, load.fetch]}
          load.fetch:
            operator: "{{ result.endswith('.operators.empty.EmptyOperator') }}"
            task_group: load
            emits_ol_events: {$when: {provider: ">=2.8"}, $value: true}
            ui_label: fetch
            ui_color: "#e8f7e4"
            ui_fgcolor: "#000"
            downstream_task_ids: [load.checks.count]
          load.checks.count: {task_group: load.checks, downstream_task_ids: [load.store]}
          load.store: {task_group: load, downstream_task_ids: [publish.mail]}
          publish.mail: {task_group: publish, downstream_task_ids: [clean]}
          clean: {is_setup: false, is_teardown: true, downstream_task_ids: []}
        taskGroups:
          $exact: true
          load: {parent_group: null, ui_label: load, ui_color: "#112233", ui_fgcolor: "#445566"}
          load.checks: {parent_group: load, ui_label: checks}
          publish: {parent_group: null}
      job.facets.airflow.tasks:
        $when: {provider: ">=2.11"}
        prepare: {downstream_task_edges: {$exact: {begin.label: ready}}, downstream_group_edges: {$exact: {}}}
        begin:
          downstream_task_edges: {$exact: {load.fetch: {label: go}}}
          downstream_group_edges: {$exact: {load: {label: go}}}
        clean: {downstream_task_edges: {$exact: {}}, downstream_group_edges: {$exact: {}}}
      job.facets.airflow.taskGroups:
        $when: {provider: ">=2.11"}
        load: {downstream_task_edges: {$exact: {}}, downstream_group_edges: {$exact: {publish.label: loaded}}}
        publish: {downstream_task_edges: {$exact: {clean.label: done}}, downstream_group_edges: {$exact: {}}}
  - task: load.fetch
    every_event:
      run.facets.airflow.task.task_group:
        group_id: load
        tooltip: Loads the orders
        prefix_group_id: true
        upstream_task_ids: "['begin']"
        downstream_task_ids: "[]"
        upstream_group_ids: "{{ is_text(result) }}"
        downstream_group_ids: "['publish']"
  - task: [prepare, begin, load.checks.count, load.store, publish.mail, clean]
    never_runs: the scheduler itself finishes an EmptyOperator
