"""Run DAGs on real Airflow and prove that their OpenLineage events are right."""
