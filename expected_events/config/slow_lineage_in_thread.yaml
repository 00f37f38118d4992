dag: slow_lineage
scenario: in_thread
description: With execute_in_thread, execution_timeout abandons a thread, and kills no process.
requires: {provider: ">=2.20", reason: this option came with provider 2.20}
config: {openlineage.execution_timeout: 1, openlineage.execute_in_thread: true}
runs:
  - {task: slow, absent: both of its events take too long}
logs:
  - {level: WARNING, contains: thread did not finish within execution_timeout=1s, task: slow, count: 2}
waivers:
  - {rule: execution-without-run, task: slow, reason: losing the events is what the option asks for}
