# The fixtures in conftest.py export the ports.
connections:
  warehouse: "postgres://etl:dummy-password@127.0.0.1:${PG_PORT}/shop"
  aws_default:
    conn_type: aws
    login: dummy-key-id
    password: dummy-secret-key
    extra: {endpoint_url: "http://127.0.0.1:${S3_PORT}", region_name: us-east-1}
  rates_api: "http://rates.invalid"
audit: [warehouse]
stubs:
  - {task: fetch_rates, returns: {EUR: 0.9}}
all_tasks:
  every_event:
    run.facets.airflow.task.owner: data-platform   # set by the cluster policy
