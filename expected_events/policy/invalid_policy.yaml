dag: plain_task
scenario: invalid_policy
description: A policy that is not a list of rules is reported, and the defaults apply.
requires: {provider: ">=2.19", reason: the emission policy came with provider 2.19}
config:
  openlineage.emission_policy: {scope: {}, controls: {emit: false}}
runs: [{task: greet}]
logs:
  - {level: WARNING, contains: emission_policy must be a JSON array}
