"""lineproof's reading of the emission policy, against the installed provider's."""

import json
import os
import random
import subprocess
import sys

import pytest

from lineproof.engine.policy import PolicyTask, silenced

OPERATOR = "__main__.Load"
PROVIDER = """
import json, os, sys
from importlib.metadata import version
from airflow import DAG
from airflow.providers.openlineage import conf
from airflow.providers.openlineage.utils import utils
try:
    from airflow.sdk import BaseOperator
except ImportError:
    from airflow.models import BaseOperator
try:
    from airflow.providers.openlineage.utils import emission_policy as policy
except ImportError:
    policy = None
from lineproof.engine.policy import silenced_in

class Load(BaseOperator):
    def __init__(self, table=None, **options):
        super().__init__(**options)

provider, answers = version("apache-airflow-providers-openlineage"), []
for number, (config, dag_params, task_params) in enumerate(json.load(sys.stdin)):
    os.environ.update({"AIRFLOW__" + key.replace(".", "__").upper(): value for key, value in config.items()})
    for member in [*vars(conf).values(), *vars(policy or conf).values()]:
        getattr(member, "cache_clear", list)()
    with DAG("shop", schedule=None) as dag:
        task = Load.partial(task_id="load").expand(table=["a"]) if number % 2 else Load(task_id="load")
    dag.params.update(dag_params)
    task.params.update(task_params)
    if policy:
        theirs = [
            policy.resolve_dag_emission_policy("shop", dag).emit,
            policy.resolve_task_emission_policy(task, "shop", "load").emit,
        ]
    else:
        enabled = utils.is_selective_lineage_enabled
        theirs = [enabled(dag), enabled(task) and not utils.is_operator_disabled(task)]
    ours = silenced_in(dag, config, provider)
    answers.append([theirs, [None not in ours, "load" not in ours]])
print(json.dumps(answers))
"""


def generate(pick):
    def flags():
        names = pick.sample(
            ["emit", "emit_task_events", "emit_dag_events", "hook_lineage"], pick.randint(1, 2)
        )
        return {name: pick.random() < 0.4 for name in names}

    def rule():
        scopes = [{}, {"dag_id": "shop"}, {"dag_id": "sh.*"}, {"operator": OPERATOR}, {"task_id": "load"}]
        scopes += [{"dag_id": "shop", "task_id": task} for task in ("load", "other", "(")]
        extras = [{}, {}, {}, {"locked": True}, {"match_mode": "regex"}, {"locked": "yes"}, {"typo": 1}]
        return pick.choice(
            [{"scope": pick.choice(scopes), "controls": flags(), **pick.choice(extras)}] * 9 + [3]
        )

    def params():
        authored = {"_openlineage_emission_policy": flags()} if pick.random() < 0.4 else {}
        return authored | pick.choice([{}, {"_selective_enable_ol": True}, {"_selective_enable_ol": False}])

    config = {
        "openlineage.emission_policy": json.dumps([rule() for _ in range(pick.randint(0, 4))]),
        "openlineage.disabled_for_operators": pick.choice(["", "", f"a.B; {OPERATOR}"]),
        "openlineage.selective_enable": pick.choice(["False", "False", "True"]),
    }
    return config, params(), params()


@pytest.mark.airflow
def test_it_agrees_with_the_provider_on_generated_policies(tmp_path):
    cases = [generate(random.Random(seed)) for seed in range(600)]
    done = subprocess.run(
        [sys.executable, "-c", PROVIDER],
        input=json.dumps(cases),
        capture_output=True,
        text=True,
        env={**os.environ, "AIRFLOW_HOME": str(tmp_path)},
    )
    assert done.returncode == 0, done.stderr
    answers = json.loads(done.stdout.splitlines()[-1])
    assert len({tuple(theirs) for theirs, _ in answers}) >= 3
    assert [case for case, (theirs, ours) in zip(cases, answers, strict=True) if theirs != ours] == []


def reasons(provider="2.21.0", **options):
    config = {f"openlineage.{key}": value for key, value in options.items()}
    return silenced("shop", {}, [PolicyTask("load", OPERATOR, {})], config, provider)


@pytest.mark.parametrize("text", ["", "not json", "{}", '[{"scope": [], "controls": {"emit": false}}]'])
def test_a_policy_that_cannot_be_read_silences_nothing(text):
    assert reasons(emission_policy=text) == {}


def test_a_provider_without_the_policy_is_silenced_only_by_the_older_options():
    off = '[{"scope": {}, "controls": {"emit": false}}]'
    assert reasons(emission_policy=off) == dict.fromkeys([None, "load"], "the emission policy")
    assert reasons("2.18.0", emission_policy=off) == {}
    assert reasons("2.18.0", disabled_for_operators=OPERATOR, selective_enable="true") == {
        None: "[openlineage] selective_enable",
        "load": "[openlineage] disabled_for_operators",
    }


def test_a_disabled_provider_is_meant_to_emit_nothing():
    assert reasons(disabled="True") == dict.fromkeys([None, "load"], "OpenLineage is disabled")
