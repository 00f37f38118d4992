import json
import socket
from importlib.metadata import version
from pathlib import Path

import jsonschema
import pytest
from referencing import Registry
from referencing.jsonschema import DRAFT202012

from lineproof.model.errors import LineproofError
from lineproof.rules.schema import Schemas, derive
from support.airflow_events import event, facet, findings, run_id, said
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
    documents = [json.loads(f.read_text()) for f in (shared / "openlineage-spec/published").rglob("*.json")]
    schemas = {document["$id"]: document for document in documents if "$id" in document}
    resources = ((url, DRAFT202012.create_resource(schema)) for url, schema in schemas.items())
    registry = Registry().with_resources(resources).crawl()
    formats = jsonschema.Draft202012Validator.FORMAT_CHECKER
    assert {"uri", "date-time"} <= formats.checkers.keys()

    def validator(url):
        return jsonschema.Draft202012Validator({"$ref": url}, registry=registry, format_checker=formats)

    validator.schemas = schemas
    # The newest version of each file.
    validator.urls = {url.rpartition("/")[2]: url for url in sorted(schemas)}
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
        url = official.urls[f"{example.parent.name}.json"]
        theirs = official(f"{url}#/properties/{key}").is_valid
        # Some examples give the URL of another facet.
        value["_schemaURL"] = url

        def ours(mutant):
            return accepted(with_facet(mutant)[0])

        # One item of a long list stands for the others.
        fixed = {p for p in paths(value) if any(isinstance(step, int) and step > 0 for step in p)}
        assert list(disagreements(value, ours, theirs, fixed)) == [], example


SAMPLES = {"string": "text", "integer": 3, "number": 2.5, "boolean": True, "object": {}}
FORMATS = {"uuid": run_id("any"), "uri": "https://example.com/a", "date-time": "2026-01-01T00:00:00Z"}


def sample(schema, document, depth=0):
    """A valid value that has every field of the schema."""
    if "$ref" in schema:
        if not schema["$ref"].startswith("#"):
            return facet()
        _, section, name = schema["$ref"].split("/")
        return sample(document[section][name], document, depth)
    if "const" in schema or "enum" in schema:
        return schema.get("const") or schema["enum"][0]
    if options := schema.get("oneOf") or schema.get("anyOf"):
        return sample(options[0], document, depth)
    if schema.get("type") == "array":
        return [sample(schema["items"], document, depth + 1)] if depth < 3 else []
    if schema.get("type", "object") != "object":
        return FORMATS.get(schema.get("format")) or SAMPLES[schema["type"]]
    value = dict.fromkeys(schema.get("required", ()), "text")
    value |= {key: sample(inner, document, depth) for key, inner in schema.get("properties", {}).items()}
    if isinstance(schema.get("additionalProperties"), dict):
        value["other"] = sample(schema["additionalProperties"], document, depth)
    for part in schema.get("allOf", ()):
        value |= sample(part, document, depth)
    return value


def published_facets(official):
    """The URL of each facet that was ever published, its document and its definition."""
    for url, document in official.schemas.items():
        section = "definitions" if "definitions" in document else "$defs"
        for name, definition in document[section].items():
            in_core = section == "definitions" and name not in ("BaseFacet", "CustomFacet")
            if name.endswith("Facet") and "allOf" in definition and ("/facets/" in url or in_core):
                yield f"{url}#/{section}/{name}", document, definition


def test_every_published_version_is_checked_as_strictly_as_its_own_schema(official):
    facets = list(published_facets(official))
    assert len(facets) > 100
    for url, document, definition in facets:
        versions = [
            (other, schema) for at, other, schema in facets if at.rpartition("/")[2] == url.rpartition("/")[2]
        ]
        theirs = official(url).is_valid
        # The fields of other versions are unknown to this one, which must then accept any value there.
        newest, schema = max(versions, key=lambda pair: ("/facets/" in pair[0]["$id"], pair[0]["$id"]))
        own = sample(definition, document) | {"_schemaURL": url}
        for value in (own, own | sample(schema, newest) | {"_schemaURL": url})[: min(2, len(versions))]:
            different = disagreements(value, lambda mutant: accepted(with_facet(mutant)[0]), theirs)
            assert list(different) == [], url


@pytest.mark.parametrize(
    ("name", "fields", "wrong"),
    [
        ("1-0-0/NominalTimeRunFacet", {"nominalStartTime": "noon"}, ["nominalStartTime"]),
        (
            "1-0-1/ParentRunFacet",
            {"run": {"runId": "7"}, "job": {"name": "a"}},
            ["job.namespace", "run.runId"],
        ),
        ("1-0-1/SQLJobFacet", {"query": "SELECT 1", "dialect": 5}, []),
        ("1-0-0/OutputStatisticsOutputDatasetFacet", {"size": 1}, ["rowCount"]),
        ("1-0-1/OutputStatisticsOutputDatasetFacet", {"size": 1}, []),
        ("1-0-0/GcpComposerRunFacet", {}, ["dagRunId"]),
    ],
)
def test_an_older_version(name, fields, wrong):
    found = findings(with_facet(facet(f"{SPEC}/facets/{name}.json", **fields)))
    assert sorted((f.severity, f.path) for f in found) == [("error", f"run.facets.mine.{p}") for p in wrong]


@pytest.mark.parametrize(
    ("path", "deleted", "valid"),
    [
        (("job", "facets"), True, True),
        (("outputs", 0, "facets"), True, True),
        (("job", "facets"), False, False),
        (("run", "facets"), True, False),
        (("outputs", 0, "outputFacets"), True, False),
    ],
)
def test_deleted_stands_in_for_a_facet_of_a_job_or_dataset(path, deleted, valid):
    data = event("START", 0) | {"outputs": [{"namespace": "db", "name": "t"}]}
    gone = facet(f"{SPEC}/facets/1-0-1/StorageDatasetFacet.json", _deleted=deleted)
    assert accepted(changed(data, path, {"storage": gone})) == valid


@pytest.mark.parametrize(
    ("uri", "severities"), [("pubsub", ["warning"]), ("our store", ["error"] * 2), (7, ["error"] * 2)]
)
def test_a_stores_name_as_its_uri_is_one_warning_for_the_job(uri, severities):
    source = facet(f"{SPEC}/facets/1-0-1/DatasourceDatasetFacet.json", uri=uri)
    topic = {"namespace": "pubsub", "name": "topic:shop:orders", "facets": {"dataSource": source}}
    events = [data | {"inputs": [topic]} for data in with_facet(facet())]
    assert [finding.severity for finding in findings(events)] == severities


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
        ("2-0-9", {}, []),
        ("2-0-9", {"integration": 1}, ["error"]),
        ("2-1-0", {"integration": 1}, ["warning"]),
        ("1-0-0", {"integration": 1}, []),
    ],
)
def test_an_unknown_version_is_checked_for_types_only(facet_version, fields, severities):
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
