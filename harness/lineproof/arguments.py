"""The options that the commands and pytest share. Pytest loads this in every project."""

from __future__ import annotations

import argparse
import re
from collections.abc import Callable, Mapping
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from lineproof.model.times import parse_time


def add_run_options(add: Callable[..., object], prefix: str) -> None:
    """Declare the options through ``add``, each name after ``prefix``."""

    def option(name: str, metavar: str, kind: Callable[[str], object], summary: str, **more: object) -> None:
        add(prefix + name, metavar=metavar, type=kind, help=summary, **more)

    only = "run only this DAG or scenario; * stands for any text"
    option("dag", "ID", str, only, action="append")
    option("config", "SECTION.KEY=VALUE", setting, "an Airflow setting for every scenario", action="append")
    option("events-out", "FILE", Path, "save the events as JSON Lines, with the ledger beside them")
    option("report", "FILE", Path, "write an HTML report")
    option("shard", "I/N", _shard, "run the I-th of N parts of the suite")
    changed = "run only the scenarios that the changes since this git commit can affect (default: HEAD)"
    option("changed", "REF", str, changed, nargs="?", const="HEAD")
    option("timeout", "SECONDS", positive, "how long a scenario may take (default: 300)")
    option("cores", "N", positive, "how many cores to use (default: all)")
    option("logical-date", "DATE", past_instant, "the DAG runs' logical date (default: now)")
    add(prefix + "loop-facts", action="store_true", help="enrich every scenario's events with loop facts")
    add(prefix + "examples", action="store_true", help="run the suite that comes with lineproof")
    engines = "local: fast (default); stock: Airflow's own services, with no patch"
    option("engine", "NAME", str.lower, engines, choices=("local", "stock"))
    option("airflow-url", "URL", str, "run on this existing Airflow, through its REST API")
    option("collector", "[HOST:]PORT", _address, "where that Airflow sends its events (default: 5000)")


def add_rule_options(add: Callable[..., object], prefix: str) -> None:
    """Declare the options of every command that verifies events."""
    schemas = "also check facets against the JSON Schemas in this folder"
    add(prefix + "schemas", type=Path, action="append", default=[], metavar="DIR", help=schemas)
    waive = "set aside one rule's findings for one job; * in JOB stands for any text"
    add(prefix + "waive", nargs=3, action="append", default=[], metavar=("RULE", "JOB", "REASON"), help=waive)
    budget = "the size budget of one event (default: 1 MiB)"
    add(prefix + "max-event-bytes", type=positive, metavar="N", help=budget)
    add(prefix + "strict", action="store_true", help="also fail warnings, and checks that were not evaluated")


def rule_fields(values: Mapping[str, Any], prefix: str) -> dict[str, Any]:
    """The arguments of ``options_from``, from parsed options."""
    return {name: values[prefix + name] for name in ("schemas", "waive", "max_event_bytes", "strict")}


def request_fields(values: Mapping[str, Any], prefix: str) -> dict[str, Any]:
    """The fields of a ``Request``, from parsed options."""
    names = ("shard", "timeout", "cores", "logical_date", "loop_facts", "engine", "airflow_url", "collector")
    given = {name: value for name in names if (value := values[prefix + name])}
    return {
        **given,
        "changed": values[prefix + "changed"],
        "examples": values[prefix + "examples"],
        "only": tuple(values[prefix + "dag"] or ()),
        "config": dict(values[prefix + "config"] or ()),
    }


def positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"must be a whole number above 0, not {text!r}")
    return int(text)


def setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals or "." not in name:
        raise argparse.ArgumentTypeError(f"must be SECTION.KEY=VALUE, not {text!r}")
    return name.strip(), value


def _shard(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"(\d+)/(\d+)", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise argparse.ArgumentTypeError(f"must be I/N with I from 1 to N, such as 2/3, not {text!r}")
    return int(found[1]), int(found[2])


def past_instant(text: str) -> datetime:
    instant = parse_time(text)
    if instant is None:
        raise argparse.ArgumentTypeError(f"must be an ISO date such as 2026-03-31, not {text!r}")
    if instant > datetime.now(timezone.utc):
        raise argparse.ArgumentTypeError(f"{text} is in the future, and Airflow would wait for it")
    return instant


def _address(text: str) -> tuple[str, int]:
    host, _, port = text.rpartition(":")
    if not port.isdecimal() or not 0 < int(port) < 1 << 16:
        raise argparse.ArgumentTypeError(f"must be PORT or HOST:PORT, not {text!r}")
    return host.strip("[]") or "127.0.0.1", int(port)
