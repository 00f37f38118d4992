from dataclasses import replace

import pytest

from lineproof.model.findings import Finding
from lineproof.model.ledger import ScenarioRecord
from lineproof.rules.provider_suite import soften

BACKOFF = Finding(
    "field-mismatch",
    "differs",
    path="run.facets.airflow.task.retry_exponential_backoff",
    expected="false",
    actual="0",
)
FACET = Finding("invalid-event", "_producer is missing", path="run.facets.my_custom_run_facet._producer")
LOCKED = Finding("provider-warning", "has no effect: locked by conf rule")
PREFIX = Finding(
    "field-mismatch", "differs", expected='"section_1.section_1.task_5"', actual='"section_1.task_5"'
)
INDEX = replace(
    BACKOFF,
    run="add_one, map index 0, try 1",
    path="run.facets.airflow.taskInstance.map_index",
    expected="1",
)


def scenario(name, checks=("{}",)):
    return ScenarioRecord(name, f"openlineage_{name}_dag", "manual", operator_checks=checks)


@pytest.mark.parametrize(
    ("name", "finding"),
    [
        ("base_simple", BACKOFF),
        ("manual_lineage", FACET),
        ("policy_conf_locked", LOCKED),
        ("base_complex", PREFIX),
        ("mapped_simple", INDEX),
    ],
)
def test_a_known_mistake_becomes_one_warning(name, finding):
    (warning,) = soften(scenario(name), [finding] * 3)
    assert (warning.severity, warning.message) == ("warning", f"{finding.message} (and 2 more like it)")


@pytest.mark.parametrize(
    ("record", "finding"),
    [
        (None, BACKOFF),
        (scenario("base_complex"), replace(PREFIX, actual='"task_5"')),
        (scenario("mapped_simple"), replace(INDEX, run="add_one, map index 1, try 1")),
        (scenario("base_simple", checks=()), BACKOFF),
        (scenario("hitl"), BACKOFF),
        (scenario("base_simple"), replace(BACKOFF, actual="2")),
        (scenario("base_simple"), replace(BACKOFF, path="run.facets.airflow.task.mapped")),
        (scenario("manual_lineage"), replace(FACET, path="run.facets.parent._producer")),
        (scenario("policy_conf_locked"), replace(LOCKED, message="event emission failed")),
    ],
)
def test_its_neighbours_stay_errors(record, finding):
    assert soften(record, [finding]) == [finding]
