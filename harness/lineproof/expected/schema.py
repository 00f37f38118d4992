"""The form of an expected file as a JSON Schema: what the reader checks, and what editors are given."""

from __future__ import annotations

import json
from functools import cache, reduce
from operator import getitem
from typing import Any

from lineproof.expected.document import Table, did_you_mean, plain, suggestion
from lineproof.expected.model import BLOCKS, COORDINATES, EVENT_TYPES, LOOP_FACTS
from lineproof.expected.template.compiling import KEYWORDS
from lineproof.model.errors import LineproofError

FORMAT = 1
ENDINGS = ("COMPLETE", "FAIL", "ABORT", "never", "any")
Schema = dict[str, Any]
_ERRORS_COMPARED = 200
#: Keys whose values may hold a password, and so are never shown.
_SENSITIVE = frozenset({"connections", "variables", "env", "config", "conf"})


def _of(title: str, *types: str, **more: Any) -> Schema:
    """``title`` finishes the sentence "it must be ..."."""
    return {"title": title, "type": types[0] if len(types) == 1 else list(types), **more}


def _mapping(required: str = "", /, **properties: Schema) -> Schema:
    return _of(
        "a mapping", "object", properties=properties, required=required.split(), additionalProperties=False
    )


def _by_name(values: Schema) -> Schema:
    return _of("a mapping", "object", additionalProperties=values)


def _list(item: Schema) -> Schema:
    return _of("a list", "array", items=item)


def _one_or_more(item: Schema) -> Schema:
    types = [item["type"]] if isinstance(item["type"], str) else item["type"]
    title = f"{item['title']}, or a list of them that is not empty"
    return {**item, "title": title, "type": [*types, "array"], "items": item, "minItems": 1}


def _word(*words: str) -> Schema:
    return _of(
        f"{', '.join(words[:-1])} or {words[-1]}",
        "string",
        pattern=f"^({'|'.join(words)})$",
        examples=list(words),
    )


def _about(description: str, schema: Schema) -> Schema:
    return {**schema, "description": description}


