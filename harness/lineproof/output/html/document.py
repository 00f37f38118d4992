"""Put the page's markup, style, scripts and data into one file."""

from __future__ import annotations

import hashlib
import html
from base64 import b64encode
from collections.abc import Iterable, Iterator
from importlib.resources import files
from string import Template
from typing import Any

import orjson

# They share one scope, in this order.
_SCRIPTS = """
    elements names data address search tree json detail
    timeline findings scenarios checks coverage nodes layout graph main
""".split()  # noqa: SIM905


def document(title: str, summary: str, index: dict[str, Any], chunks: Iterable[bytes]) -> Iterator[bytes]:
    style = _read("page.css")
    script = '"use strict";\n' + "\n".join(_read(f"{name}.js") for name in _SCRIPTS)
    # Should event text ever be taken for markup, the browser would still run and fetch nothing.
    policy = f"default-src 'none'; img-src data:; style-src {_digest(style)}; script-src {_digest(script)}"
    head, tail = _read("page.html").split("$data")
    verdict = "Passed" if index["ok"] else "Failed"
    heading = {"title": title, "summary": summary, "verdict": verdict, "status": verdict.lower()}
    escaped = {name: html.escape(text) for name, text in heading.items()}
    yield Template(head).substitute(escaped, policy=policy, style=style).encode(errors="replace")
    # Only "<" could end the element early, and in JSON it occurs only inside strings.
    yield b'<script type="application/json" id="index">%b</script>\n' % orjson.dumps(index).replace(
        b"<", rb"\u003c"
    )
    for chunk in chunks:
        yield b'<script type="application/gzip" class="events">%b</script>\n' % b64encode(chunk)
    yield Template(tail).substitute(script=script).encode()


def _read(name: str) -> str:
    return (files("lineproof.output.html") / "page" / name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return f"'sha256-{b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
