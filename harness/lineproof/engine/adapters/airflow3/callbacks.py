"""Runs the callbacks that Airflow 3's scheduler leaves to the DAG processor."""

from __future__ import annotations

import selectors
from collections.abc import Sequence
from typing import Any


def run(requests: Sequence[Any]) -> None:
    """In a fork of the lane: the DAG processor's own code, which parses only the files of the requests."""
    from airflow.dag_processing.bundles.manager import DagBundlesManager
    from airflow.dag_processing.manager import DagFileProcessorManager

    manager = DagFileProcessorManager(max_runs=1)
    manager._dag_bundles = list(DagBundlesManager().get_all_dag_bundles())
    manager.selector = selectors.DefaultSelector()
    for request in requests:
        manager._add_callback_to_queue(request)
        manager._start_new_processes()
        while not all(process.is_ready for process in manager._processors.values()):
            manager._service_processor_sockets(timeout=0.05)
        manager._processors.clear()
