dag: manual_lineage
scenario: disabled
description: With the provider disabled nothing is sent, not even by a task that asks for it.
requires: {provider: ">=2.16", reason: these functions came with provider 2.16}
config:
  openlineage.disabled: true
runs:
  - {dag: manual_lineage, absent: the provider is disabled}
  - {task: [datasets, queries], absent: the provider is disabled}
