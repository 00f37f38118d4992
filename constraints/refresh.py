"""Pin the newest versions that fit each environment. It needs uv.

python constraints/refresh.py [NAME...]
"""

from __future__ import annotations

import argparse
import subprocess
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).resolve().parent

# Naming a release candidate lets the resolver take one. The provider has left Python 3.10 behind.
NEWEST_PROVIDER = "apache-airflow-providers-openlineage>=2.21.0rc1; python_version >= '3.11'"


@dataclass(frozen=True)
class Environment:
    requirements: tuple[str, ...] = ()
    extras: tuple[str, ...] = ("airflow", "test")
    oldest_python: str = "3.10"


# Airflow sets no upper bound on these, and its execution API breaks on newer ones.
WEB_FOR_3_0 = ("fastapi<0.117", "cadwyn<5.5", "pydantic<2.12")
WEB_FOR_3_2 = ("fastapi<0.137", "cadwyn<7", "pydantic<2.14")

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
    "airflow-3.0": Environment(("apache-airflow==3.0.*", NEWEST_PROVIDER, *WEB_FOR_3_0)),
    "airflow-3.1": Environment(("apache-airflow==3.1.*", NEWEST_PROVIDER)),
    "airflow-3.2": Environment(("apache-airflow==3.2.*", NEWEST_PROVIDER, *WEB_FOR_3_2)),
    "airflow-3.3": Environment(("apache-airflow==3.3.*", NEWEST_PROVIDER)),
    "airflow-3.4": Environment(
        ("apache-airflow==3.4.*", NEWEST_PROVIDER), ("airflow", "test", "dev"), oldest_python="3.11"
    ),
    "airflow-3.4-stable": Environment(("apache-airflow==3.4.*",), oldest_python="3.11"),
    "older-suite": Environment((*OLDER_SUITE, *WEB_FOR_3_0)),
    "atlan": Environment(extras=("atlan", "test")),
}


def pins(environment: Environment) -> str:
    command = ["uv", "pip", "compile", "pyproject.toml", "-", "--quiet", "--no-header", "--no-annotate"]
    command += ["--universal", "--python-version", environment.oldest_python]
    command += [f"--extra={extra}" for extra in environment.extras]
    wanted = "\n".join(environment.requirements)
    return subprocess.check_output(command, input=wanted, text=True, cwd=FOLDER.parent)


def main() -> None:
    parser = argparse.ArgumentParser(description="Pin the newest versions that fit each environment.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: {' '.join(ENVIRONMENTS)}")
    names = parser.parse_args().names or list(ENVIRONMENTS)
    if unknown := [name for name in names if name not in ENVIRONMENTS]:
        parser.error(f"no environment {unknown[0]}; there are {', '.join(ENVIRONMENTS)}")
    for name in names:
        environment, file = ENVIRONMENTS[name], FOLDER / f"{name}.txt"
        try:
            found = pins(environment)
        except FileNotFoundError:
            parser.exit(2, "refreshing the pins needs uv: pip install uv\n")
        except subprocess.CalledProcessError:
            parser.exit(1, f"{name} does not resolve, and {file.name} is as it was\n")
        header = (
            f"# Python {environment.oldest_python} to 3.12. Made by: python constraints/refresh.py {name}\n"
        )
        file.write_text(header + found, encoding="utf-8")
        print(f"pinned {name}")


if __name__ == "__main__":
    main()
