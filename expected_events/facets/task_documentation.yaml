dag: task_documentation
description: A task's first kind of documentation is sent with its media type, and cut at 64 KiB.
requires: {provider: ">=2.6", reason: the documentation facet came with provider 2.6}
runs:
  - {dag: task_documentation, vars: {doc: Is documented}}
  - each:
      - {task: doc_md, doc: "# Orders", doc_type: text/markdown}
      - {task: doc_json, doc: '{"table": "orders"}', doc_type: application/json}
      - {task: doc_yaml, doc: "table: orders", doc_type: application/x-yaml}
      - {task: doc_rst, doc: "Orders\n======", doc_type: text/x-rst}
  - task: doc
    shared: false
    every_event:
      job.facets.documentation: {contentType: text/plain, description: {$length: 21845}}
