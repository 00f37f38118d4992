"""From a document, in either spelling, to the model."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

from lineproof.expected import sections
from lineproof.expected.document import Items, Table, listed, parse
from lineproof.expected.entries import Entries, words_in_expressions
from lineproof.expected.flat import translate
from lineproof.expected.model import ExpectedFile, RunExpectation, Silence
from lineproof.expected.schema import FORMAT, check_form
from lineproof.expected.versions import Versions, in_words
from lineproof.model.errors import LineproofError
from lineproof.model.findings import Location


def loads(
    text: str, name: str | Path, *, airflow: str | None = None, provider: str | None = None
) -> ExpectedFile:
    """Read the text of one expected file. ``name`` is its path, whose ending says whether it is JSON."""
    return read(parse(text, str(name)), Path(name), Versions(airflow, provider))


def read(document: Any, path: Path, versions: Versions) -> ExpectedFile:
    if isinstance(document, Items):
        return replace(read(translate(document, path), path, versions), flat=True)
    if not isinstance(document, Table):
        message = "is not an expected file, which is a mapping with `runs`, or a list of events"
        raise LineproofError(message, Location(str(path), 1))
    if type(given := document.get("format")) is int and given > FORMAT:
        message = f"is in format {given}, and this lineproof reads format {FORMAT}. Upgrade lineproof"
        raise LineproofError(message, document.at("format"))
    if not any(document.get(key) for key in ("dag", "runs", "events", "bindings", "logs", "catalog")):
        check_form(document)
        raise LineproofError("names no `dag` and has no `runs`, so it would check nothing", document.place)
    skip = _skip(document, versions)
    versions.lenient = skip is not None
    resolved = versions.resolve(document)
    if not isinstance(resolved, Table):
        raise LineproofError("for a condition on the whole file, write `requires`", document.place)
    check_form(resolved)
    entries = Entries(resolved, versions, words_in_expressions(document))
    dag = entries.dag

    def items(key: str) -> list[Table]:
        return [item for item in resolved.get(key, ()) if versions.choose(item, "when")]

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
        setup=sections.setup(resolved, items("steps")),
        twin=resolved.get("loop_facts") == "both",
        state=resolved.get("state", "success"),
        closed=resolved.get("closed", True),
        runs=tuple(runs),
        silences=tuple(silences),
        events=tuple(found for entry in items("events") for found in entries.events(entry)),
        bindings=tuple(sections.binding(item, dag) for item in items("bindings")),
        logs=tuple(map(sections.log, items("logs"))),
        catalog=tuple(found for item in items("catalog") for found in sections.catalog(item, dag, path)),
        not_emitted=tuple(
            found for item in items("not_emitted") for found in sections.not_emitted(item, versions)
        ),
        waivers=tuple(found for item in items("waivers") for found in sections.waivers(item, dag)),
        known_bugs=tuple(
            found for item in items("known_bugs") for found in sections.known_bugs(item, dag, versions)
        ),
        undecided=tuple(versions.undecided),
    )
    named = {run.subject for run in runs} | {silence.subject for silence in silences}
    named |= {entry.subject for entry in file.events if entry.count.most != 0}
    if dag and file.closed and all(subject.job != dag for subject in named):
        file = replace(file, runs=(entries.own_dag_run(), *file.runs))
    if not versions.choices:
        entries.check_shared(file.runs)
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
