"""The text of a file that is recorded for the first time."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from lineproof.captures import Capture
from lineproof.captures.secrets import Secrets
from lineproof.expected import ExpectedFile
from lineproof.expected.schema import FORMAT
from lineproof.model.values import dig
from lineproof.record.facts import FactReader
from lineproof.record.flat import flat_text
from lineproof.record.layout import lay_out, yaml_text
from lineproof.record.parts import Part
from lineproof.record.update.editing import Editor
from lineproof.record.update.versions import stamp
from lineproof.record.yaml_writer import Block, Lines

_SETUP = {
    *("format", "dag", "description", "requires", "config", "conf", "connections", "variables", "env"),
    *("real_waits", "timeout", "loop_facts", "steps", "waivers", "known_bugs", "logs"),
}


def drafted(
    part: Part, capture: Capture, reader: FactReader, config: Mapping[str, str]
) -> tuple[str, tuple[str, ...]]:
    """A new file's text, and what the user should be told of it."""
    writer = reader.writer
    notes = list(failure_notes(part, writer.secrets))
    if writer.flat:
        return flat_text(part.runs, reader), tuple(notes)
    head: dict[str, Any] = Block(format=FORMAT, **({"dag": part.dag} if part.dag else {}))
    if versions := stamp(capture.airflow, capture.provider):
        head["recorded_with"] = Lines([versions])
    for key, values in (("config", config), ("conf", part.conf)):
        for name, value in values.items() if isinstance(values, Mapping) else ():
            if writer.holds_a_secret({name: value}):
                notes.append(f"{writer.secrets.mask(name)} may hold a secret, so it is left out of `{key}`.")
            else:
                head.setdefault(key, Block())[name] = value
    flags = {"loop_facts": part.enriched, "state": part.state == "failed" and "failed"}
    head.update({key: value for key, value in flags.items() if value})
    if part.among_others:
        head["closed"] = False
    return yaml_text(head, _body(part, reader)), tuple(notes)


def _body(part: Part, reader: FactReader) -> dict[str, Any]:
    body = lay_out(part.runs, part.dag, reader, failed=part.state == "failed")
    body["runs"] += part.silences()
    if part.dag and not part.own_runs and not part.ledger:
        body["runs"].append({"dag": part.dag, "count": 0})
    return body


def failure_notes(part: Part, secrets: Secrets) -> tuple[str, ...]:
    """A DAG that fails for want of a connection must not pass for one that is meant to fail."""
    if part.state != "failed":
        return ()
    last = {(run.job, run.iteration, run.map_index): run for run in part.runs if run.kind == "task"}
    causes = []
    for run in last.values():
        if run.end and run.ends == "FAIL":
            said = str(dig(run.end.data, "run", "facets", "errorMessage", "message") or "failed")
            causes.append(secrets.mask(f"  {run.label}: {said}").split("\n")[0][:200])
    advice = "If it should not fail, add the `connections` or `variables` that it lacks, and update the file."
    return ("The DAG run failed, and the file expects that.", *causes[:3], advice)


def filled(text: str, old: ExpectedFile, part: Part, capture: Capture, reader: FactReader) -> str | None:
    """A file that holds only a setup gets all that a new file would."""
    editor = Editor(text, is_json=old.path.suffix.lower() == ".json")
    allowed = _SETUP | {"state"} if old.state == part.state else _SETUP
    # An enriched twin would not pass what is pinned of the stock events.
    if old.flat or len(old.scenarios) > 1 or not editor.root.members().keys() <= allowed:
        return None
    versions, failed = stamp(capture.airflow, capture.provider), part.state == "failed"
    head = {"recorded_with": versions and Lines([versions]), "state": failed and "failed"}
    for key, value in {**head, **_body(part, reader)}.items():
        if value:
            editor.set(editor.root, key, value)
    return editor.result()
