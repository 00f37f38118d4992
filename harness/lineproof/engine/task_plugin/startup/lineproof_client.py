"""Gives each OpenLineage client the collector's transport, in place of one from its code or configuration."""

from __future__ import annotations

import json
import os
import sys
from functools import wraps
from importlib.machinery import PathFinder
from typing import Any

TRANSPORT_VARIABLE = "LINEPROOF_CHILD_TRANSPORT"


def redirecting(init: Any) -> Any:
    """Wrap ``OpenLineageClient.__init__``."""
    config = json.loads(os.environ[TRANSPORT_VARIABLE])

    @wraps(init)
    def init_and_redirect(self: Any, *args: Any, **kwargs: Any) -> None:
        from openlineage.client.transport import get_default_factory

        init(self, *args, **kwargs)
        if self.transport.kind != "noop" and not _captures(self.transport, config["url"]):
            self.transport = get_default_factory().create(dict(config))

    return init_and_redirect


def _captures(transport: Any, url: str) -> bool:
    """Whether lineproof gave it this transport."""
    if transport.kind == "composite":
        return any(type(inner).__module__.startswith("lineproof.") for inner in transport.transports)
    return type(transport).__module__.startswith("lineproof.") or getattr(transport, "url", None) == url


class ClientFinder:
    """Applies ``redirecting`` when the client is imported, which most children never do."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        spec: Any = PathFinder.find_spec(name, path) if name == "openlineage.client.client" else None
        if spec is not None:
            sys.meta_path.remove(self)
            load = spec.loader.exec_module

            def load_and_redirect(module: Any) -> None:
                load(module)
                module.OpenLineageClient.__init__ = redirecting(module.OpenLineageClient.__init__)

            spec.loader.exec_module = load_and_redirect
        return spec
