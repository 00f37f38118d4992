"""Steps on Airflow 3, through the routes of its public API, served inside the lane.

Those routes decide what clearing a loop reaches, and tell the listener of a state that is set by hand.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from typing import Any

from lineproof.engine import provider, rest
from lineproof.engine.adapters.airflow3 import execution_api
from lineproof.model.errors import LineproofError
from lineproof.model.scenario import Step

_PUBLIC_ROUTES = "airflow.api_fastapi.core_api.routes.public"
_ENDPOINTS = {"get_task_instances", "post_clear_task_instances", "patch_task_instance"}


def take(step: Step, dag_id: str, run_id: str) -> None:
    from starlette.testclient import TestClient

    app = _app()
    execution_api.forget_dags(app)
    with TestClient(app) as client:
        for request in rest.requests_for(step, _instances(client, step, dag_id, run_id)):
            _answer(client.request(request.method, request.where, json=request.body), step)
    provider.flush_dag_events()  # the same pool emits the event for a state set by hand


def _instances(client: Any, step: Step, dag_id: str, run_id: str) -> Iterator[rest.Json]:
    where, offset = rest.path("dags", dag_id, "dagRuns", run_id, "taskInstances"), 0
    while True:
        query = {"task_id": step.task, "order_by": "id", "offset": offset}
        page = _answer(client.get(where, params=query), step)
        yield from page["task_instances"]
        offset += len(page["task_instances"])
        if not page["task_instances"] or offset >= page["total_entries"]:
            return


def _answer(response: Any, step: Step) -> Any:
    if response.is_error:
        detail = response.json()["detail"]
        raise LineproofError(f"cannot {rest.named(step)}: Airflow answered {response.status_code}: {detail}")
    return response.json()


@cache
def _app() -> Any:
    """The few routes that steps need. It has no socket, so there is nobody to sign in."""
    from airflow.api_fastapi.auth.managers.simple.simple_auth_manager import SimpleAuthManager
    from airflow.api_fastapi.auth.managers.simple.user import SimpleAuthManagerUser
    from airflow.api_fastapi.core_api.security import get_user
    from fastapi import APIRouter, FastAPI

    routes = [route for route in _task_instance_routes() if route.endpoint.__name__ in _ENDPOINTS]
    app = FastAPI(openapi_url=None)
    app.include_router(APIRouter(routes=routes))
    app.state.auth_manager = SimpleAuthManager()
    app.dependency_overrides[get_user] = lambda: SimpleAuthManagerUser(username="lineproof", role="admin")
    for route in routes:
        for guard in route.dependencies:  # the permission check and the audit log
            app.dependency_overrides[guard.dependency] = lambda: None
    return app


def _task_instance_routes() -> Any:
    """Their package is left unexecuted: it would spend two seconds on building the whole public API."""
    package = find_spec(_PUBLIC_ROUTES)
    assert package
    stand_in = module_from_spec(package)
    try:
        sys.modules.setdefault(_PUBLIC_ROUTES, stand_in)
        return import_module(f"{_PUBLIC_ROUTES}.task_instances").task_instances_router.routes
    finally:
        if sys.modules[_PUBLIC_ROUTES] is stand_in:
            del sys.modules[_PUBLIC_ROUTES]
