"""Real Airflow, forked from one warm process.

``engine`` is what the rest of lineproof sees, and never imports Airflow. It starts a ``host``, which
imports Airflow once and forks a ``pool`` of lanes. Each ``lane`` runs one scenario at a time on its own
database. What differs between Airflow versions is in ``lineproof.engine.adapters``.
"""
