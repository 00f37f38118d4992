"""Runs scenarios on an existing Airflow, through its REST API."""

from lineproof.engine.remote.engine import RemoteEngine

__all__ = ["RemoteEngine"]
