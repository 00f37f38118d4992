"""Real Airflow, forked from one warm process.

``local`` is the face that the rest of lineproof sees, and never imports Airflow. It starts a ``host``,
which imports Airflow once and forks a ``pool`` of lanes. Each ``lane`` runs one scenario at a time
on its own database. What differs between Airflow versions lives in ``adapters``.
"""
