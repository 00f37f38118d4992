"""Airflow's REST API, versions 1 (Airflow 2) and 2 (Airflow 3): signing in, retries and paging."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Callable, Collection, Iterator
from typing import Any
from urllib.parse import urlsplit

import requests
from packaging.version import Version
from requests.adapters import HTTPAdapter
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from lineproof.engine.rest import Json
from lineproof.model.errors import LineproofError

TOKEN = "LINEPROOF_AIRFLOW_TOKEN"
USERNAME = "LINEPROOF_AIRFLOW_USERNAME"
PASSWORD = "LINEPROOF_AIRFLOW_PASSWORD"
PAGE = 100
#: Seconds to connect, and to wait for an answer.
TIMEOUTS = (10, 60)
#: Seconds that a connection is kept. An older one may be dead, which shows only as a long wait.
IDLE = 1.5
#: The longest Retry-After that is obeyed in full, in seconds.
LONGEST_PAUSE = 120
_TEMPORARY = (429, 500, 502, 503, 504)


class _Retry(Retry):
    def parse_retry_after(self, retry_after: str) -> float:
        try:
            return min(super().parse_retry_after(retry_after), LONGEST_PAUSE)
        except (InvalidHeader, ValueError, OverflowError):
            return 0  # the usual pause then applies


RETRY = _Retry(
    total=5,
    other=0,
    backoff_factor=0.5,
    status_forcelist=_TEMPORARY,
    allowed_methods=None,
    raise_on_status=False,
)


class ApiError(LineproofError):
    """Airflow answered, and said no."""


class Unreachable(LineproofError):
    """Airflow did not answer."""


class Api:
    """One signed-in client. Making it finds out which Airflow answers.

    ``login`` is a username and a password. Without it, the credentials are those of the environment.
    """

    def __init__(self, url: str, login: tuple[str, str] | None = None) -> None:
        self.url = _checked(url)
        self._token = "" if login else os.environ.get(TOKEN, "").strip()
        self._login = login or (os.environ.get(USERNAME, ""), os.environ.get(PASSWORD, ""))
        if not re.fullmatch(r"[!-~]*", self._token):
            raise LineproofError(f"{TOKEN} must hold the token alone, with no spaces or line breaks")
        self._session = requests.Session()
        self._session.headers["Accept"] = "application/json"
        self._session.trust_env = login is None  # lineproof's own Airflow is never behind the user's proxy
        self._adapter = HTTPAdapter()
        self._session.mount(self.url, self._adapter)
        self._bearer = self._token
        self._last_used = 0.0
        self._base, self.version = self._identify()
        self.release = Version(self.version).release
        self.old = self.release < (3,)
        if self.release < (2, 10):
            raise LineproofError(f"{self.url} runs Airflow {self.version}; lineproof needs 2.10 or later")
        self._sign_in()

    def close(self) -> None:
        self._session.close()

    def get(self, where: str, **params: Any) -> Json:
        return self.call("GET", where, params=params)

    def find(self, where: str, absent: Collection[int] = (404,), **params: Any) -> Json:
        """Like ``get``, but empty for what is not there."""
        return self.call("GET", where, absent, params=params)

    def pages(self, where: str, key: str, **params: Any) -> Iterator[Json]:
        """Every item of a collection. The server may cut a page shorter than was asked for."""
        offset = 0
        while True:
            page = self.get(where, limit=PAGE, offset=offset, **params)
            yield from page[key]
            offset += len(page[key])
            if not page[key] or offset >= page["total_entries"]:
                return

    def call(self, method: str, where: str, absent: Collection[int] = (), **options: Any) -> Json:
        """Make a request. After a temporary failure it is repeated, unless it is a POST."""
        response = self._send_signed_in(method, where, absent, repeatable=method != "POST", **options)
        if response.status_code in absent:
            return {}
        return self._answer(response, f"{method} {self._base}{where}")

    def delete(self, where: str) -> None:
        self.call("DELETE", where, absent=(204, 404))

    def change(self, method: str, where: str, body: Json, done: Callable[[], object]) -> None:
        """Make a request that must take effect only once.

        When its answer is lost, ``done`` says whether it took effect. Only if not is it repeated.
        """
        asked, retries = f"{method} {self._base}{where}", int(RETRY.total or 0)
        for attempt in range(retries + 1):
            pause = RETRY.backoff_factor * 2**attempt
            try:
                response = self._send_signed_in(method, where, (), repeatable=False, json=body)
                self._answer(response, asked)
                return
            except Unreachable as error:
                problem: LineproofError = error
            except ApiError as error:
                # The conflict may be with an earlier attempt, which was still under way.
                if response.status_code not in (*_TEMPORARY, *((409,) if attempt else ())):
                    raise
                problem = error
                pause = RETRY.parse_retry_after(response.headers.get("Retry-After", "0")) or pause
            time.sleep(pause)
            if done():
                return
        raise problem

    def _send_signed_in(
        self, method: str, where: str, absent: Collection[int], **options: Any
    ) -> requests.Response:
        response = self._send(method, self._base + where, **options)
        # An expired token is 401 or 403, by version. Neither has done anything, so it is safe to repeat.
        if response.status_code in {401, 403} - set(absent) and self._sign_in():
            response = self._send(method, self._base + where, **options)
        return response

    def _identify(self) -> tuple[str, str]:
        statuses = []
        for base in ("/api/v2", "/api/v1"):
            response = self._send("GET", f"{base}/version")
            try:
                return base, str(Version(response.json()["version"]))
            except (ValueError, LookupError, TypeError):
                statuses.append(f"{base}/version answered {response.status_code}")
        raise LineproofError(
            f"found no Airflow at {self.url}: {' and '.join(statuses)}. Give the address of its home page; "
            f"behind a gateway, set {TOKEN}"
        )

    def _sign_in(self) -> bool:
        """Exchange the password for a new token, where Airflow works that way."""
        if self._token or not any(self._login):
            return False
        if self.old:
            self._session.auth = (os.fsencode(self._login[0]), os.fsencode(self._login[1]))  # type: ignore[assignment]
            return False
        self._bearer = ""
        body = dict(zip(("username", "password"), self._login, strict=True))
        response = self._send("POST", "/auth/token", json=body)
        if response.status_code in (400, 401, 403, 422):
            raise ApiError(f"{self.url} did not accept {USERNAME} and {PASSWORD}")
        self._bearer = self._answer(response, "POST /auth/token")["access_token"]
        return True

    def _send(self, method: str, where: str, repeatable: bool = True, **options: Any) -> requests.Response:
        self._adapter.max_retries = RETRY if repeatable else Retry(0, read=False)
        if self._bearer:
            options["auth"] = self._authorize  # As a plain header, ~/.netrc would override it.
        if time.monotonic() - self._last_used > IDLE:
            self._session.close()
        self._last_used = time.monotonic()
        try:
            # A redirect could lead the password elsewhere, and usually leads to a page for people.
            return self._session.request(
                method, self.url + where, timeout=TIMEOUTS, allow_redirects=False, **options
            )
        except requests.RequestException as error:
            cause: BaseException = error
            while deeper := cause.__cause__ or cause.__context__:
                cause = deeper
            raise Unreachable(f"cannot reach Airflow at {self.url}: {self._masked(str(cause))}") from None

    def _authorize(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {self._bearer}"
        return request

    def _answer(self, response: requests.Response, asked: str) -> Json:
        try:
            body = response.json()
        except ValueError:
            body = None
        if response.status_code < 300 and isinstance(body, dict):
            return body
        detail = body.get("detail") or body.get("title") if isinstance(body, dict) else None
        message = f"Airflow answered {response.status_code} to {asked}"
        if response.status_code == 401:
            message += f". Set {USERNAME} and {PASSWORD}, or {TOKEN}, to credentials that it accepts"
            if self.old:
                message += "; a password needs basic_auth in [api] auth_backends"
        elif response.status_code == 403:
            message += ". The credentials are wrong, or their role lacks this permission"
        elif detail:
            message += f": {self._masked(str(detail))[:500]}"
        raise ApiError(message)

    def _masked(self, text: str) -> str:
        for secret in filter(None, (self._bearer, self._login[1])):
            text = text.replace(secret, "***")
        return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def _checked(url: str) -> str:
    # No message repeats the URL, which may hold a password.
    if "@" in url:
        raise LineproofError(f"the Airflow URL must not hold credentials; set {USERNAME} and {PASSWORD}")
    try:
        parts = urlsplit(url.strip())
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise LineproofError("the Airflow URL must look like https://airflow.example.com")
    return f"{parts.scheme}://{parts.netloc}{re.sub(r'(/api/v[12]|/home)?/*$', '', parts.path, count=1)}"