_TEXT = _of("text", "string", pattern=r"\S")
_FLAG = _of("true or false", "boolean")
_WHOLE = _of("a whole number", "integer", minimum=0)
_COUNT = _of('a count, such as 2, ">=2" or 1..3', "integer", "string")
_RANGE = _of('a range of versions, such as ">=3.1"', "string", "number")
_VERSIONS = {"airflow": _RANGE, "provider": _RANGE}
_WHEN = _about("The versions that this applies to.", _mapping(**_VERSIONS))
_TEMPLATE = _of("a template: a mapping of the event's fields", "object")
_DATA = _of("a mapping", "object")
_POSITION = _of("a whole number, a range such as 1..3, or null", "integer", "string", "null")
_POSITION |= {"minimum": 0, "pattern": r"^\d{1,9}\.\.\d{1,9}$"}
_NAMES = {name: _one_or_more(_TEXT) for name in ("task", "dag", "job")}
_PLACE = {**_NAMES, "namespace": _TEXT, **dict.fromkeys(COORDINATES, _one_or_more(_POSITION))}
_ROW = {**_PLACE, "ends": _word(*ENDINGS), "count": _COUNT, "deferred": _FLAG, "when": _WHEN}
_SHARED = {
    **dict.fromkeys(BLOCKS, _TEMPLATE),
    "counts": _about(
        "How many events of each type a run has.", _mapping(**dict.fromkeys(EVENT_TYPES, _COUNT))
    ),
    "vars": _about("Variables for the templates.", _DATA),
    "extends": _about("Like `use`, but a field that is checked here replaces theirs.", _one_or_more(_TEXT)),
    "use": _about("Names from `templates`.", _one_or_more(_TEXT)),
}
_RUN = _mapping(
    **_ROW,
    **_SHARED,
    each=_about("One run a row. Other columns are variables.", _one_or_more({**_DATA, "properties": _ROW})),
    shared=_about("False leaves out all_runs, all_tasks and all_dags.", _FLAG),
    absent=_about(
        "Why the task, which runs, emits nothing.", _of("a reason, as text", "string", pattern=r"\S")
    ),
    never_runs=_about("Why no worker takes the task up.", _of("a reason, as text", "string", pattern=r"\S")),
)
_EVENTS = _mapping(
    "type",
    **_NAMES,
    type=_one_or_more(_word(*EVENT_TYPES)),
    match=_one_or_more(_TEMPLATE),
    count=_COUNT,
    absent=_TEXT,
    deferred=_FLAG,
    when=_WHEN,
)
_SELECTORS = _one_or_more(_mapping(**_PLACE, ends=_one_or_more(_word(*ENDINGS[:3])), path=_TEXT))
_BINDING = _mapping(
    "runs",
    runs=_SELECTORS,
    same=_TEXT,
    distinct=_TEXT,
    parent=_SELECTORS,
    ends_before=_SELECTORS,
    event=_word(*EVENT_TYPES),
    per=_one_or_more(_word("task", *COORDINATES)),
    when=_WHEN,
)
_LOG = _mapping(
    **dict.fromkeys(("contains", "matches", "logger", "task", "dag"), _TEXT),
    level=_word("INFO", "WARNING", "ERROR", "CRITICAL"),
    count=_COUNT,
    when=_WHEN,
)
_CATALOG = _mapping(
    consumer=_TEXT,
    task=_NAMES["task"],
    dag=_NAMES["dag"],
    require=_one_or_more(_TEXT),
    values=_DATA,
    when=_WHEN,
)
_INSTANCE = {"iteration": _WHOLE, "map_index": _WHOLE}
_KILL = _mapping("task", task=_TEXT, **_INSTANCE, worker=_FLAG)
_STEP = _mapping(
    clear=_TEXT,
    mark=_TEXT,
    kill={**_KILL, "title": "a task id, or a mapping with `task`", "type": ["object", "string"]},
    **_INSTANCE,
    downstream=_FLAG,
    state=_word("success", "failed", "skipped"),
    worker=_FLAG,
    when=_WHEN,
)
_MESSAGE = _of("a message, or true", "string", "boolean", **{"not": {"const": False}})
_STUB = _mapping(
    task=_about("A task id, in which * is any text.", _one_or_more(_TEXT)),
    operator=_about("The name or import path of an operator class.", _one_or_more(_TEXT)),
    returns={"title": "any value"},
    raises=_MESSAGE,
    skips=_MESSAGE,
    when=_WHEN,
)
_DAG_RUN = _mapping(
    type=_word("manual", "scheduled", "backfill"),
    logical_date=_of("an ISO date such as 2026-03-31, or null", "string", "null"),
)
_AUDIT = _of("a connection id, a list of them, or false", "string", "array", "boolean", items=_TEXT)
_AUDIT |= {"minItems": 1, "pattern": r"\S", "not": {"const": True}}
_NODE = _mapping(job=_TEXT, dataset=_TEXT, column=_TEXT, namespace=_TEXT)
_ASSERTION = _mapping(**{"from": _NODE}, feeds=_NODE, has_lineage=_one_or_more(_TEXT), when=_WHEN)
_EXCUSE = {"rule": _TEXT, "reason": _TEXT, **_NAMES, "when": _WHEN}
_NOT_EMITTED = _mapping("fields", fields=_one_or_more(_TEXT), reason=_TEXT, emitted_by=_WHEN, when=_WHEN)
_PROJECT_SETUP = {
    "config": _about("Airflow configuration by section.key.", _DATA),
    "connections": _about("Connections by id.", _by_name(_of("a URI or a mapping", "string", "object"))),
    "variables": _about("Airflow Variables.", _DATA),
    "env": _about("Environment variables.", _DATA),
    "stubs": _about("Replace what tasks execute.", _list(_STUB)),
    "audit": _about("Connections whose databases say what each task read and wrote.", _AUDIT),
}
_SCENARIO_SETUP = {
    "conf": _about("The DAG run's trigger conf.", _DATA),
    "dag_run": _about("How the DAG run is created.", _DAG_RUN),
    "before": _about("DAGs that run first, in the same Airflow.", _one_or_more(_TEXT)),
    "real_waits": _about("Wait out retry delays and reschedules.", _FLAG),
    "timeout": _of("a number of seconds above 0", "number", exclusiveMinimum=0),
    "loop_facts": _about(
        "Add the loop facts.", {"title": "true, false or both", "enum": [True, False, "both"]}
    ),
    "steps": _about("What is done to the DAG run: clear, mark or kill a task.", _list(_STEP)),
}
#: The keys that an expected file and ``_shared.yaml`` both take.
_COMMON = {
    "$schema": _TEXT,
    "format": _about("The version of this format.", _of(str(FORMAT), "integer", const=FORMAT)),
    "description": _TEXT,
    "recorded_with": _about(
        "The versions that `record` has seen. It checks nothing.", _list(_mapping(**_VERSIONS))
    ),
    **_PROJECT_SETUP,
    "vars": _about("Variables for the templates of all runs.", _DATA),
    "all_runs": _about("Checks for every entry of runs.", _mapping(**_SHARED)),
    "all_tasks": _about("Checks for every task's entry.", _mapping(**_SHARED)),
    "all_dags": _about("Checks for every DAG run's entry.", _mapping(**_SHARED)),
    "templates": _about("Named checks that an entry takes with `use`.", _by_name(_mapping(**_SHARED))),
    "not_emitted": _about("Fields that this provider does not emit yet.", _list(_NOT_EMITTED)),
}
_PROJECT_ONLY = {
    "lineage": _about(
        "Only in _shared.yaml: what feeds what, across DAGs.",
        _of("a list that is not empty", "array", items=_ASSERTION, minItems=1),
    )
}
_SHARED_FILE = _mapping(**_COMMON, **_PROJECT_ONLY)
_LABEL = _of(f"a name of letters, digits, _, . and -, other than {LOOP_FACTS}", "string")
_LABEL |= {"pattern": r"^[A-Za-z0-9_.-]{1,100}$", "not": {"const": LOOP_FACTS}}
_FILE = _mapping(
    **_COMMON,
    dag=_about("The DAG's id.", _TEXT),
    scenario=_about("Names one of several scenarios of a DAG.", _LABEL),
    requires=_about("Other versions skip the scenario.", _mapping(**_VERSIONS, reason=_TEXT)),
    record=_about("How much `record --update` writes. It checks nothing.", _word("full", "lineage-only")),
    **_SCENARIO_SETUP,
    state=_about("The DAG run's last state.", _word("success", "failed")),
    closed=_about("False ignores the runs of jobs that the file does not name.", _FLAG),
    shared=_about("False leaves out all_runs, all_tasks and all_dags of _shared.yaml.", _FLAG),
    runs=_about("The runs of the scenario.", _list(_RUN)),
    events=_about("Events counted by job and type.", _list(_EVENTS)),
    bindings=_about("Checks across runs.", _list(_BINDING)),
    logs=_about("Log records that the scenario must have.", _list(_LOG)),
    catalog=_about("Properties that a catalog reads.", _list(_CATALOG)),
    waivers=_about("Findings that are accepted.", _list(_mapping("rule reason", **_EXCUSE))),
    known_bugs=_about(
        "Findings that a range of versions must cause.",
        _list(_mapping("rule reason", **_EXCUSE, **_VERSIONS, path=_TEXT)),
    ),
)
#: The columns of a row that are not variables.
ROW_KEYS = frozenset(_ROW)
#: The keys that say how a DAG is run.
SETUP_KEYS = frozenset({*_PROJECT_SETUP, *_SCENARIO_SETUP})


