dag: tags_type
runs:
  - task: work
    start:
      run.facets.airflow.dag.tags: "['red', 'blue']"      # text, as the facet's schema declares
