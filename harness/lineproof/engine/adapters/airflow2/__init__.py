"""The local engine on Airflow 2."""
