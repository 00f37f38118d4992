dag: root_mismatch
description: Only the conditions to run under. The default rules find the bug.
conf:
  openlineage:
    parentRunId: 01890a5d-ac96-774b-bcce-b302099a8057
    parentJobNamespace: scheduler.example.com
    parentJobName: nightly
runs:
  - task: work