def published_schema() -> str:
    """The schema for editors, in which a version condition may stand for any value."""

    def opened(schema: Schema) -> Schema:
        if schema.get("title") == _TEMPLATE["title"]:
            return {"$ref": "#/$defs/template"}
        inner = dict(schema)
        if "properties" in inner:
            inner["properties"] = {key: optional(value) for key, value in inner["properties"].items()}
        for key in ("items", "additionalProperties"):
            if isinstance(inner.get(key), dict):
                inner[key] = optional(inner[key])
        return inner

    def optional(schema: Schema) -> Schema:
        about = {key: schema[key] for key in ("description",) if key in schema}
        bare = {key: value for key, value in schema.items() if key != "description"}
        name = names.setdefault(json.dumps(bare), f"form{len(names)}")
        if name not in forms:
            forms[name] = {"anyOf": [opened(bare), {"$ref": "#/$defs/byVersion"}]}
        return {**about, "$ref": f"#/$defs/{name}"}

    names: dict[str, str] = {}
    forms: dict[str, Schema] = {}
    value = {"$ref": "#/$defs/value"}
    top = opened({**_FILE, "properties": _FILE["properties"] | _PROJECT_ONLY})
    definitions = {
        "byVersion": {"type": "object", "anyOf": [{"required": ["$when"]}, {"required": ["$cases"]}]},
        "template": {"type": "object", **value},
        "value": {
            "properties": {key: True if key == "$literal" else value for key in KEYWORDS},
            "patternProperties": {"^[^$]": value},
            "additionalProperties": False,
            "items": value,
        },
        **forms,
    }
    head = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return (
        json.dumps({**head, **top, "title": "A lineproof expected file", "$defs": definitions}, indent=1)
        + "\n"
    )


