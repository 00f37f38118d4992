"""The local engine on Airflow 3."""
