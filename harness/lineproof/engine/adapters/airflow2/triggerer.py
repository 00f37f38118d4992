"""Airflow 2's triggerer has two loops that each sleep a second, so a deferral would take three."""

from __future__ import annotations

import asyncio
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from lineproof.engine import database

_GLANCE = 0.02


def wake_when_there_is_work() -> None:
    from airflow import settings
    from airflow.jobs import triggerer_job_runner as module

    loop = module.TriggererJobRunner._run_trigger_loop

    def waking_loop(self: Any) -> None:
        runner = self.trigger_runner
        with closing(database.connect(Path(settings.engine.url.database))) as db:

            def sleep(seconds: float) -> None:
                deadline = time.monotonic() + seconds
                while time.monotonic() < deadline:
                    time.sleep(_GLANCE)
                    new = db.execute("SELECT count(*) FROM trigger WHERE triggerer_id IS NULL").fetchone()[0]
                    if new or runner.events or runner.failed_triggers:
                        return

            module.time = SimpleNamespace(**{**vars(time), "sleep": sleep})
            loop(self)

    async def nap(seconds: float) -> None:
        await asyncio.sleep(_GLANCE if seconds >= 1 else seconds)

    module.TriggererJobRunner._run_trigger_loop = waking_loop
    module.asyncio = SimpleNamespace(**{**vars(asyncio), "sleep": nap})
