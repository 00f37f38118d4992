"""The two emission rules that the docstrings of the provider's system tests ask for."""

import json

RULES = [
    {
        "scope": {"dag_id": "openlineage_policy_conf_locked_dag"},
        "locked": True,
        "controls": {"include_source_code": False},
    },
    {
        "scope": {"dag_id": "openlineage_policy_conf_source_code_dag"},
        "controls": {"include_source_code": False},
    },
]
POLICY = json.dumps(RULES)
