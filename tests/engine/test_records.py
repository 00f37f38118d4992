"""What the provider logs is kept, however its logger was made."""

import os
import subprocess
import sys

import pytest

from lineproof.engine import records

LOGS = """
import structlog
from lineproof.engine import records
records.tap()
for module in ("airflow.providers.openlineage.extractors.manager", "orders"):
    exec("structlog.get_logger().warning('lost')", {"__name__": module, "structlog": structlog})
"""


def test_a_logger_with_no_name_is_known_by_its_module(tmp_path):
    pytest.importorskip("structlog")
    env = {**os.environ, records.FILE_VARIABLE: str(tmp_path / "records")}
    subprocess.run([sys.executable, "-c", LOGS], env=env, check=True)
    assert [(one.logger, one.level, one.message) for one in records.read(tmp_path / "records", "s")] == [
        ("airflow.providers.openlineage.extractors.manager", "WARNING", "lost")
    ]
