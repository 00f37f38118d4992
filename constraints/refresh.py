"""Pin each environment's packages. Pins that still fit are kept, unless you pass --upgrade.

./dev python constraints/refresh.py [--upgrade] [NAME...]
"""

from __future__ import annotations

import argparse
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from lineproof.suite.install.environment import UPPER_BOUNDS

FOLDER = Path(__file__).resolve().parent

# Naming a release candidate lets the resolver take one. The provider has left Python 3.10 behind.
NEWEST_PROVIDER = "apache-airflow-providers-openlineage>=2.21.0rc1; python_version >= '3.11'"


@dataclass(frozen=True)
class Environment:
    requirements: tuple[str, ...] = ()
    extras: tuple[str, ...] = ("airflow", "test")
    oldest_python: str = "3.10"


# The releases of August 2025. A provider's suite expects the fields that their operators have.
OLDER_SUITE = (
    "apache-airflow==3.0.6",
    "apache-airflow-providers-common-compat==1.7.3",
    "apache-airflow-providers-common-sql==1.27.5",
    "apache-airflow-providers-openlineage==2.6.1",
    "apache-airflow-providers-standard==1.6.0",
    "openlineage-python==1.37.0",
)

ENVIRONMENTS = {
    "airflow-2.10": Environment(("apache-airflow==2.10.*",)),
    "airflow-2.11": Environment(("apache-airflow==2.11.*", NEWEST_PROVIDER)),
    "airflow-3.0": Environment(("apache-airflow==3.0.*", NEWEST_PROVIDER, *UPPER_BOUNDS[3, 0])),
    "airflow-3.1": Environment(("apache-airflow==3.1.*", NEWEST_PROVIDER)),
    "airflow-3.2": Environment(("apache-airflow==3.2.*", NEWEST_PROVIDER, *UPPER_BOUNDS[3, 2])),
    "airflow-3.3": Environment(("apache-airflow==3.3.*", NEWEST_PROVIDER)),
    "airflow-3.4": Environment(
        ("apache-airflow==3.4.*", NEWEST_PROVIDER), ("airflow", "test", "dev"), oldest_python="3.11"
    ),
    "airflow-3.4-stable": Environment(("apache-airflow==3.4.*",), oldest_python="3.11"),
    "older-suite": Environment((*OLDER_SUITE, *UPPER_BOUNDS[3, 0])),
    "atlan": Environment(extras=("atlan", "test")),
}


def pin(environment: Environment, file: Path, *, upgrade: bool) -> None:
    command = [sys.executable, "-m", "uv", "pip", "compile", "pyproject.toml", "-", "--quiet"]
    command += ["--no-header", "--no-annotate", "--output-file", str(file), *["--upgrade"] * upgrade]
    command += ["--universal", "--python-version", environment.oldest_python]
    command += [f"--extra={extra}" for extra in environment.extras]
    subprocess.run(
        command, input="\n".join(environment.requirements), text=True, cwd=FOLDER.parent, check=True
    )
    header = f"# For Python {environment.oldest_python} and newer. Made by constraints/refresh.py.\n"
    file.write_text(header + file.read_text(encoding="utf-8"), encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description="Pin each environment's packages.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: {' '.join(ENVIRONMENTS)}")
    parser.add_argument("--upgrade", action="store_true", help="pin the newest versions that fit")
    args = parser.parse_args()
    if unknown := [name for name in args.names if name not in ENVIRONMENTS]:
        parser.error(f"no environment {unknown[0]}; there are {', '.join(ENVIRONMENTS)}")
    for name in args.names or ENVIRONMENTS:
        try:
            pin(ENVIRONMENTS[name], FOLDER / f"{name}.txt", upgrade=args.upgrade)
        except subprocess.CalledProcessError:
            parser.exit(1, f"{name} does not resolve, and its file is as it was\n")
        print(f"pinned {name}")


if __name__ == "__main__":
    main()
