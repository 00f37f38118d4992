"""Shortcuts that hold for any Airflow, because they concern Python and its libraries."""

from __future__ import annotations

import gc
import logging
import logging.config
import os
from typing import Any

from lineproof.engine.adapters.base import Adapter


def prepare(adapter: Adapter) -> None:
    """In the host, before Airflow is imported."""
    # Importing Airflow makes millions of objects and frees next to none.
    gc.disable()
    # The collector writes to each object that it visits, which would copy every page that a fork shares.
    os.register_at_fork(after_in_child=gc.freeze)
    with adapter.shortcut("reconfiguring loggers in linear time"):
        _reconfigure_loggers_in_linear_time()


def finish() -> None:
    """In the host, before it forks a lane."""
    gc.freeze()
    gc.set_threshold(50_000)
    gc.enable()


def _reconfigure_loggers_in_linear_time() -> None:
    """Each task configures logging, which resets a hundred loggers, each of which clears the cache of all."""
    config: Any = logging.config
    manager: Any = logging.root.manager
    reset_loggers, clear_caches = config._handle_existing_loggers, manager._clear_cache

    def reset_then_clear(*args: Any) -> None:
        manager._clear_cache = lambda: None
        try:
            reset_loggers(*args)
        finally:
            manager._clear_cache = clear_caches
            clear_caches()

    config._handle_existing_loggers = reset_then_clear
