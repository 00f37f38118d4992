"""Find and mask secrets in text, and remember a leaked one without writing it down."""

from __future__ import annotations

import base64
import hashlib
import html
import json
import os
import re
import shlex
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from urllib.parse import quote, quote_plus

import orjson

from lineproof.model.ledger import Secret
from lineproof.model.values import KeyPath, strings

MASK = "***"
# Airflow's own masker skips short values and "airflow" too: they occur in harmless text.
_SHORTEST = 5
_COMMON = frozenset({"airflow"})

# In docker://python:3.11@sha256:..., what looks like a password is a tag.
_USERINFO = r"://[^\s/:@?#\"\\]{0,256}:([^\s/?#\"\\]{1,2048})@(?!sha(?:256|384|512):[0-9a-f])"
_ORACLE = r":oracle:\w{1,8}:[^\s/@:]{1,256}/([^\s]{1,2048}?)@(?![^\s@]*@)"
_PARAMETER = (
    r"[?&;](?i:password|passwd|pwd|secret|client_secret|(?:access_|auth_|private_)?token|api_?key|sig"
    r"|x-amz-(?:signature|security-token)|x-goog-signature|accountkey)=([^\s&;#\"'\\]+)"
)
_IN_URI = re.compile(_USERINFO), re.compile(_PARAMETER), re.compile(_ORACLE)
_IN_JSON = re.compile(_USERINFO.encode()), re.compile(_PARAMETER.encode())
_URI = re.compile(r"(?:://|\bjdbc:)\S+")
_PASSWORD_KEYS = "password|passwd|passphrase|secret|token|api_key|private_key|access_key"
_PASSWORD_KEY = re.compile(f"(?:{_PASSWORD_KEYS})$", re.IGNORECASE)
_PASSWORD_FIELDS = [f'{key}":"'.encode() for key in _PASSWORD_KEYS.split("|")]
# A password in JSON or a repr that is itself inside a string, at any depth of escaping.
_QUOTED_PASSWORD = re.compile(
    rf"""(?:{_PASSWORD_KEYS})\\*["'] ?: ?"""
    r"""(\\*["'])((?:(?!\1)(?:\\.|[^\\\n]))+)""",
    re.IGNORECASE,
)
# What stands where a secret would: a mask, or a variable in source code or a template.
_PLACEHOLDER = re.compile(r"(?:\*|%2A)+|x{3,}|redacted|[{<\[$].*|%s|%\(\w+\)s", re.IGNORECASE)
_ELLIPSIS = re.compile(r"\.\.\.|\u2026")
_SHORTEST_PIECE = 6


def credentials(text: str) -> Iterator[tuple[int, int]]:
    """Where passwords and tokens lie in the URIs of a text."""
    for uri in _URI.finditer(text):
        for pattern in _IN_URI:
            for found in pattern.finditer(text, *uri.span()):
                if not _PLACEHOLDER.fullmatch(found[1]):
                    yield found.span(1)


def _quoted_passwords(text: str) -> Iterator[tuple[int, int]]:
    """These are masked, but are no finding: source code often has a placeholder of its own there."""
    if '":' in text or "':" in text:
        for found in _QUOTED_PASSWORD.finditer(text):
            if not _PLACEHOLDER.fullmatch(found[2]):
                yield found.span(2)


def _is_password(key: str, value: object) -> bool:
    return (
        isinstance(value, str)
        and bool(value and _PASSWORD_KEY.search(key))
        and not _PLACEHOLDER.fullmatch(value)
    )


def may_hold_uri_credentials(text: bytes) -> bool:
    """A quick test of a whole event's JSON, which spares a walk through nearly all events."""
    userinfo, parameter = _IN_JSON
    if b"@" in text and (userinfo.search(text) or b":oracle:" in text):
        return True
    at = text.find(b"=")
    while at >= 0:
        if parameter.search(text, max(0, at - 22), at + 2):
            return True
        at = text.find(b"=", at + 1)
    return False


def may_hold_credentials(text: bytes) -> bool:
    """Whether `Secrets.mask` may change an event's JSON even though no known secret occurs in it."""
    lowered = text.lower()
    if any(field in lowered for field in _PASSWORD_FIELDS):
        return True
    has_quoted_key = b'\\":' in text or b"':" in text
    return may_hold_uri_credentials(text) or (has_quoted_key and bool(_QUOTED_PASSWORD.search(text.decode())))


