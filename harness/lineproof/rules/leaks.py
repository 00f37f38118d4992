"""No event holds a secret, and none is over the size budget."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from lineproof.captures.index import canonical
from lineproof.captures.secrets import Secrets, credentials, may_hold_uri_credentials
from lineproof.model.findings import Finding
from lineproof.model.values import KeyPath, path_text, strings

#: Kafka's default limit on a message, the tightest among the usual transports.
DEFAULT_MAX_EVENT_BYTES = 2**20
_CONTEXT = 60


def no_secrets(data: dict[str, Any], text: bytes, secrets: Secrets) -> Iterator[Finding]:
    reported = set()
    if secrets.occur_in(text):
        for path, value, secret in secrets.find(data):
            if path not in reported:
                reported.add(path)
                yield _leak("secret-leak", f"the event holds {secret.name}", path, secrets.mask(value))
    if may_hold_uri_credentials(text):
        for path, value in strings(data):
            if path not in reported and any(credentials(value)):
                message = "the event holds a URI with a password or token in it"
                yield _leak("uri-credentials", message, path, secrets.mask(value))


def _leak(rule: str, message: str, path: KeyPath, masked: str) -> Finding:
    at = masked.find("***")
    start, end = max(0, at - _CONTEXT), at + _CONTEXT
    excerpt = "..." * (start > 0) + masked[start:end] + "..." * (end < len(masked))
    return Finding(rule, message, path=path_text(path), actual=excerpt)


def within_budget(data: dict[str, Any], text: bytes, budget: int) -> Iterator[Finding]:
    if len(text) > budget:
        path, size = _heaviest(data, len(text))
        yield Finding(
            "event-too-large",
            f"the event is {len(text):,} bytes, over the budget of {budget:,}",
            path=path_text(path) or None,
            actual=f"{size:,} bytes" if path else None,
            hint="Trim that part, or raise the budget with --max-event-bytes.",
        )


def _heaviest(value: Any, size: int) -> tuple[KeyPath, int]:
    """The deepest part that is still more than half of the event."""
    path: KeyPath = ()
    half = size / 2
    while value and isinstance(value, dict | list):
        children = value.items() if isinstance(value, dict) else enumerate(value)
        weight, key = max((len(canonical(child)), key) for key, child in children)
        if weight <= half:
            break
        path, value, size = (*path, key), value[key], weight
    return path, size
