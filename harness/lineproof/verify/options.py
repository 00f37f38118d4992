"""The options of a verification."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from lineproof.model.errors import LineproofError
from lineproof.model.findings import CheckResult, Location
from lineproof.rules.leaks import DEFAULT_MAX_EVENT_BYTES
from lineproof.rules.names import RULES, UNWAIVABLE
from lineproof.rules.waivers import WaiverRule
from lineproof.settings import Settings

_WAIVER_KEYS = ("rule", "job", "reason")


@dataclass(frozen=True, slots=True)
class Options:
    #: Files or folders of the user's own facet schemas.
    schemas: tuple[Path, ...] = ()
    max_event_bytes: int = DEFAULT_MAX_EVENT_BYTES
    #: Those of the settings and the command line. Expected files bring their own.
    waivers: tuple[WaiverRule, ...] = ()
    #: Where the expected files come from a folder, a DAG with no file in it is a finding.
    expected_folder: Path | None = None
    #: The capture is one part of a suite, so a file or a waiver that is idle here may serve another part.
    partial: bool = False
    #: Whether warnings, and checks that were not evaluated, fail too.
    strict: bool = False
    #: Every DAG and task of the project, as job names, if the DAGs were parsed.
    project_jobs: frozenset[str] | None = None
    #: The arguments with which ``lineproof record`` finds the scenario. By default, the capture's name.
    record_from: tuple[str, ...] = ()
    #: Checks of the scenario's setup, which only the suite that ran it can make.
    setup_checks: tuple[CheckResult, ...] = ()


def options_from(
    settings: Settings,
    *,
    schemas: Iterable[Path] = (),
    waive: Iterable[Sequence[str]] = (),
    max_event_bytes: int | None = None,
    expected: Path | None = None,
    strict: bool = False,
) -> Options:
    """A project's settings, with what the command line adds. ``waive`` holds rules, jobs and reasons."""
    waivers = [
        *(_from_table(table, settings.file) for table in settings.waivers),
        *(WaiverRule(rule, job, reason) for rule, job, reason in waive),
    ]
    return Options(
        schemas=(*settings.schemas, *schemas),
        max_event_bytes=max_event_bytes or settings.max_event_bytes or DEFAULT_MAX_EVENT_BYTES,
        waivers=tuple(map(checked, waivers)),
        expected_folder=expected if expected and expected.is_dir() else None,
        strict=strict,
    )


def _from_table(table: Mapping[str, Any], file: Path | None) -> WaiverRule:
    location = Location(str(file), _line_of(table, file)) if file else Location("[tool.lineproof]")
    if table.keys() != set(_WAIVER_KEYS) or not all(isinstance(value, str) for value in table.values()):
        given = ", ".join(table) or "nothing"
        raise LineproofError(
            f"a waiver takes rule, job and reason, each a string. This has {given}", location
        )
    return WaiverRule(table["rule"], table["job"], table["reason"], location)


def _line_of(table: Mapping[str, Any], file: Path) -> int | None:
    """TOML readers keep no positions, so look for the waiver's own words."""
    lines = file.read_text(encoding="utf-8-sig").splitlines() if file.is_file() else []
    for key in reversed(_WAIVER_KEYS):
        quoted = [f"{quote}{table.get(key)}{quote}" for quote in "\"'"]
        found = [number for number, line in enumerate(lines, 1) if any(text in line for text in quoted)]
        if len(found) == 1:
            return found[0]
    return None


def checked(waiver: WaiverRule) -> WaiverRule:
    """Refuse a waiver that has no reason, or whose rule does not exist."""
    if not waiver.reason.strip():
        raise LineproofError(f"the waiver of {waiver.rule} for {waiver.job} needs a reason", waiver.location)
    if waiver.rule in UNWAIVABLE:
        raise LineproofError(f"{waiver.rule} cannot be waived", waiver.location)
    if waiver.rule not in RULES:
        from lineproof import matching

        if waiver.rule not in matching.RULES:
            close = get_close_matches(waiver.rule.lower(), [*RULES, *matching.RULES], n=1)
            advice = (
                f"Did you mean {close[0]!r}?" if close else "A finding gives its rule in square brackets."
            )
            raise LineproofError(f"there is no rule {waiver.rule!r}. {advice}", waiver.location)
    return waiver