class Secrets:
    """The secrets of a ledger, in each form that an event could give them."""

    def __init__(self, secrets: Iterable[Secret] = ()) -> None:
        names = {
            form: secret.name
            for secret in secrets
            if len(secret.value) >= _SHORTEST and secret.value.lower() not in _COMMON
            for form in _forms(secret.value)
        }
        # Longest first, so that a secret that holds another is masked whole.
        self._names = dict(sorted(names.items(), key=lambda item: (-len(item[0]), item[0])))
        self._needles = [orjson.dumps(form)[1:-1] for form in self._names]

    def occur_in(self, text: bytes) -> bool:
        """Whether any is in an event's JSON, as orjson writes it."""
        return any(needle in text for needle in self._needles) if self._needles else False

    def find(self, data: Any) -> Iterator[tuple[KeyPath, str, Secret]]:
        """Each string of an event that holds a secret: its path, the string, and the secret as written."""
        for path, text in strings(data):
            for form, name in self._names.items():
                # Five digits turn up by chance within a time or a runId.
                if form in text and (not form.isdigit() or re.search(rf"(?<![\w.]){form}(?!\w)", text)):
                    yield path, text, Secret(name, form)

    def mask(self, text: str) -> str:
        """Hide these secrets, the credentials in any URI, and passwords in JSON text."""
        spans = [*credentials(text), *_quoted_passwords(text)]
        cuts = [found.span() for found in _ELLIPSIS.finditer(text)] if self._names else []
        for form in self._names:
            if form in text:
                spans += [found.span() for found in re.finditer(re.escape(form), text)]
            for cut in cuts:
                spans += _pieces(form, text, *cut)
        kept, at = [], 0
        for start, end in sorted(spans):
            if start >= at:
                kept.append(text[at:start])
            at = max(at, end)
        return MASK.join([*kept, text[at:]])

    def mask_value(self, value: Any) -> Any:
        """A copy of a JSON value with every string masked, keys and the values of `password` keys too."""
        if isinstance(value, dict):
            return {
                self.mask(key): MASK if _is_password(key, item) else self.mask_value(item)
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [self.mask_value(item) for item in value]
        if isinstance(value, str):
            return self.mask(value)
        # A password of digits can turn up as a number.
        return MASK if type(value) is int and str(value) in self._names else value


def _pieces(secret: str, text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """What is left of a secret on each side of an ellipsis, where a long text was cut."""
    at = text.find(secret[:_SHORTEST_PIECE], max(0, start - len(secret)), start)
    while at >= 0 and not secret.startswith(text[at:start]):
        at = text.find(secret[:_SHORTEST_PIECE], at + 1, start)
    if at >= 0:
        yield at, start
    tail = secret[-_SHORTEST_PIECE:]
    at = text.rfind(tail, end, end + len(secret))
    while at >= 0 and not secret.endswith(text[end : at + len(tail)]):
        at = text.rfind(tail, end, at + len(tail) - 1)
    if at >= 0:
        yield end, at + len(tail)


# How JSON, repr() and bytes write a string. A repr escapes ' only if the whole string holds " too.
_ESCAPES: tuple[Callable[[str], str], ...] = (
    lambda text: json.dumps(text)[1:-1],
    lambda text: json.dumps(text, ensure_ascii=False)[1:-1],
    lambda text: repr(text)[1:-1],
    lambda text: repr(text + '"')[1:-2],
    lambda text: repr(text.encode())[2:-1],
)
_ENCODINGS: tuple[Callable[[str], str], ...] = (
    quote,
    quote_plus,
    lambda text: quote(text, safe=""),
    lambda text: re.sub(r"%\w\w", lambda found: found[0].lower(), quote(text, safe="")),
    lambda text: shlex.quote(f" {text}")[2:-1],
    lambda text: text.replace("'", "''"),
    html.escape,
)


@lru_cache(maxsize=1024)
def _forms(value: str) -> frozenset[str]:
    """The value as it is, encoded, and escaped up to three times, as a repr in JSON in a finding is."""
    # Python reads a variable that is not UTF-8 into surrogates, which no event can hold.
    value = value.encode(errors="replace").decode()
    forms = {value, *(encode(value) for encode in _ENCODINGS)}
    for _ in range(3):
        forms |= {escape(form) for form in forms for escape in _ESCAPES}
    return frozenset(forms | set(_in_base64(value.encode())))


def _in_base64(value: bytes) -> Iterator[str]:
    """As in a Basic header, where it follows a user's name: the characters that depend on it alone."""
    for offset in range(3) if len(value) >= 8 else ():
        encoded = base64.b64encode(bytes(offset) + value).decode()
        yield encoded[-(-offset * 4 // 3) : (offset + len(value)) * 4 // 3]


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
