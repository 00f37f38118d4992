"""Running a project's scenarios on an engine, and verifying what comes back."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from lineproof.model.scenario import Outcome
from lineproof.running.cases import Case
from lineproof.running.request import Request
from lineproof.running.suite import Suite

__all__ = ["Case", "Request", "Suite", "capture_dags"]


@contextmanager
def capture_dags(
    paths: Sequence[Path],
    *,
    expected: Path | None,
    config: Mapping[str, str],
    only: Sequence[str] | None = None,
    logical_date: datetime | None = None,
) -> Iterator[Iterator[Outcome]]:
    """Run DAGs without judging them. A DAG that has a file in ``expected`` runs under that file's setup."""
    request = Request(
        tuple(paths), expected, config=config, only=tuple(only or ()), logical_date=logical_date
    )
    with Suite(request, recording=True) as suite:
        yield (outcome for _, outcome in suite.outcomes(suite.runnable_cases()))
