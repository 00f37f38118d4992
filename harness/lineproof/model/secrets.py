"""The passwords and tokens that Airflow connections hold."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from lineproof.model.ledger import Secret

_SENSITIVE = re.compile(
    r"passw|passphrase|secret|token|api_?key|private_?key|keyfile_dict|authorization", re.I
)
_NOT_THE_SECRET = re.compile(r"(_|\b)(file|path|url|uri|endpoint|type|name|id)$", re.I)


def connection_secrets(connections: Mapping[str, str]) -> tuple[Secret, ...]:
    """The secrets of connections given by id, each as a URI or as JSON text."""
    found: list[Secret] = []
    for name, text in connections.items():
        fields = _fields(text)
        # With postgres://postgres:postgres@..., the password is in every namespace without having leaked.
        public = {fields.get(key) for key in ("conn_type", "login", "host", "schema")}
        found.extend(
            Secret(f"the {key} of connection {name}", value)
            for key, value in _sensitive(fields)
            if value and value not in public
        )
    return tuple(found)


def _fields(text: str) -> dict[str, Any]:
    try:
        if text.lstrip().startswith("{"):
            return dict(json.loads(text))
        uri = urlsplit(text)
    except ValueError:
        return {}  # Airflow cannot read it either, and says so in the task that uses it
    return {
        "conn_type": uri.scheme,
        "login": unquote(uri.username or ""),
        "password": unquote(uri.password or ""),
        "host": uri.hostname,
        "schema": unquote(uri.path[1:]),
        "extra": dict(parse_qsl(uri.query)),
    }


def _sensitive(fields: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for key, value in fields.items():
        if isinstance(value, str) and key in ("extra", "__extra__"):
            value = _fields(value)
        if isinstance(value, dict):
            yield from _sensitive(value)
        elif type(value) in (str, int) and _SENSITIVE.search(key) and not _NOT_THE_SECRET.search(key):
            yield key, str(value)
