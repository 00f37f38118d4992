dag: slow_lineage
description: After execution_timeout the provider gives an event up, and the task goes on.
config: {openlineage.execution_timeout: 1}
runs:
  - {task: slow, absent: both of its events take too long}
logs:
  - {level: WARNING, matches: "OpenLineage process .* expired", task: slow, count: 2}
waivers:
  - {rule: execution-without-run, task: slow, reason: losing the events is what the option asks for}
