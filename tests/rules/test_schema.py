import json
import socket
from importlib.metadata import version
from pathlib import Path

import jsonschema
import pytest
from referencing import Registry, Resource

from lineproof.model.errors import LineproofError
from lineproof.rules.schema import Schemas, derive
from support.airflow_events import event, facet, findings, said
from support.json_mutants import DROPPED, changed, paths

REPLACEMENTS = (DROPPED, None, 7, 0, 1.5, True, "not a uri", [], {})
SPEC = "https://openlineage.io/spec"
DERIVED = json.loads(Path(derive.__file__).with_name("derived.json").read_text())


def with_facet(value, key="mine"):
    return [event("START", 0, **{key: value}), event("COMPLETE", 1)]


def accepted(data):
    return not Schemas.of(()).check(data)


@pytest.fixture(scope="module")
def official(shared):
    """A validator of the reference library, for any URL of the official schemas."""
    documents = [json.loads(f.read_text()) for f in (shared / "openlineage-spec").glob("**/*.json")]
    schemas = {document["$id"]: document for document in documents if "$id" in document}
    registry = (
        Registry().with_resources((url, Resource.from_contents(s)) for url, s in schemas.items()).crawl()
    )
    formats = jsonschema.Draft202012Validator.FORMAT_CHECKER
    assert {"uri", "date-time"} <= formats.checkers.keys()

    def validator(url):
        return jsonschema.Draft202012Validator({"$ref": url}, registry=registry, format_checker=formats)

    validator.urls = {url.rpartition("/")[2]: url for url in schemas}
    return validator


def test_the_shipped_schemas_are_what_the_classes_give():
    if version("openlineage-python") != DERIVED["openlineage-python"]:
        pytest.skip(f"they were derived from openlineage-python {DERIVED['openlineage-python']}")
    assert derive.derive() == DERIVED


def disagreements(document, ours, theirs, fixed=()):
    assert theirs(document) and ours(document)
    for path in paths(document):
        for value in REPLACEMENTS if path not in fixed else ():
            mutant = changed(document, path, value)
            if ours(mutant) != theirs(mutant):
                yield path, value


def test_they_agree_with_the_official_ones_on_each_example_facet_and_its_mutants(shared, official):
    examples = sorted((shared / "openlineage-spec/tests").glob("*/*.json"))
    assert len(examples) >= 35
    for example in examples:
        [(key, value)] = json.loads(example.read_text()).items()
        assert accepted(with_facet(value)[0]), example
        url = official.urls[f"{example.parent.name}.json"]
        theirs = official(f"{url}#/properties/{key}").is_valid
        value["_schemaURL"] = url

        def ours(mutant):
            return accepted(with_facet(mutant)[0])

        # One item of a long list stands for the others.
        fixed = {p for p in paths(value) if any(isinstance(step, int) and step > 0 for step in p)}
        assert list(disagreements(value, ours, theirs, fixed)) == [], example


def bare_events():
    dataset = {"namespace": "db", "name": "t", "facets": {"a": facet(_deleted=True)}}
    run = event("START", 0, a=facet()) | {
        "inputs": [dataset | {"inputFacets": {"a": facet()}}],
        "outputs": [dataset],
    }
    base = {"eventTime": run["eventTime"], "producer": run["producer"], "schemaURL": "https://example.com/s"}
    return [run | base, base | {"job": run["job"], "inputs": [dataset]}, base | {"dataset": dataset}]


@pytest.mark.parametrize("data", bare_events(), ids=["run", "job", "dataset"])
def test_they_agree_on_each_kind_of_event_and_its_mutants(official, data):
    assert list(disagreements(data, accepted, official(official.urls["OpenLineage.json"]).is_valid)) == []


def test_the_official_full_event(shared):
    assert accepted(json.loads((shared / "openlineage-spec/tests/example_full_event.json").read_text()))


def test_a_run_event_that_lost_its_run_is_not_taken_for_a_job_event():
    assert said([changed(event("START", 0), ["run"], DROPPED)]) == [
        "invalid-event: not a valid RunEvent: run is missing"
    ]


def test_a_finding_gives_the_path_and_the_value():
    url = f"{SPEC}/facets/1-0-1/NominalTimeRunFacet.json#/$defs/NominalTimeRunFacet"
    [finding] = findings(with_facet(facet(url, nominalStartTime="may")))
    assert (finding.rule, finding.message, finding.path, finding.actual) == (
        "invalid-facet",
        'not a valid NominalTimeRunFacet 1-0-1: the value is not a "date-time"',
        "run.facets.mine.nominalStartTime",
        '"may"',
    )


def test_dataset_facets_are_checked_too():
    schema = facet(f"{SPEC}/facets/1-2-0/SchemaDatasetFacet.json", fields=[{"type": "int"}])
    events = with_facet(facet())
    events[1]["outputs"] = [{"namespace": "db", "name": "t", "facets": {"schema": schema}}]
    assert [f.path for f in findings(events)] == ["outputs[0].facets.schema.fields[0].name"]


@pytest.mark.parametrize(
    ("facet_version", "fields", "severities"),
    [
        ("2-0-4", {}, ["error"]),
        ("2-0-2", {}, []),
        ("2-0-2", {"integration": 1}, ["error"]),
        ("2-1-0", {"integration": 1}, ["warning"]),
        ("1-0-0", {"integration": 1}, []),
    ],
)
def test_another_version_is_not_held_to_this_ones_demands(facet_version, fields, severities):
    value = facet(f"{SPEC}/facets/{facet_version}/JobTypeJobFacet.json", processingType="BATCH", **fields)
    assert [finding.severity for finding in findings(with_facet(value))] == severities


def test_an_unknown_facet_is_no_error_and_its_url_is_not_fetched(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/facet.json"
        assert said(with_facet(facet(url, anything=1))) == []
        (tmp_path / "mine.json").write_text(json.dumps({"$ref": url}))
        with pytest.raises(
            LineproofError, match=r"mine\.json: is not a usable JSON Schema: .*fetches nothing"
        ):
            said(with_facet(facet()), schemas=(tmp_path,))
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize("identity", [{"$id": "https://example.com/Cost.json"}, {}])
@pytest.mark.parametrize("fragment", ["#/$defs/Cost", ""])
def test_the_users_own_schemas(tmp_path, identity, fragment):
    base = {"$ref": f"{SPEC}/2-0-2/OpenLineage.json#/$defs/RunFacet"}
    cost = {"allOf": [base, {"properties": {"euros": {"type": "number"}}}]}
    document = {**identity, "$defs": {"Cost": cost}, "properties": {"cost": {"$ref": "#/$defs/Cost"}}}
    (tmp_path / "Cost.json").write_text(json.dumps(document), encoding="utf-8-sig")
    url = f"https://example.com/Cost.json{fragment}"
    assert said(with_facet(facet(url, euros=3), "cost"), schemas=(tmp_path,)) == []
    [finding] = findings(with_facet(facet(url, euros="3"), "cost"), schemas=(tmp_path,))
    assert (finding.rule, finding.path) == ("invalid-facet", "run.facets.cost.euros")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "holds no .json schema"),
        ("{\n  x", r"a\.json:2: not JSON"),
        ('{"type": 1}', "not a usable JSON Schema"),
    ],
)
def test_unusable_schemas_are_refused(tmp_path, text, message):
    if text:
        (tmp_path / "a.json").write_text(text)
    with pytest.raises(LineproofError, match=message):
        said(with_facet(facet()), schemas=(tmp_path,))
