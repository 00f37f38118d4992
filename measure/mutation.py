"""Put a seeded sample of faults into a copy of the provider, and count those that a suite catches.

python measure/mutation.py [--seed N] [--size N] [--suite examples|provider]...
"""

import argparse
import json
import os
import sys
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

import yaml

import faults
from lineproof import Request
from lineproof.engine.local.engine import cache_folder
from lineproof.settings import Settings, load_settings
from search import PARTS, Results, Search
from trials import Trials

ROOT = Path(__file__).resolve().parents[1]
PROVIDER = version("apache-airflow-providers-openlineage")
#: What the provider's own operator would notice. lineproof's other rules are not part of that suite.
_THE_OPERATORS = {
    "field-mismatch",
    "missing-run",
    "unexpected-run",
    "wrong-ending",
    "event-count",
    "dag-state",
}


def examples(overlay):
    return Trials(Request(), load_settings(ROOT), overlay)


def provider(overlay):
    sys.path.append(str(ROOT / "tests"))
    from support.provider_policy import POLICY
    from support.provider_source import provider_source

    Path("dag_doc.md").write_text("# MD doc file")
    os.environ["SYSTEM_TESTS_OL_TIMEDELTA"] = "30"
    paths = (provider_source(PROVIDER) / "tests/system/openlineage",)
    request = Request(paths, config={"openlineage.emission_policy": POLICY})
    return Trials(request, Settings(), overlay, _THE_OPERATORS)


SUITES = {"examples": examples, "provider": provider}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=4)
    parser.add_argument("--size", type=int, default=150)
    parser.add_argument("--suite", action="append", choices=SUITES, help="default: both")
    parser.add_argument("--group", type=int, default=32, help="how many faults may share a run; 1 for none")
    parts = "only the faults that act in tasks and schedulers, or at import; to use a core for each"
    parser.add_argument("--part", choices=PARTS, help=parts)
    parser.add_argument("--results", type=Path, default=cache_folder() / "mutation", help="a folder")
    args = parser.parse_args()
    os.nice(19)
    population = faults.population()
    chosen = faults.sample(population, args.seed, args.size)
    print(f"{len(chosen)} of {len(population)} faults in provider {PROVIDER}, seed {args.seed}", flush=True)
    args.results.mkdir(parents=True, exist_ok=True)
    results = args.results.resolve()
    for name in args.suite or SUITES:
        stem = f"{name}-{version('apache-airflow')}-{PROVIDER}-seed{args.seed}-size{args.size}"
        outcomes = measure(name, chosen, Results(results / f"{stem}.jsonl"), args.group, args.part)
        if not args.part:
            report(name, chosen, outcomes)


def measure(name, chosen, results, group, part):
    """What became of each fault."""
    with tempfile.TemporaryDirectory(prefix="lineproof-faults-") as folder:
        overlay, work = Path(folder, "overlay"), Path(folder, "work")
        overlay.mkdir()
        work.mkdir()
        os.chdir(work)  # failing runs leave their captures here
        faults.write_overlay(overlay, chosen)
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(overlay), os.environ.get("PYTHONPATH")]))
        with closing(SUITES[name](overlay)) as trials:
            search = Search(trials, results, [fault.key for fault in chosen], group)
            search.run([part] if part else PARTS)
            known = (
                dict.fromkeys(search.reached(), "survived")
                | dict.fromkeys(search.timed_out(), "timed out")
                | dict.fromkeys(search.killed(), "killed")
            )
    return {fault.key: known.get(fault.key, "not reached") for fault in chosen}


def report(name, chosen, outcomes):
    labels = yaml.safe_load(Path(__file__).with_name("survivors.yaml").read_text(encoding="utf-8"))
    harmless = labels.get(PROVIDER, {}).get("cannot change an event", {})
    reasons = labels.get(PROVIDER, {}).get("can change an event", {}) | harmless
    for fault in sorted(chosen, key=lambda fault: (fault.file, fault.line)):
        if outcomes[fault.key] != "killed" and name == "examples":
            reason = reasons.get(fault.key, "no label yet")
            print(f"{outcomes[fault.key]:12} {fault.key}  {fault.change}\n{'':12} {reason}")
    killed = {key for key, outcome in outcomes.items() if outcome == "killed"}
    relevant = outcomes.keys() - harmless.keys()
    counts = {outcome: list(outcomes.values()).count(outcome) for outcome in sorted(set(outcomes.values()))}
    print(f"{name}: {json.dumps(counts)}")
    print(f"{name}: {_share(killed, outcomes.keys())} of all faults")
    print(f"{name}: {_share(killed, relevant)} of those that can change an event", flush=True)


def _share(killed, keys):
    return f"{len(killed & keys)} of {len(keys)} ({100 * len(killed & keys) / len(keys):.1f}%)"


if __name__ == "__main__":
    main()
