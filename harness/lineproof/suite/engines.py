"""Starts the engine that a request asks for."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeAlias, TypeGuard

from lineproof.engine.local.engine import LocalEngine
from lineproof.model.errors import LineproofError
from lineproof.settings import Settings
from lineproof.suite.request import Request

if TYPE_CHECKING:
    from lineproof.engine.remote import RemoteEngine
    from lineproof.engine.stock.engine import StockEngine

Engine: TypeAlias = "LocalEngine | StockEngine | RemoteEngine"


def parses_dags(engine: Engine) -> TypeGuard[LocalEngine | StockEngine]:
    """Whether the engine reads the project's DAG files itself, and so has ``survey``."""
    return hasattr(engine, "survey")


def start(request: Request, settings: Settings, *, has_expected: bool) -> Engine:
    timeout = request.timeout or settings.timeout
    if request.airflow_url is None:
        return _own_engine(request.engine)(
            request.paths or settings.dags,
            config={**settings.config, **request.config},
            timeout=timeout,
            cores=request.cores,
            logical_date=request.logical_date,
            plugins=settings.plugins,
            python_path=(settings.local_settings, *settings.python_path),
        )
    if request.engine != "local":
        raise LineproofError("--engine starts an Airflow, and --airflow-url names one that exists; give one")
    if request.logical_date or request.paths:
        raise LineproofError("an existing Airflow has its own DAGs and clock; choose with --dag")
    if not has_expected and not request.only:
        raise LineproofError("on an existing Airflow, expected files or --dag must say which DAGs to run")
    from lineproof.engine.remote import RemoteEngine

    host, port = request.collector
    return RemoteEngine(request.airflow_url, collector_host=host, collector_port=port, timeout=timeout)


def _own_engine(name: str) -> type[LocalEngine | StockEngine]:
    if name == "local":
        return LocalEngine
    if name != "stock":
        raise LineproofError(f"there is no engine {name!r}; choose local or stock")
    from lineproof.engine.stock.engine import StockEngine

    return StockEngine
