- id: lineproof-lint
  name: lineproof lint
  description: Check expected files without running anything.
  entry: lineproof lint
  language: python
  files: (^|/)expected_events/.*\.(ya?ml|json)$
  exclude: \.(ledger\.json|schema\.json|consumer\.yaml)$
  require_serial: true
