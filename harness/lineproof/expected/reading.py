"""From a document, in either spelling, to the model."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from lineproof.expected import negative_checks, sections
from lineproof.expected.checks import words_in_expressions
from lineproof.expected.document import Items, Table, listed, parse
from lineproof.expected.entries import EntryReader
from lineproof.expected.flat import translate
from lineproof.expected.model import ExpectedFile, RunExpectation, SharedFile, Silence
from lineproof.expected.schema import SETUP_KEYS, check_format_version, validate
from lineproof.expected.setup import merge_setup, read_setup, setup_source
from lineproof.expected.versions import Versions, in_words
from lineproof.model.errors import LineproofError
from lineproof.model.findings import Location

_NO_SHARED = SharedFile()
#: Keys that mean nothing in a file that runs no DAG.
_NEED_A_DAG = ("scenario", "stubs", "dag_run", "before", "audit")


def loads(
    text: str,
    name: str | Path,
    *,
    airflow: str | None = None,
    provider: str | None = None,
    shared: SharedFile = _NO_SHARED,
) -> ExpectedFile:
    """Read the text of one expected file. ``name`` is its path, whose ending says whether it is JSON."""
    return read(parse(text, str(name)), Path(name), Versions(airflow, provider), shared)


def read(document: Any, path: Path, versions: Versions, shared: SharedFile = _NO_SHARED) -> ExpectedFile:
    if isinstance(document, Items):
        # A flat file means what it means to the provider, so it takes the project's setup and no checks.
        setup_only = SharedFile(shared.path, shared.setup, shared.setup_source)
        return replace(read(translate(document, path), path, versions, setup_only), flat=True, shared=shared)
    if not isinstance(document, Table):
        message = "is not an expected file, which is a mapping with `runs`, or a list of events"
        raise LineproofError(message, Location(str(path), 1))
    check_format_version(document)
    if not any(document.get(key) for key in ("dag", "runs", "events", "bindings", "logs", "catalog")):
        validate(document)
        message = "names no `dag` and has no `runs`, so it would check nothing"
        advice = ". Setup for all DAGs goes in _shared.yaml" if SETUP_KEYS & document.keys() else ""
        raise LineproofError(message + advice, document.place)
    skip = _skip(document, versions)
    versions.lenient = skip is not None
    resolved = versions.resolve(document)
    if not isinstance(resolved, Table):
        raise LineproofError("for a condition on the whole file, write `requires`", document.place)
    validate(resolved)
    entries = EntryReader(resolved, versions, words_in_expressions(document), shared)
    dag = entries.dag
    for key in _NEED_A_DAG:
        if key in resolved and dag is None:
            raise LineproofError(f"`{key}` needs the file to name its `dag`", resolved.at(key))
    source = merge_setup(shared.setup_source, setup_source(resolved, versions))
    items = partial(versions.items, resolved)

    same_state = resolved.get("state") == document.get("state")
    unconditional = set(map(id, document.get("runs", ()))) if same_state else set()
    runs: list[RunExpectation] = []
    silences: list[Silence] = []
    for entry in items("runs"):
        found = list(entries.runs(entry))
        runs += (own := [item for item in found if isinstance(item, RunExpectation)])
        silences += [item for item in found if isinstance(item, Silence)]
        # An ending that only another version has is no mistake.
        if id(entry) in unconditional and not any("when" in row for row in listed(entry.get("each", []))):
            entries.check_endings(entry, own)
    file = ExpectedFile(
        path,
        dag,
        airflow=versions.airflow,
        provider=versions.provider,
        skip=skip,
        scenario=resolved.get("scenario"),
        record_mode=resolved.get("record", "full"),
        shared=shared,
        setup=read_setup(source),
        setup_source=source,
        twin=resolved.get("loop_facts") == "both",
        state=resolved.get("state", "success"),
        closed=resolved.get("closed", True),
        runs=tuple(runs),
        silences=tuple(silences),
        events=tuple(found for entry in items("events") for found in entries.events(entry)),
        bindings=tuple(sections.binding(item, dag) for item in items("bindings")),
        logs=tuple(map(sections.log, items("logs"))),
        catalog=tuple(found for item in items("catalog") for found in sections.catalog(item, dag, path)),
        not_emitted=(
            *(found for item in items("not_emitted") for found in sections.not_emitted(item, versions)),
            *shared.not_emitted,
        ),
        waivers=tuple(found for item in items("waivers") for found in sections.waivers(item, dag)),
        known_bugs=tuple(
            found for item in items("known_bugs") for found in sections.known_bugs(item, dag, versions)
        ),
        undecided=(*versions.undecided, *(shared.undecided if dag or runs else ())),
    )
    named = {run.subject for run in runs} | {silence.subject for silence in silences}
    named |= {entry.subject for entry in file.events if entry.count.most != 0}
    if dag and file.closed and all(subject.job != dag for subject in named):
        file = replace(file, runs=(entries.own_dag_run(), *file.runs))
    entries.check_shared(file.runs, document)
    negative_checks.check_file(file, document)
    return file


def _skip(document: Table, versions: Versions) -> str | None:
    """A version that is not known skips nothing: the checks are made, and can fail."""
    requires = document.get("requires")
    if not isinstance(requires, Table):
        return None
    condition = requires.without("reason")
    if versions.decide(condition, document.at("requires")) is not False:
        return None
    reason = f": {requires['reason']}" if "reason" in requires else ""
    return f"needs {in_words(condition)}, and this is {versions}{reason}"
