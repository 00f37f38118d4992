"""Name patterns, in which ``*`` stands for any text and no other character is special."""

from __future__ import annotations


def matches(pattern: str, name: str) -> bool:
    """Whether the whole name fits the pattern. It never backtracks, however many stars there are."""
    if "*" not in pattern:
        return name == pattern
    first, *middle, last = pattern.split("*")
    start, end = len(first), len(name) - len(last)
    if start > end or not name.startswith(first) or not name.endswith(last):
        return False
    for part in middle:
        start = name.find(part, start, end)
        if start < 0:
            return False
        start += len(part)
    return True
