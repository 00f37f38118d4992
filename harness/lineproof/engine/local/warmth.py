"""Shortcuts that hold for any Airflow, because they concern Python and its libraries."""

from __future__ import annotations

import gc
import logging
import logging.config
import multiprocessing
import os
from typing import Any

from lineproof.engine import patches


def prepare() -> None:
    """In the host, before Airflow is imported."""
    # Importing Airflow makes millions of objects and frees next to none.
    gc.disable()
    # The collector writes to each object that it visits, which would copy every page that a fork shares.
    os.register_at_fork(after_in_child=gc.freeze)
    # Python 3.14 would start workers and pools afresh, with none of a lane's state.
    multiprocessing.set_start_method("fork")
    patches.shortcut(_reset_loggers_in_linear_time)


def finish() -> None:
    """In the host, before it forks a lane."""
    gc.freeze()
    gc.set_threshold(50_000)
    gc.enable()


def _reset_loggers_in_linear_time() -> None:
    """Each task configures logging, which resets a hundred loggers, each of which clears the cache of all."""
    manager: Any = logging.root.manager
    clear_caches = manager._clear_cache

    @patches.wrap(logging.config.DictConfigurator, "configure")
    def configure_then_clear(configure: Any, self: Any) -> None:
        with patches.replaced(manager, "_clear_cache", lambda: None):
            configure(self)
        clear_caches()
