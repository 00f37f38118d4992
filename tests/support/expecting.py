"""Judging small captures by expected files that are written in the test."""

import json
from textwrap import dedent

from lineproof.captures import Capture
from lineproof.expected import loads
from lineproof.matching import match


def file_of(source, airflow="3.4.1", provider="2.21.0"):
    """YAML text, or a list of events for a flat file. Line 1 is the first that is not blank."""
    if isinstance(source, list):
        return loads(json.dumps(source, indent=1), "etl.json", airflow=airflow, provider=provider)
    return loads(dedent(source).lstrip("\n"), "etl.yaml", airflow=airflow, provider=provider)


def matched(source, events, ledger=None, **versions):
    scenario = ledger.scenarios[0].name if ledger else None
    return match(file_of(source, **versions), Capture.of(events, ledger).runs(), ledger, scenario)


def told(source, events, ledger=None, **versions):
    """Each finding as one line."""
    return [
        f"{f.rule}: {f.run or f.job or f.path or '-'}: {f.message}"
        for f in matched(source, events, ledger, **versions)
    ]
