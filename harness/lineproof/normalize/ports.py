"""Find the random ports of this machine in events, and name them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from lineproof.model.values import dig, dig_text, strings
from lineproof.normalize.values import fingerprint

#: Where Linux starts to hand out ports. Other systems start higher.
FIRST_RANDOM = 32768
_HOST = r"(?:localhost|127\.0\.0\.1|\[::1\])"
_PORT = re.compile(
    rf"(?:(?<![a-z])(?P<scheme>[a-z]{{1,20}})[\w+]{{0,20}}://(?:[^\s/@]{{0,200}}@)?)?{_HOST}"
    rf"(?::|\W{{1,6}}(?:port\W{{1,4}})?)(?P<port>\d{{4,5}})(?![\d.]\d|\d)",
    re.IGNORECASE,
)
# Nearly every event names the web server, and no other port.
_OTHER_THAN_THE_UI = re.compile(rb"localhost(?!:8080/)")


class Ports:
    """A port is named after its URL's scheme. Ports with one scheme are numbered by where they occur."""

    def __init__(self) -> None:
        self._first: dict[int, tuple[Any, ...]] = {}

    def add(self, event: dict[str, Any]) -> None:
        text = fingerprint(event)
        if b"127.0.0.1" in text or b"[::1]" in text or _OTHER_THAN_THE_UI.search(text):
            for port, place in _occurrences(event):
                self._first[port] = min(place, self._first.get(port, place))

    def named(self) -> dict[str, int]:
        names, seen = {}, Counter[str]()
        for port in sorted(self._first, key=lambda port: (port < FIRST_RANDOM, self._first[port], port)):
            seen[scheme := self._first[port][1]] += 1
            names[scheme if seen[scheme] == 1 else f"{scheme}_{seen[scheme]}"] = port
        return names


def _occurrences(event: dict[str, Any]) -> Iterator[tuple[int, tuple[Any, ...]]]:
    """Each port, with a description of its place that is the same in every run."""
    job = dig_text(event, "job", "name") or ""
    for path, text in strings(event):
        if path[-1] == "log_url" or not ("localhost" in text or "127.0.0.1" in text or "[::1]" in text):
            continue
        keys = [step for step in path if isinstance(step, str)]
        dataset = dig(event, *path[:2], "name") if path[0] in ("inputs", "outputs") else ""  # type: ignore[arg-type]
        for number, found in enumerate(_PORT.finditer(text)):
            scheme = (found["scheme"] or "").lower()
            yield int(found["port"]), (not scheme, scheme or "local", job, keys, str(dataset), number)
