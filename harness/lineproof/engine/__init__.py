"""Runs scenarios on Airflow: forked from one process (``local``), or on a deployment (``remote``)."""
