"""Read the keys that say how a DAG is run."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from lineproof.expected.document import Items, Table, listed, plain
from lineproof.expected.interpolation import has_reference, interpolate
from lineproof.expected.model import ExpectedFile, SharedFile
from lineproof.expected.schema import SETUP_KEYS, one_of, reject_keys
from lineproof.expected.versions import Versions
from lineproof.model.errors import LineproofError
from lineproof.model.findings import Location
from lineproof.model.scenario import DagRunSetup, Scenario, Setup, Step, Stub
from lineproof.model.times import parse_time

_MAPPINGS = ("config", "connections", "variables", "env")
#: In a merged setup, the stubs that come from ``_shared.yaml``.
_SHARED_STUBS = "shared_stubs"


def expand(scenario: Scenario, file: ExpectedFile | SharedFile) -> Scenario:
    """Return the scenario with the file's ``${NAME}`` references expanded. Call it just before the run."""
    return replace(scenario, setup=replace(expand_setup(file), loop_facts=scenario.setup.loop_facts))


def expand_setup(file: ExpectedFile | SharedFile, *, missing_ok: bool = False) -> Setup:
    """Return the file's setup, expanded. With ``missing_ok``, an unset name is left as it is."""
    if (source := file.setup_source) is None:
        return file.setup
    return read_setup(interpolate(source, source.place, missing_ok=missing_ok))


def setup_source(document: Table, versions: Versions, *, shared: bool = False) -> Table:
    """The setup keys of a document, without the steps and stubs that are for other versions."""
    source = document.without(*(key for key in document if key not in SETUP_KEYS))
    for key in ("steps", "stubs"):
        if key in source:
            source[key] = chosen = Items(document.at(key))
            for item in versions.items(document, key):
                chosen.add(item, item.place)
    if "config" in source:
        source["config"] = _flat_config(source["config"])
    if shared and "stubs" in source:
        source[_SHARED_STUBS] = source.pop("stubs")
    return source


def merge_setup(shared: Table | None, own: Table) -> Table:
    """Combine the project's setup with a file's. Where both set a name, the file wins."""
    if not shared:
        return own
    merged = _overlay(shared, own)
    for key in _MAPPINGS:
        if key in shared and key in own:
            # Airflow reads the first three from upper-case environment variables.
            overridden = set() if key == "env" else {name.upper() for name in own[key]}
            inherited = shared[key].without(*(name for name in shared[key] if name.upper() in overridden))
            merged[key] = _overlay(inherited, own[key])
    if shared.get("audit") and own.get("audit"):
        merged["audit"] = both = Items(own.at("audit"))
        for source in (shared, own):
            for name in listed(source["audit"]):
                both.add(name, source.at("audit"))
    return merged


def _overlay(below: Table, above: Table) -> Table:
    table = Table(above.place)
    for source in (below, above):
        for key, value in source.items():
            table.put(key, value, source.at(key))
    return table


def read_setup(source: Table) -> Setup:
    config, connections, variables, env = (_strings(source, key) for key in _MAPPINGS)
    return Setup(
        config=config,
        conf=plain(source.get("conf", {})),
        connections=connections,
        variables=variables,
        env=env,
        real_waits=source.get("real_waits", False),
        timeout=source.get("timeout"),
        loop_facts=source.get("loop_facts") is True,
        steps=tuple(map(_step, source.get("steps", ()))),
        stubs=tuple(
            stub
            for key in ("stubs", _SHARED_STUBS)
            for table in source.get(key, ())
            for stub in _stubs(table, shared=key == _SHARED_STUBS)
        ),
        dag_run=_dag_run(source["dag_run"]) if "dag_run" in source else DagRunSetup(),
        before=tuple(listed(source.get("before", []))),
        audit=tuple(dict.fromkeys(listed(source.get("audit") or []))),
    )


def _strings(source: Table, key: str) -> dict[str, str]:
    """The names and values under ``key``, each of which becomes an environment variable."""
    table = source.get(key, {})
    strings = {name: value if isinstance(value, str) else json.dumps(value) for name, value in table.items()}
    for name, value in strings.items():
        if not name or "=" in name or "\0" in name + value:
            message = f"{name!r} in `{key}` needs a name without =, and no NUL character in its name or value"
            raise LineproofError(message, table.at(name))
    return strings


def _flat_config(table: Table) -> Table:
    """Rewrite ``section: {key: value}`` as ``section.key: value``."""
    config = Table(table.place)
    for name, value in table.items():
        if "." not in name and not isinstance(value, Table):
            raise LineproofError(f"{name!r} needs its section, as in openlineage.{name}", table.at(name))
        options: list[tuple[str, Any, Location]] = [(name, value, table.at(name))]
        if "." not in name:
            options = [(f"{name}.{key}", inner, value.at(key)) for key, inner in value.items()]
        for option, setting, place in options:
            if option in config:
                raise LineproofError(f"{option} is set twice. Keep one", place)
            config.put(option, setting, place)
    return config


def _step(table: Table) -> Step:
    action = one_of(table, "clear", "mark", "kill")
    options = {"clear": "downstream", "mark": "state", "kill": "worker"}
    reject_keys(table, action, *(option for other, option in options.items() if other != action))
    if action == "mark" and "state" not in table:
        raise LineproofError("`mark` needs a `state`: success, failed or skipped", table.place)
    task = table[action]
    if isinstance(task, Table):
        if beside := table.without("kill", "when"):
            key = next(iter(beside))
            raise LineproofError(f"move `{key}` inside `kill`, beside its `task`", table.at(key))
        table, task = task, task["task"]
    return Step(
        action,
        task,
        table.get("iteration"),
        table.get("map_index"),
        downstream=table.get("downstream", True),
        state=table.get("state"),
        worker=table.get("worker", False),
    )


def _stubs(table: Table, *, shared: bool) -> Iterator[Stub]:
    if "task" not in table and "operator" not in table:
        raise LineproofError('a stub needs a `task` or an `operator`. `task: "*"` is every task', table.place)
    actions = ("returns", "raises", "skips")
    action: Any = one_of(table, *actions) if any(key in table for key in actions) else "returns"
    value = plain(table.get(action))
    if action != "returns" and value is True:
        value = "stubbed by lineproof"
    for task in listed(table.get("task")):
        for operator in listed(table.get("operator")):
            yield Stub(task, operator, action, value, table.place, shared)


def _dag_run(table: Table) -> DagRunSetup:
    kind, place = table.get("type", "manual"), table.at("logical_date")
    if "logical_date" not in table:
        return DagRunSetup(kind)
    if (text := table["logical_date"]) is None:
        if kind != "manual":
            raise LineproofError(f"a {kind} run always has a logical date. Only a manual run has none", place)
        return DagRunSetup(kind, has_logical_date=False)
    if has_reference(text):
        return DagRunSetup(kind)  # The date is read again once it has been expanded.
    if date := parse_time(text.strip()):
        return DagRunSetup(kind, date)
    message = f"`logical_date` must be an ISO date such as 2026-03-31 or 2026-03-31T06:00:00Z, not {text!r}"
    raise LineproofError(message, place)
