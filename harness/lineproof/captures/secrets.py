"""Recognising and masking secrets, and remembering a leaked one without writing it down."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, quote_plus

import orjson

from lineproof.model.ledger import Secret
from lineproof.model.values import KeyPath, strings

MASK = "***"
# Airflow's own masker passes over these too: they occur in innocent text.
_SHORTEST = 5
_COMMON = frozenset({"airflow"})

_USERINFO = r"://[^\s/:@?#\"\\]{0,256}:([^\s/?#\"\\]{1,2048})@"
_PARAMETER = (
    r"[?&;](?i:password|passwd|pwd|secret|client_secret|(?:access_|auth_|private_)?token|api_?key|sig"
    r"|x-amz-(?:signature|security-token)|x-goog-signature|accountkey)=([^\s&;#\"'\\]+)"
)
_IN_URI = re.compile(_USERINFO), re.compile(_PARAMETER)
_IN_JSON = re.compile(_USERINFO.encode()), re.compile(_PARAMETER.encode())
_URI = re.compile(r"(?:://|\bjdbc:)\S+")
# What stands where a secret would: a mask, or a variable in source code or a template.
_PLACEHOLDER = re.compile(r"(?:\*|%2A)+|x{3,}|redacted|[{<\[$].*|%s|%\(\w+\)s", re.IGNORECASE)


def credentials(text: str) -> Iterator[tuple[int, int]]:
    """Where passwords and tokens lie in the URIs of a text."""
    for uri in _URI.finditer(text):
        for pattern in _IN_URI:
            for found in pattern.finditer(text, *uri.span()):
                if not _PLACEHOLDER.fullmatch(found[1]):
                    yield found.span(1)


def may_hold_credentials(text: bytes) -> bool:
    """A quick test of a whole event's JSON, which spares a walk through nearly all events."""
    userinfo, parameter = _IN_JSON
    if b"@" in text and userinfo.search(text):
        return True
    at = text.find(b"=")
    while at >= 0:
        if parameter.search(text, max(0, at - 22), at + 2):
            return True
        at = text.find(b"=", at + 1)
    return False


class Secrets:
    """The secrets of a ledger, in each spelling that an event could give them."""

    def __init__(self, secrets: Iterable[Secret] = ()) -> None:
        names = {
            spelling: secret.name
            for secret in secrets
            if len(secret.value) >= _SHORTEST and secret.value.lower() not in _COMMON
            for spelling in _spellings(secret.value)
        }
        # Longest first, so that a secret that holds another is masked whole.
        self._names = dict(sorted(names.items(), key=lambda item: (-len(item[0]), item[0])))
        self._needles = [orjson.dumps(spelling)[1:-1] for spelling in self._names]

    def occur_in(self, text: bytes) -> bool:
        """Whether any is in an event's JSON, as orjson writes it."""
        return any(needle in text for needle in self._needles) if self._needles else False

    def find(self, data: Any) -> Iterator[tuple[KeyPath, str, Secret]]:
        """Each string of an event that holds a secret: its path, the string, and the secret as spelled."""
        for path, text in strings(data):
            for spelling, name in self._names.items():
                if spelling in text:
                    yield path, text, Secret(name, spelling)

    def mask(self, text: str) -> str:
        """Hide these secrets, and the credentials in any URI."""
        for spelling in self._names:
            text = text.replace(spelling, MASK)
        kept, at = [], 0
        for start, end in sorted(credentials(text)):
            if start >= at:
                kept.append(text[at:start])
            at = max(at, end)
        return MASK.join([*kept, text[at:]])

    def mask_value(self, value: Any) -> Any:
        """A copy of a JSON value with every string masked, keys too."""
        if isinstance(value, dict):
            return {self.mask(key): self.mask_value(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.mask_value(item) for item in value]
        if isinstance(value, str):
            return self.mask(value)
        # A password of digits can turn up as a number.
        return MASK if type(value) is int and str(value) in self._names else value


def _spellings(value: str) -> set[str]:
    escaped = json.dumps(value)[1:-1], json.dumps(value, ensure_ascii=False)[1:-1]
    return {value, quote(value, safe=""), quote_plus(value), *escaped}


@dataclass(frozen=True, slots=True)
class Fingerprint:
    """Enough to find a leaked secret again in the events that already hold it."""

    name: str
    #: Where it lies within one of the events' strings.
    offset: int
    length: int
    salt: str
    digest: str

    @classmethod
    def of(cls, secret: Secret, text: str) -> Fingerprint:
        salt = os.urandom(16).hex()
        return cls(
            secret.name, text.index(secret.value), len(secret.value), salt, _digest(salt, secret.value)
        )

    def recover(self, text: str) -> Secret | None:
        value = text[self.offset : self.offset + self.length]
        found = len(value) == self.length and _digest(self.salt, value) == self.digest
        return Secret(self.name, value) if found else None


def _digest(salt: str, value: str) -> str:
    return hashlib.sha256((salt + value).encode()).hexdigest()


def recover(fingerprints: Iterable[Fingerprint], events: Iterable[Any]) -> tuple[Secret, ...]:
    """The secrets that these events still hold."""
    wanted, found = list(fingerprints), []
    for data in events if wanted else ():
        for _, text in strings(data):
            for fingerprint in wanted[:]:
                if secret := fingerprint.recover(text):
                    found.append(secret)
                    wanted.remove(fingerprint)
        if not wanted:
            break
    return tuple(found)
