"""The remote engine's reading of the emission policy, against the installed provider's."""

import json
import os
import random
import subprocess
import sys

import pytest

from lineproof.engine.remote.policy import silenced

OPERATOR = "__main__.Load"
PROVIDER = """
import json, os, sys
from types import SimpleNamespace
from airflow.providers.openlineage import conf
try:
    from airflow.providers.openlineage.utils import emission_policy as policy
except ImportError:
    sys.exit(77)
from lineproof.engine.provider import forget_configuration

class Load(SimpleNamespace):
    pass

answers = []
for config, dag_params, task_params in json.load(sys.stdin):
    os.environ.update({"AIRFLOW__" + key.replace(".", "__").upper(): value for key, value in config.items()})
    forget_configuration()
    task = Load(params=task_params)
    dag = SimpleNamespace(params=dag_params, tasks=[task])
    answers.append([
        policy.resolve_dag_emission_policy("shop", dag).emit,
        policy.resolve_task_emission_policy(task, "shop", "load").emit,
    ])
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


def emits(config, dag_params, task_params):
    def as_api(params):
        return {name: {"value": value, "schema": {}} for name, value in params.items()}

    origin = {"module_path": "__main__", "class_name": "Load"}
    task = {"task_id": "load", "class_ref": origin, "params": as_api(task_params)}
    quiet = silenced(config, {"dag_id": "shop", "params": as_api(dag_params)}, [task])
    return [None not in quiet, "load" not in quiet]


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
    if done.returncode == 77:
        pytest.skip("this provider has no emission policy")
    assert done.returncode == 0, done.stderr
    answers = json.loads(done.stdout.splitlines()[-1])
    assert len(set(map(tuple, answers))) == 4
    assert [case for case, answer in zip(cases, answers, strict=True) if emits(*case) != answer] == []


@pytest.mark.parametrize("text", ["", "not json", "{}", '[{"scope": [], "controls": {"emit": false}}]'])
def test_a_policy_that_cannot_be_read_silences_nothing(text):
    assert emits({"openlineage.emission_policy": text}, {}, {}) == [True, True]
