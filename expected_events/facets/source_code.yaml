dag: source_code
description: Bash and Python tasks send their source code, and name their operator as an unknown source.
all_tasks:
  every_event:
    run.facets.unknownSourceAttribute.unknownItems:
      - {name: "{{ execution.operator }}", type: operator, properties.task_id: "{{ task }}"}
    run.facets.airflow.task.operator_provider_version:
      $when: {airflow: ">=3", provider: ">=2.5"}
      $value: "{{ result.startswith('1.') }}"      # of the standard provider
runs:
  - each:
      - {task: bash, language: bash, code: echo bash}
      - {task: python, language: python, code: "def greet():\n    return \"hello\"\n"}
      - {task: no_source, language: python, code: a clock}
    every_event:
      job.facets.sourceCode: {language: "{{ language }}", sourceCode: "{{ code }}"}
