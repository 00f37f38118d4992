"""Collect the values that Airflow treats as sensitive, from connections, Variables and the environment."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from lineproof.model.ledger import Secret

#: A name that holds one of these is sensitive. A test compares both lists with Airflow's secrets masker.
SENSITIVE_WORDS = (
    *("access_key", "api_key", "apikey", "auth_header", "authorization", "bearer", "connection_string"),
    *("dsn", "fernet_key", "keyfile_dict", "passphrase", "passw", "private_key", "privatekey", "proxies"),
    *("proxy", "secret", "service_account", "service_key", "token", "webhook_url"),
)
#: These are sensitive only as a whole name.
SENSITIVE_NAMES = frozenset(
    {"app_key", "certificate", "credential", "keytab", "kube_config", "oauth", "routing_key", "thumbprint"}
    | {"write_key"}
)
# Airflow masks no plain environment variable, so its rule is narrowed for them: TOKEN_FILE says where a
# secret is, and HTTPS_PROXY names a host. A password in a URL is still found.
_ABOUT_A_SECRET = re.compile(
    r"(?<!webhook)_(file|path|dir|url|uri|endpoint|host|port|type|name|backend|prefix|ttl|timeout|enabled"
    r"|cmd|proxy)$",
    re.IGNORECASE,
)
_CAMEL_CASE = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_NUMERIC_SECRET = re.compile(r"passw|(secret|token|key)$")
_URL_PASSWORD = re.compile(r"://[^\s/:@]*:([^\s/]+)@")
_PART = re.compile(r"(?:password|pwd|accountkey|sharedaccesskey)=([^\s;&]+)|^(?:bearer|basic) (\S+)$", re.I)
_EXTRA_NAMES = "AIRFLOW__CORE__SENSITIVE_VAR_CONN_NAMES"
_PUBLIC_FIELDS = ("conn_type", "login", "host", "schema")
# TOKENIZERS_PARALLELISM=false and POSTGRES_PASSWORD=postgres would be found in events that leak nothing.
_PLAIN_WORDS = frozenset(
    {"admin", "basic", "bearer", "default", "disabled", "enabled", "false", "localhost", "mysql", "oauth"}
    | {"oauth2", "password", "postgres", "secret", "token"}
)
_SHORTEST_LINE = 16
_DEEPEST = 50


def environment_secrets(env: Mapping[str, str], conf: Mapping[str, Any] | None = None) -> tuple[Secret, ...]:
    """The secrets in the environment that a scenario's tasks run in, and in its trigger conf."""
    finder = _Finder(env.get(_EXTRA_NAMES, ""))
    found: list[Secret] = []
    # With postgres://shop:shop@..., the password is in every dataset's name without having leaked.
    public: set[str] = set()
    for variable, text in sorted(env.items(), key=lambda item: not item[0].startswith("AIRFLOW_CONN_")):
        if variable.startswith("AIRFLOW_CONN_"):
            fields = connection_fields(text)
            public.update(str(fields.get(key)) for key in _PUBLIC_FIELDS)
            found += finder.secrets(
                fields, "", f"connection {variable.removeprefix('AIRFLOW_CONN_').lower()}"
            )
        elif variable.startswith("AIRFLOW_VAR_"):
            name = variable.removeprefix("AIRFLOW_VAR_").lower()
            found += finder.secrets(text, name, f"Variable {name}")
        else:
            name = variable.rpartition("__")[2] if variable.startswith("AIRFLOW__") else variable
            name = "" if _ABOUT_A_SECRET.search(name) else name
            found += finder.secrets(text, name, f"environment variable {variable}")
    found += finder.secrets(dict(conf or {}), "", "the DAG run's conf")
    first_of_each = {secret.value: secret for secret in reversed(found) if secret.value not in public}
    return tuple(reversed(first_of_each.values()))


def is_sensitive(name: str, extra_words: tuple[str, ...] = ()) -> bool:
    """Whether the value under this name is a secret. ``extra_words`` are ``sensitive_var_conn_names``."""
    words = SENSITIVE_WORDS + extra_words
    return any(
        form.rpartition("__")[2] in SENSITIVE_NAMES or any(word in form for word in words)
        for form in map(_normalized, (name, _CAMEL_CASE.sub("_", name)))
    )


def _normalized(name: str) -> str:
    return re.sub(r"\W+", "_", name.strip().lower())


class _Finder:
    def __init__(self, extra_names: str) -> None:
        self._extra = tuple(filter(None, map(_normalized, extra_names.split(","))))

    def secrets(self, value: Any, name: str, source: str) -> list[Secret]:
        return [
            Secret(source if key == name else f"the {key} of {source}", text)
            for key, text in self._walk(value, name, is_sensitive(name, self._extra), 0)
            if text and (key == "password" or text.lower() not in _PLAIN_WORDS)
        ]

    def _walk(self, value: Any, key: str, sensitive: bool, depth: int) -> Iterator[tuple[str, str]]:
        if depth > _DEEPEST:
            return
        if isinstance(value, Mapping):
            keys = {inner: is_sensitive(str(inner), self._extra) for inner in value}
            # A key file names its own secrets. Its other fields, such as the project, belong in lineage.
            whole = sensitive and not any(keys.values())
            for inner, child in value.items():
                yield from self._walk(child, key if whole else str(inner), whole or keys[inner], depth + 1)
        elif isinstance(value, list | tuple):
            for child in value:
                yield from self._walk(child, key, sensitive, depth + 1)
        elif type(value) is int or (isinstance(value, str) and value.isdigit()):
            # MAX_TOKENS=100000 is no secret.
            if sensitive and (_NUMERIC_SECRET.search(key.lower()) or not is_sensitive(key)):
                yield key, str(value)
        elif isinstance(value, str):
            if sensitive:
                yield key, value.strip()
            if (decoded := _json(value)) is not None:
                yield from self._walk(decoded, key, sensitive, depth + 1)
            else:
                yield from ((key, part) for part in _parts(value, sensitive))


def _parts(text: str, sensitive: bool) -> Iterator[str]:
    """The pieces of a value that are secret on their own."""
    yield from map(unquote, _URL_PASSWORD.findall(text))
    if sensitive:
        yield from ("".join(groups) for groups in _PART.findall(text))
        lines = map(str.strip, text.splitlines())
        yield from (line for line in lines if len(line) >= _SHORTEST_LINE and not line.startswith("-----"))


def _json(text: str) -> Any:
    if text.lstrip().startswith(("{", "[", '"')):
        with suppress(ValueError, RecursionError):
            return json.loads(text)
    return None


def connection_fields(text: str) -> dict[str, Any]:
    """The fields of an Airflow connection that is given as a URI or as JSON."""
    if isinstance(fields := _json(text), dict):
        return fields
    try:
        # Airflow allows a second scheme before the host: spark://https://user:password@host.
        scheme, _, rest = text.partition("://")
        uri = urlsplit(rest if re.match(r"\w+://", rest) else f"//{rest}")
        host, port = re.split(r":(?=\d*$)|$", uri.netloc.rpartition("@")[2], maxsplit=1)
        return {
            "conn_type": scheme,
            "login": unquote(uri.username or ""),
            "password": unquote(uri.password or ""),
            "host": unquote(host).strip("[]"),
            "port": port,
            "schema": unquote(uri.path[1:]),
            "extra": dict(parse_qsl(uri.query)),
        }
    except ValueError:
        return {}  # Airflow cannot read it either, and says so in the task that uses it
