"""The provider's own suite on lineproof, beside stock services on PostgreSQL with the provider's checker."""

import argparse
import json
import os
import sys
import tempfile
import time
from datetime import datetime, timezone
from pathlib import Path

from bench_run import LINEPROOF, ROOT, row, timed

from lineproof.engine.remote.api import Api, instant
from lineproof.engine.rest import path

sys.path[:0] = [str(ROOT / "tests"), str(ROOT / "deployment")]

from services import Deployment
from support.provider_policy import POLICY
from support.provider_source import provider_source

SHELL = {"SYSTEM_TESTS_OL_TIMEDELTA": "60"}
WAITING = "openlineage_defer_simple_dag"


def on_stock_services(tests, scratch):
    """When each DAG ended, in seconds from the first trigger."""
    shim = scratch / "shim/tests_common/test_utils"
    shim.mkdir(parents=True)
    (shim / "system_tests.py").write_text("def get_test_run(dag): pass\n")
    dags = tests / "system/openlineage"
    bundle = {"name": "dags-folder", "classpath": "lineproof.engine.adapters.bundle.VersionedBundle"}
    config = {
        "openlineage.emission_policy": POLICY,
        "openlineage.transport": '{"type": "system.openlineage.transport.variable.VariableTransport"}',
        "dag_processor.dag_bundle_config_list": json.dumps([bundle | {"kwargs": {"path": str(dags)}}]),
        "core.dags_are_paused_at_creation": "False",
        "scheduler.use_job_schedule": "False",
    }
    env = {**SHELL, "PYTHONPATH": os.pathsep.join([str(tests), str(scratch / "shim")])}
    os.chdir(scratch)
    with Deployment(scratch, dags, postgres=True, config=config, env=env, slots=32) as services:
        os.environ.update(services.credentials)
        api = Api(services.url)
        waiting = {
            dag["dag_id"] for dag in api.pages("/dags", "dags") if not dag["dag_id"].endswith("__notrigger")
        }
        began, ended = time.time(), {}
        for dag in sorted(waiting):
            api.call(
                "POST",
                path("dags", dag, "dagRuns"),
                json={"logical_date": datetime.now(timezone.utc).isoformat()},
            )
        while waiting - ended.keys():
            time.sleep(3)
            for run in api.pages("/dags/~/dagRuns", "dag_runs"):
                if run["dag_id"] in waiting and run["end_date"] and run["dag_id"] not in ended:
                    ended[run["dag_id"]] = instant(run["end_date"]) - began
                    if run["state"] != "success":
                        print(f"{run['dag_id']} failed on stock services", file=sys.stderr)
    return ended


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    tests = provider_source() / "tests"
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        (scratch / "dag_doc.md").write_text("# MD doc file")
        ended = on_stock_services(tests, scratch)
        run = [
            *LINEPROOF,
            "run",
            tests / "system/openlineage",
            "--config",
            f"openlineage.emission_policy={POLICY}",
        ]
        env = {**os.environ, **SHELL}
        beside = "stock services, already started"
        row(f"the provider's {len(ended)} DAGs", timed(run, scratch, env), beside, max(ended.values()), "2x")
        del ended[WAITING]
        others = [f"--dag={dag}" for dag in ended]
        row(
            "the same, without the DAG that waits 60 s",
            timed([*run, *others], scratch, env),
            beside,
            max(ended.values()),
            "2x",
        )


if __name__ == "__main__":
    main()
