"""The mapping against Atlan's own SDK. Its pins do not fit beside Airflow's, so install it apart."""

import json
from datetime import datetime
from enum import Enum

import pytest

from lineproof.captures import Capture
from lineproof.catalog import assets, load_consumer
from support import shop

models = pytest.importorskip("pyatlan.model.assets", reason="pyatlan is not installed")

ATLAN = load_consumer("atlan")
CONVERSIONS = {str: {"text", "owners"}, int: {"integer"}, datetime: {"time"}, set: {"set"}}


def fields_of(type_name):
    return {field.alias: field for field in getattr(models, type_name).Attributes.__fields__.values()}


@pytest.mark.parametrize("kind", ["dag", "task"])
def test_each_property_has_atlans_name_and_type(kind):
    fields = fields_of(ATLAN.types[kind].name)
    for name, source in ATLAN.types[kind].properties.items():
        declared = fields[name].outer_type_
        declared = getattr(declared, "__origin__", declared)
        if source.paths:
            assert source.conversion in CONVERSIONS[str if issubclass(declared, Enum) else declared], name


@pytest.mark.parametrize("kind", ["dag", "task"])
def test_atlans_models_take_the_values_unchanged(kind):
    [asset] = assets(Capture.of(shop.filled()).runs(kind=kind), ATLAN)
    fields = fields_of(asset.type)
    attributes = getattr(models, asset.type).Attributes(**json.loads(json.dumps(asset.values)))
    assert len(asset.values) == sum(bool(source.paths) for source in ATLAN.types[kind].properties.values())
    for name, value in asset.values.items():
        held = getattr(attributes, fields[name].name)
        if isinstance(held, datetime | set | Enum):
            held = (
                held.isoformat()
                if isinstance(held, datetime)
                else sorted(held)
                if isinstance(held, set)
                else held.value
            )
        assert (held, type(held)) == (value, type(value)), name
