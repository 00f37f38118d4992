"""Runs scenarios on Airflow's own services, started from its command line and driven through its REST API."""
