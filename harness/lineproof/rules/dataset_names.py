"""Check a dataset's namespace and name against OpenLineage's naming convention."""

from __future__ import annotations

import json
import re
from dataclasses import replace
from functools import cache

from lineproof.model.datasets import DatasetId
from lineproof.model.findings import Finding, Severity
from lineproof.model.stores import Store, parse_namespace

_UNSET_WORD = re.compile(r"none|null", re.IGNORECASE)
_SEPARATORS = re.compile(r"[./:@\\]")
_UNSET_INSIDE = re.compile(r"(?<![A-Za-z0-9])None(?![A-Za-z0-9])|=null(?![\w-])")
_QUOTED = r'"[^"]+"|`[^`]+`|\[[^\[\]]+\]'
_ANY_PATH = r"(?![A-Za-z][\w+.-]*://).+"
#: What a value of a form may be, where it is more than one plain part.
_VALUES = {
    "host": r"\[[0-9A-Fa-f:.]+\]|[^\s/:@,;?\[\]]+",
    "port": r"\d{1,5}",
    "region": r"[\w-]+",
    "endpoint": "dfs|blob",
    "path": _ANY_PATH,
    "site": _ANY_PATH,
    "topic": r"[^\s/:]+",
    # An Oracle service is often named like a host.
    "service": r"[^\s/:@]+",
}
_TOKEN = re.compile(r"\{(\w+)\}| or |.", re.DOTALL)
_SYNTAX = {"[": "(?:", "]": ")?", " or ": "|"}
_SPLITS = "Other producers follow the convention, so a catalog would show two datasets for this one."


def check_name(dataset: DatasetId) -> list[Finding]:
    """Each finding's path is ``namespace`` or ``name``."""
    if unset := [found for key, text in dataset._asdict().items() if (found := _unset(dataset, key, text))]:
        return unset
    if _is_swapped(dataset):
        message = f"the namespace and the name of {shown(dataset)} are swapped"
        return [Finding("invalid-dataset-name", message, path="namespace")]
    store = parse_namespace(dataset.namespace).store
    return _against(store, dataset) if store else []


def check_symlink(link: DatasetId) -> list[Finding]:
    """Spark links a table's folder to its name under the warehouse's path, which has no convention."""
    store = parse_namespace(link.namespace).store
    is_path = store is not None and store.holds in ("files", "objects")
    return [
        replace(finding, severity="warning") if finding.rule == "dataset-naming" else finding
        for finding in check_name(link)
        if not (is_path and finding.rule == "dataset-naming")
    ]


def shown(dataset: DatasetId) -> str:
    return f"{_quoted(dataset.name)} in {_quoted(dataset.namespace)}"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _unset(dataset: DatasetId, key: str, text: str) -> Finding | None:
    """A value that was missing when the producer put the name together."""
    if not text.strip():
        return Finding("invalid-dataset-name", f"the {key} of {shown(dataset)} is empty", path=key)
    if not _UNSET_WORD.search(text) or text == "/dev/null":
        return None
    parts = _SEPARATORS.split(text)
    severity: Severity = "error"
    if not (word := next((part for part in parts if part in ("None", "null")), None)):
        severity = "warning"
        # Producers change the case of hosts and tables. A folder called "none" is common.
        folded = parts if key == "namespace" or "/" not in text else ()
        inside = _UNSET_INSIDE.search(text)
        word = next(filter(_UNSET_WORD.fullmatch, folded), inside and inside[0].lstrip("="))
    if not word:
        return None
    hint = "A value was missing when the name was built. Check the connection and the operator's arguments."
    message = f"the {key} of {shown(dataset)} has {word} as a part"
    return Finding("invalid-dataset-name", message, severity, path=key, hint=hint)


def _is_swapped(dataset: DatasetId) -> bool:
    store = parse_namespace(dataset.name).store
    if store is None or "://" in dataset.namespace or parse_namespace(dataset.namespace).store:
        return False
    wrong = _against(store, DatasetId(dataset.name, dataset.namespace))
    if "://" in dataset.name:
        return all(finding.severity == "warning" for finding in wrong)
    # A dataset of an unknown store may well be called "file".
    return not wrong and (store.holds != "files" or dataset.namespace.startswith("/"))


def _against(store: Store, dataset: DatasetId) -> list[Finding]:
    findings = []
    for key, text, form in zip(dataset._fields, dataset, (store.namespace, store.name), strict=True):
        of_table = key == "name" and store.holds == "tables"
        if _pattern(form, of_table).fullmatch(text) or (of_table and _is_catalog_view(text)):
            continue
        severity: Severity = "warning"
        if of_table and _is_partly_qualified(text, form):
            problem = "is not fully qualified"
        elif _pattern(form.replace(":{port}", ""), of_table).fullmatch(text):
            problem = "has no port"
        else:
            severity, problem = "error", f"does not have the form for {store.title}"
        message = f"the {key} of {shown(dataset)} {problem}"
        findings.append(Finding("dataset-naming", message, severity, path=key, expected=form, hint=_SPLITS))
    return findings


def _is_partly_qualified(name: str, form: str) -> bool:
    parts = form.rpartition("]")[2].split(".")
    shorter = " or ".join(".".join(parts[start:]) for start in range(1, len(parts)))
    return not re.search(r"[/:]", name) and bool(_pattern(shorter, True).fullmatch(name))


def _is_catalog_view(name: str) -> bool:
    """BigQuery puts INFORMATION_SCHEMA below a dataset, which gives one more part."""
    return name.upper().split(".")[2:-1] == ["INFORMATION_SCHEMA"]


@cache
def _pattern(form: str, of_table: bool) -> re.Pattern[str]:
    part = rf"{_QUOTED}|(?!\s)(?:(?!://)[^.])+" if of_table else r"[^\s/:@]+"

    def translate(token: re.Match[str]) -> str:
        if token[1]:
            return f"(?:{_VALUES.get(token[1], part)})"
        return _SYNTAX.get(token[0]) or re.escape(token[0])

    return re.compile(_TOKEN.sub(translate, form), re.DOTALL)
