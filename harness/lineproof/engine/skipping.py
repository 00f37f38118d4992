"""Leave DAG files unparsed, through Airflow's own setting for which files might hold a DAG."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

_SETTING = "AIRFLOW__CORE__MIGHT_CONTAIN_DAG_CALLABLE"
_DEFAULT = "airflow.utils.file.might_contain_dag_via_default_heuristic"
might_contain_dag: Callable[..., bool]


def skip(files: frozenset[Path]) -> set[Path]:
    """In a fork that only parses. The result fills with those of ``files`` that Airflow would have parsed."""
    global might_contain_dag
    skipped: set[Path] = set()
    if files:
        from airflow.configuration import conf

        heuristic = conf.getimport("core", "might_contain_dag_callable", fallback=_DEFAULT)

        def unless_skipped(file_path: str, zip_file: Any = None) -> bool:
            if not heuristic(file_path=file_path, zip_file=zip_file):
                return False
            if Path(file_path).resolve() not in files:
                return True
            skipped.add(Path(file_path))
            return False

        might_contain_dag = unless_skipped
        os.environ[_SETTING] = f"{__name__}.might_contain_dag"
    return skipped
