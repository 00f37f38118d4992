"""Match names against patterns in which ``*`` stands for any text."""

from __future__ import annotations


def glob_match(name: str, pattern: str) -> bool:
    """Whether the whole name matches. ``?`` and brackets are plain text, since job names hold them."""
    if "*" not in pattern:
        return name == pattern
    first, *middle, last = pattern.split("*")
    at, end = len(first), len(name) - len(last)
    if at > end or not name.startswith(first) or not name.endswith(last):
        return False
    for part in middle:
        at = name.find(part, at, end)
        if at < 0:
            return False
        at += len(part)
    return True
