dag: transports
description: config_conn_id, config_path and transport, in that order; API keys; the legacy variables; Spark.
requires: {provider: ">=2.18", reason: configuration from a connection came with provider 2.18}
runs:
  - task: observe
    complete:
      run.facets.observed.transports:
        connection_first: [connection api_key key-1]
        connection_alone: [connection api_key key-1]
        file_second: [file api_key key-2]
        file_alone: [file api_key key-2]
        option_third: [option api_key key-3]
        composite: [apiKey api_key key-2, api_key api_key key-2, lower api_key key-2, access_token api_key key-2]
        named_composite: [apiKey api_key key-2]
        legacy_file: left to the client
        legacy_url: left to the client
        client_variables: left to the client
        nothing: disabled
        wrong_extra_key: OpenLineageAirflowConnectionAuthError
        connection_without_transport: OpenLineageAirflowConnectionConfigError
        connection_without_key: OpenLineageAirflowConnectionAuthError
        key_without_connection: OpenLineageAirflowConnectionAuthError
        not_an_object: ValueError
      run.facets.observed.settings:
        default:
          {disabled: false, namespace: default, extractors: [], source_code: true, spark_parent: false, spark_transport: false}
        legacy: {disabled: true, namespace: old, extractors: [a.One, b.Two], source_code: false}
        legacy_short: {disabled: true, extractors: [a.One]}
        spark_parent: {spark_parent: true, spark_transport: false}
        spark_transport: {spark_parent: false, spark_transport: true}
      run.facets.observed.spark:
        http:
          - cores=2
          - spark.openlineage.transport.auth.apiKey=Bearer key-4
          - spark.openlineage.transport.auth.type=api_key
          - spark.openlineage.transport.compression=gzip
          - spark.openlineage.transport.endpoint=events
          - spark.openlineage.transport.headers.team=sales
          - spark.openlineage.transport.timeoutInMillis=7000
          - spark.openlineage.transport.type=http
          - spark.openlineage.transport.url=URL
        composite:
          - spark.openlineage.transport.continueOnFailure=True
          - spark.openlineage.transport.transports.main.endpoint=api/v1/lineage
          - spark.openlineage.transport.transports.main.timeoutInMillis=7000
          - spark.openlineage.transport.transports.main.type=http
          - spark.openlineage.transport.transports.main.url=URL
          - spark.openlineage.transport.type=composite
        composite_without_http: []
        console: [cores=2]
        own: [spark.openlineage.transport.type=file]
        glue:
          - >-
            --conf=cores=2 --conf spark.openlineage.transport.type=http --conf spark.openlineage.transport.url=URL
            --conf spark.openlineage.transport.endpoint=api/v1/lineage
            --conf spark.openlineage.transport.timeoutInMillis=7000
          - --job=sum
        glue_bare: ["{{ result.startswith('--conf=spark.openlineage.transport.type=http --conf ') }}"]
        glue_console: [--job=sum]
        glue_own: [--conf=spark.openlineage.transport.type=file]
        emr:
          - cores=2
          - spark.openlineage.transport.endpoint=api/v1/lineage
          - spark.openlineage.transport.timeoutInMillis=7000
          - spark.openlineage.transport.type=http
          - spark.openlineage.transport.url=URL
        emr_own: [spark.openlineage.transport.type=file]
logs:
  - {level: WARNING, contains: "`composite` does not contain http transport", count: 1}