@cache
def _validator(shared: bool) -> Any:
    import jsonschema_rs

    return jsonschema_rs.Draft202012Validator(_SHARED_FILE if shared else _FILE)


def check_format_version(document: Table) -> None:
    if type(given := document.get("format")) is int and given > FORMAT:
        message = f"is in format {given}, and this lineproof reads format {FORMAT}. Upgrade lineproof"
        raise LineproofError(message, document.at("format"))


def one_of(table: Table, *keys: str) -> Any:
    """The one of these keys that the table has. None of them, or several, is an error."""
    given = [key for key in keys if key in table]
    if len(given) != 1:
        raise LineproofError(f"this entry needs exactly one of: {', '.join(keys)}", table.place)
    return given[0]


def reject_keys(table: Table, kind: str, *keys: str) -> None:
    for key in keys:
        if key in table:
            raise LineproofError(f"`{key}` has no meaning for `{kind}`", table.at(key))


def validate(document: Table, *, shared: bool = False) -> None:
    """Raise on the first line that does not fit the schema of an expected file, or of ``_shared.yaml``."""
    schema, other = (_SHARED_FILE, _FILE) if shared else (_FILE, _SHARED_FILE)
    for key in document:
        if key not in schema["properties"] and key in other["properties"]:
            where = "a DAG's own file, not in _shared.yaml" if shared else "_shared.yaml"
            raise LineproofError(f"`{key}` belongs in {where}", document.at(key))
    try:
        errors = list(_validator(shared).iter_errors(plain(document)))
    except ValueError as error:
        raise LineproofError(f"holds a value that is not JSON: {error}", document.place) from None
    if errors:
        # A mistyped key also causes a missing one, and is the more useful error.
        errors = [error for error in errors if error.schema_path[-1] != "required"] or errors
        explained = (_explain(document, schema, error) for error in errors[:_ERRORS_COMPARED])
        raise min(explained, key=lambda error: (error.location and error.location.line) or 0)


def _explain(document: Table, root: Schema, error: Any) -> LineproofError:
    *route, keyword = error.schema_path
    schema: Schema = reduce(getitem, route, root)
    value: Any = document
    name, place = "the file", document.place
    for step in error.instance_path:
        key = step if isinstance(value, list) else str(step)
        name = f"an entry of {name}" if isinstance(value, list) else f"`{key}`"
        value, place = value[key], value.at(key)
    if keyword == "additionalProperties":
        key = next(key for key in value if key not in schema["properties"])
        return LineproofError(
            f"{name} has no key {key!r}. {suggestion(key, schema['properties'])}", value.at(key)
        )
    if keyword == "required":
        return LineproofError(
            f"{name} needs `{next(k for k in schema['required'] if k not in value)}`", place
        )
    shown = json.dumps(value, ensure_ascii=False)
    shown = shown if len(shown) <= 60 else "a list" if isinstance(value, list) else f"{shown[:57]}..."
    if _SENSITIVE.intersection(error.instance_path[:1]):
        shown = "text" if isinstance(value, str) else "a list" if isinstance(value, list) else "this value"
    advice = ""
    if "examples" in schema and isinstance(value, str):
        advice = did_you_mean(value, schema["examples"]) or ""
    elif schema["title"].startswith("text") and type(value) in (int, float, bool):
        advice = "Put it in quotes."
    advice = advice and f". {advice}"
    return LineproofError(f"{name} must be {schema['title']}, not {shown}{advice}", place)
