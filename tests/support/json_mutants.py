"""Every way to change one value of a JSON document."""

import copy

DROPPED = object()


def paths(value, path=()):
    """The path of each value inside this one."""
    children = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    for key, child in children:
        yield (*path, key)
        yield from paths(child, (*path, key))


def changed(document, path, value):
    """A copy with ``value`` at ``path``, or without that key for DROPPED."""
    result = copy.copy(document)
    key, *rest = path
    if rest:
        result[key] = changed(document[key], rest, value)
    elif value is DROPPED:
        del result[key]
    else:
        result[key] = value
    return result
