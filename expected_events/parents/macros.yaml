dag: macros
description: The macros give the names and runIds that the task's own events have.
requires: {airflow: "!=3.0.0,!=3.0.1", reason: tasks cannot use the macros of plugins there}
runs:
  - task: parent
    every_event:
      job.facets.sourceCode.sourceCode: >-
        true default macros.parent {{ event.run.runId }} default/macros.parent/{{ event.run.runId }}
  - task: root
    when: {provider: ">=2.8"}
    every_event:
      job.facets.sourceCode.sourceCode: >-
        true default macros {{ event.run.facets.parent.run.runId }}
        default/macros/{{ event.run.facets.parent.run.runId }}
