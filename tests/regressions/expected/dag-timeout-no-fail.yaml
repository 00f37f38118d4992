dag: dag_timeout_no_fail
description: Only the conditions to run under. The default rules find the bug.
real_waits: true
state: failed
runs:
  - {task: first, ends: FAIL}
  - {dag: dag_timeout_no_fail, ends: any}
