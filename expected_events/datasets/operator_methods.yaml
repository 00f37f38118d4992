dag: operator_methods
description: >-
  A missing on_failure falls back to on_complete, and that to on_start. Inlets count only where the methods give
  no dataset.
requires: {provider: ">=2.7.1", reason: earlier releases let an operator replace the provider's facets}
state: failed
templates:
  declared:
    every_event: {inputs: &inlet [{namespace: file, name: /data/inlet.csv}], outputs: []}
runs:
  - task: only_start
    ends: FAIL
    every_event: {inputs: [{name: /data/start.csv}], outputs: []}
  - task: only_complete
    ends: FAIL
    start: {inputs: *inlet, outputs: []}
    fail: {inputs: [], outputs: [{name: /data/only_complete.csv}]}
  - {task: broken, use: declared}
  - {task: overreaching, ends: FAIL, use: declared}     # the shared checks pin `parent` and `jobType`
logs:
  - {level: WARNING, contains: the lineage fails on purpose, task: broken, count: 1}
  - {level: WARNING, contains: non-valid metadata, task: broken}
known_bugs:
  - {rule: field-mismatch, task: broken, path: inputs, provider: "<2.11", reason: a method that gives nothing hides the inlets}
