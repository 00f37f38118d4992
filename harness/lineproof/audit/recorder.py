"""The interface that each kind of database implements."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from lineproof.model.audit import Audit
from lineproof.model.secrets import connection_fields


class Recorder(Protocol):
    """Records one execution's use of one database. A LineproofError says what to set up."""

    def start(self) -> None: ...

    def finish(self) -> Audit: ...

    def close(self) -> None:
        """Undo whatever ``start`` did, even if it failed half-way."""


@dataclass(frozen=True, slots=True)
class Connection:
    """An Airflow connection. A field that it lacks is empty."""

    id: str
    type: str
    host: str
    port: str
    schema: str
    login: str
    password: str = field(repr=False)
    extra: Mapping[str, Any] = field(repr=False)

    @classmethod
    def parse(cls, name: str, text: str) -> Connection:
        """``text`` is a URI or JSON."""
        fields = connection_fields(text)
        extra = fields.get("extra") or {}
        if isinstance(extra, dict):
            extra = extra.get("__extra__", extra)
        kind, host, port, schema, login, password = (
            str(fields.get(key) or "") for key in ("conn_type", "host", "port", "schema", "login", "password")
        )
        extra = json.loads(extra) if isinstance(extra, str) else extra
        return cls(name, kind.lower(), host, port, schema, login, password, extra)
