"""The reference pages are the definition: their cases and examples run here."""

import json
import re
from pathlib import Path

import jsonschema
import pytest

from lineproof import lint, matching
from lineproof.expected.document import parse, plain
from lineproof.expected.schema import published_schema
from lineproof.expected.template.compiling import KEYWORDS
from lineproof.expected.template.helpers import FILTERS, HELPERS
from lineproof.model.errors import LineproofError
from support.airflow_events import task_run
from support.expecting import file_of, matched

ROOT = Path(__file__).parents[2]
TEMPLATES = (ROOT / "docs/templates.md").read_text()
FILES = (ROOT / "docs/expected-files.md").read_text()
ROWS = [line for line in TEMPLATES.partition("## Cases")[2].splitlines() if line.startswith("| `")]
EXAMPLES = re.findall(r"```yaml\n(.*?)```", FILES, re.DOTALL)
SCHEMA = jsonschema.Draft202012Validator(json.loads(published_schema()))


def verdict(template, value):
    source = f"""
        dag: etl
        closed: false
        description: "{{{{ flag }}}} {{{{ nothing }}}}"
        runs:
          - task: load
            each: [{{try: 2, flag: true, nothing: null}}]
            start:
              run.facets.airflow.task.value: {template}
    """
    fields = {} if value == "absent" else {"value": json.loads(value)}
    try:
        findings = matched(source, task_run(operator=fields, instance={"try_number": 2}))
    except LineproofError as error:
        assert str(error.location) == "etl.yaml:8"
        return "refused"
    assert {(finding.rule, finding.location.line) for finding in findings} <= {("field-mismatch", 8)}
    return "fail" if findings else "pass"


@pytest.mark.parametrize("row", ROWS)
def test_case(row):
    template, value, wanted = re.fullmatch(r"\| `(.*)` \| `(.*)` \| (\w+) \|", row).groups()
    assert verdict(template.replace("\\|", "|"), value) == wanted


def test_every_keyword_and_helper_has_a_case():
    assert [name for name in (*KEYWORDS, *HELPERS, *FILTERS) if name not in "".join(ROWS)] == ["$cases"]


def test_every_rule_and_key_is_documented():
    keys = SCHEMA.schema["properties"].keys() - {"$schema"}
    assert [name for name in (*matching.RULES, *lint.RULES, *keys) if f"`{name}`" not in FILES] == []


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_example_is_read_and_fits_the_published_schema(example):
    assert file_of(example).runs
    SCHEMA.validate(plain(parse(example, "example.yaml")))


def test_the_example_of_rows_stands_for_fourteen_runs():
    (example,) = [example for example in EXAMPLES if "dag: batches" in example]
    assert sum(row.subject.task is not None for row in file_of(example).runs) == 14


def test_the_published_schema_is_current():
    advice = "run: lineproof lint --schema > docs/expected-file.schema.json"
    assert (ROOT / "docs/expected-file.schema.json").read_text() == published_schema(), advice
    jsonschema.Draft202012Validator.check_schema(SCHEMA.schema)


def test_the_projects_own_files_fit_the_published_schema():
    paths = sorted(ROOT.glob("expected_events/*/*.yaml"))
    assert paths
    assert [
        path.name for path in paths if not SCHEMA.is_valid(plain(parse(path.read_text(), path.name)))
    ] == []


@pytest.mark.parametrize(
    "entry",
    [{"tsk": "a"}, {"task": "a", "ends": "DONE"}, {"task": "a", "start": {"inputs": [{"$exct": True}]}}],
)
def test_the_published_schema_refuses_mistakes(entry):
    assert SCHEMA.is_valid({"dag": "etl", "runs": [{"task": "a"}]})
    assert not SCHEMA.is_valid({"dag": "etl", "runs": [entry]})
