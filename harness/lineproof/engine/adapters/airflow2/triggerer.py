"""Airflow 2's triggerer has two loops that each sleep a second, so a deferral would take three."""

from __future__ import annotations

import asyncio
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from lineproof.engine import database, patches

_GLANCE = 0.02


def wake_triggerer_on_work() -> None:
    from airflow import settings
    from airflow.jobs import triggerer_job_runner as module

    @patches.wrap(module.TriggererJobRunner, "_run_trigger_loop")
    def waking_loop(loop: Any, self: Any) -> None:
        runner = self.trigger_runner
        with closing(database.connect(Path(settings.engine.url.database))) as db:

            def sleep(seconds: float) -> None:
                deadline = time.monotonic() + seconds
                while time.monotonic() < deadline:
                    time.sleep(_GLANCE)
                    new = db.execute("SELECT count(*) FROM trigger WHERE triggerer_id IS NULL").fetchone()[0]
                    if new or runner.events or runner.failed_triggers:
                        return

            patches.replace(module, "time", SimpleNamespace(**{**vars(time), "sleep": sleep}))
            loop(self)

    async def nap(seconds: float) -> None:
        await asyncio.sleep(_GLANCE if seconds >= 1 else seconds)

    patches.replace(module, "asyncio", SimpleNamespace(**{**vars(asyncio), "sleep": nap}))
