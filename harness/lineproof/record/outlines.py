"""Recognize events that have the same facts, without working the facts out."""

from __future__ import annotations

import re
from collections.abc import Hashable
from typing import Any

from lineproof.model.runs import Run
from lineproof.normalize import fingerprint
from lineproof.normalize.relations import ANCHORS, NamedValues
from lineproof.normalize.text import DATETIME

_LOG_URL = re.compile(rb'"log_url":"https?://[^\s"\\]+"')
_REPLACED = (*ANCHORS, "run_after", "dag_start_date", "dag_run_id", "dag_run_uuid", "dag_version_id")


def outline(event: dict[str, Any], run: Run, values: NamedValues) -> Hashable:
    """Equal for events that differ only in their time, their log's address and their named values."""
    time = event.get("eventTime")
    text = fingerprint(
        {**event, "eventTime": True} if isinstance(time, str) and DATETIME.fullmatch(time) else event
    )
    text = _LOG_URL.sub(b"\0", text)
    named = [values.run_id, *(values.get(name) for name in _REPLACED)]
    for number, value in enumerate(named):
        if value:
            text = text.replace(fingerprint(value), b"\0%d" % number)
    for key in (b"map_index", b"mapIndex") if run.map_index is not None else ():
        text = text.replace(b'"%s":%d,' % (key, run.map_index or 0), b"\0%s" % key)
    # A date in a text is related to the run's times by their days, and by which of them are equal.
    days = tuple(str(values.get(name))[:10] for name in ANCHORS)
    equal = tuple(map(named.index, named))
    return text, days, equal, run.try_number, run.map_index is None, fingerprint(values.get("dag_facet"))
