"""What the loop-facts add-on must survive."""

from airflow.sdk import DAG, task

with DAG("awkward", schedule=None):

    @task
    def spoils_a_fact(ti=None):
        ti.dag_version_id = "not a UUID"

    @task
    def mapped(item):
        pass

    spoils_a_fact()
    mapped.expand(item=[1])
