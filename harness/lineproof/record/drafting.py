"""The text of a file that is recorded for the first time."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from lineproof.captures.secrets import Secrets
from lineproof.expected import ExpectedFile
from lineproof.expected.document import parse
from lineproof.expected.interpolation import has_reference
from lineproof.expected.model import SharedFile
from lineproof.expected.schema import FORMAT, SETUP_KEYS
from lineproof.model.values import dig
from lineproof.record.facts import FactReader
from lineproof.record.inheriting import Differences
from lineproof.record.layout import lay_out, yaml_text
from lineproof.record.parts import Part
from lineproof.record.sharing import Draft
from lineproof.record.update.editing import Editor
from lineproof.record.update.versions import Condition
from lineproof.record.yaml_writer import Block

# A file with no other keys says how to run a DAG, and nothing of its runs.
_NO_RUNS = SETUP_KEYS | {
    *("$schema", "format", "dag", "scenario", "description", "requires", "record", "state", "shared"),
    *("waivers", "known_bugs", "logs", "not_emitted"),
}


def body(part: Part, drafts: Sequence[Draft], reader: FactReader, shared: SharedFile) -> dict[str, Any]:
    """The sections that say what the runs are. Entries extend the templates of ``shared``."""
    reduced = list(map(Differences(shared, reader).of, drafts))
    sections = lay_out(reduced, part.dag, reader, failed=part.state == "failed", taken=shared.templates)
    sections["runs"] += part.silences()
    if part.dag and not part.ledger and all(run.job != part.dag for run in part.runs):
        sections["runs"].append({"dag": part.dag, "count": 0})
    return sections


def new_text(
    part: Part, sections: dict[str, Any], reader: FactReader, versions: Condition, config: Mapping[str, str]
) -> tuple[str, tuple[str, ...]]:
    """A new file's text, and what the user should be told of it."""
    writer, notes = reader.writer, []
    given = {"format": FORMAT, "dag": part.dag, "scenario": part.label, **_head(part, reader, versions)}
    head: dict[str, Any] = Block({key: value for key, value in given.items() if value})
    for key, values in (("config", config), ("conf", part.conf)):
        for name, value in values.items() if isinstance(values, Mapping) else ():
            if writer.holds_a_secret({name: value}):
                notes.append(f"{writer.secrets.mask(name)} may hold a secret, so it is left out of `{key}`.")
            else:
                head.setdefault(key, Block())[name] = _not_expanded(value)
    if part.enriched:
        head["loop_facts"] = True
    if part.among_others:
        head["closed"] = False
    return yaml_text(head, sections), tuple(notes)


def _head(part: Part, reader: FactReader, versions: Condition) -> dict[str, Any]:
    return {
        "record": reader.writer.lineage_only and "lineage-only",
        "recorded_with": versions and [versions],
        "state": part.state == "failed" and "failed",
    }


def _not_expanded(value: Any) -> Any:
    """A value of the setup in which ``${`` is plain text."""
    if isinstance(value, dict):
        return {key: _not_expanded(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_not_expanded, value))
    return value.replace("${", "$${") if isinstance(value, str) and has_reference(value) else value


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
    return ("The DAG run failed.", *causes[:3])


def has_only_setup(text: str, old: ExpectedFile) -> bool:
    # An enriched twin would not pass what is pinned of the stock events.
    if old.flat or old.twin or len(old.runs) > 1:
        return False
    return set(parse(text, str(old.path))) <= _NO_RUNS


def filled(
    text: str, path: Path, part: Part, sections: dict[str, Any], reader: FactReader, versions: Condition
) -> str:
    """A file that holds only a setup gets all that a new file would."""
    editor = Editor(text, path)
    if part.state != "failed" and (state := editor.root.own("state")) and state.value == "failed":
        editor.remove(state)
    for key, value in {**_head(part, reader, versions), **sections}.items():
        if value:
            editor.set(editor.root, key, value)
    return editor.result()
