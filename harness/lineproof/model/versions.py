"""Versions of Airflow and the provider, as numbers that can be compared."""

from __future__ import annotations

import re


def release(version: str | None) -> tuple[int, ...]:
    """``2.21.0rc1`` as ``(2, 21, 0)``: a candidate counts as its release. Empty if it is not known."""
    found = re.match(r"v?(\d{1,9}(?:\.\d{1,9})*)", version or "")
    return (*map(int, found[1].split(".")), 0, 0)[:3] if found else ()
