"""The arguments of the provider's ``OpenLineageTestOperator``, read as an expected file."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from lineproof.expected import flat
from lineproof.expected.document import Items, Table, listed, parse, placed, read_text
from lineproof.expected.model import ExpectedFile
from lineproof.expected.reading import read
from lineproof.expected.template.expressions import Answered
from lineproof.expected.variants import base_name
from lineproof.expected.versions import Versions
from lineproof.model.errors import LineproofError
from lineproof.model.findings import Location


def from_operator(
    json_text: str, *, airflow: str | None = None, provider: str | None = None, dag: str | None = None
) -> ExpectedFile:
    """Read one of a scenario's ``operator_checks``.

    The JSON object holds the operator's ``file_path`` or ``event_templates`` and its
    ``event_count_assertions``, with the ``file`` and ``line`` where the DAG makes it. ``file_text``, where it
    is given, stands in for the file's content, so that a capture can be verified away from the file.
    ``env_answers`` holds what the operator's own Jinja ``env`` made of the expressions that need it.
    ``unknown_arguments``, ``overridden`` and ``mapped`` name what lineproof cannot check.
    ``event_sort_fn``, ``fail_fast`` and ``clear_variables`` change no verdict, and are not read.
    """
    try:
        arguments = json.loads(json_text)
        place = Location(arguments.get("file") or "<operator>", arguments.get("line"))
    except (ValueError, AttributeError):
        raise LineproofError(
            "the ledger's record of an OpenLineageTestOperator is not a JSON object"
        ) from None
    counts = arguments.get("event_count_assertions") or {}
    if not isinstance(counts, dict):
        raise LineproofError("event_count_assertions must map patterns to counts", place)
    answers = arguments.get("env_answers") or {}
    unsupported = tuple((message, place) for message in _unsupported(arguments))
    if unsupported and not (arguments.get("file_path") or arguments.get("event_templates")):
        # The unknown argument or the subclass may be where the templates come from.
        dag = dag or arguments.get("dag_id")
        return ExpectedFile(Path(place.file), dag, flat=True, closed=False, unsupported=unsupported)
    if arguments.get("file_path"):
        path = Path(arguments["file_path"])
        events = _answered(_events_in(path, arguments.get("file_text"), place), answers)
        pools, top = flat.pooled(events), events.place
    else:
        path, top = Path(place.file), place
        pools = _pools(_answered(placed(arguments.get("event_templates"), place), answers), place)
    flat.apply_counts(pools, counts, place)
    document = flat.as_document(
        pools, dag or arguments.get("dag_id") or flat.dag_of(pools, base_name(path)), top
    )
    return replace(read(document, path, Versions(airflow, provider)), flat=True, unsupported=unsupported)


def _unsupported(arguments: Mapping[str, Any]) -> Iterator[str]:
    for name in listed(arguments.get("unknown_arguments") or []):
        yield f"lineproof does not know OpenLineageTestOperator's argument {name!r}, so it was not applied"
    for method in listed(arguments.get("overridden") or []):
        yield f"{method}() overrides OpenLineageTestOperator's, and lineproof cannot see what it checks"
    if arguments.get("mapped"):
        yield "the OpenLineageTestOperator is mapped, so its templates are not known and were not checked"


def _answered(value: Any, answers: Mapping[str, Any]) -> Any:
    if answers and isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            value[key] = _answered(value[key], answers)
    elif isinstance(value, str) and value in answers:
        value = Answered(value)
        value.answer = answers[value]
    return value


def _events_in(path: Path, text: str | None, place: Location) -> Items:
    if text is None and not path.is_file():
        raise LineproofError(f"the operator's file_path {path} is not there", place)
    events = parse(read_text(path) if text is None else text, str(path))
    if not isinstance(events, Items):
        raise LineproofError("the operator's file must be a list of events", Location(str(path), 1))
    return events


def _pools(templates: Any, place: Location) -> flat.Pools:
    if not isinstance(templates, Table) or not templates:
        raise LineproofError("the operator has no event_templates, so it would check nothing", place)
    pools: flat.Pools = {}
    for key, given in templates.items():
        job, _, kind = key.rpartition(".event.")
        if not job:
            raise LineproofError(f"the key {key!r} is not of the form <job>.event.<type>", place)
        if given == [] or not all(isinstance(template, Table) for template in listed(given)):
            raise LineproofError(f"{key!r} needs a template, or a list of them", place)
        pool = pools.setdefault((job, flat.event_type(kind, place)), flat.Pool(place))
        for template in listed(given):
            pool.add(template)
    return pools
