"""The captures that a run with findings leaves behind, and the commands that follow from them."""

from __future__ import annotations

import secrets
import shlex
import shutil
import time
from collections.abc import Sequence
from os.path import relpath
from pathlib import Path
from typing import TYPE_CHECKING

from lineproof.model.errors import LineproofError

if TYPE_CHECKING:
    from lineproof.captures import Capture

_ROOT = Path(".lineproof")
_RUNS_KEPT = 20


def new_folder() -> Path:
    """Where one run will keep its captures. It is made only when there is one to keep."""
    return _ROOT / f"run-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"


def file_for(folder: Path, scenario: str) -> Path:
    """``etl.jsonl`` or ``etl@full.jsonl``. No DAG id holds an ``@``."""
    return folder / f"{scenario.replace('[', '@').removesuffix(']')}.jsonl"


def keep(capture: Capture) -> str | None:
    """Save the capture under its name. Return why that failed, which must not hide its findings."""
    from lineproof.captures import save

    file = Path(capture.name)
    try:
        if not file.parent.exists():
            for old in sorted(_ROOT.glob("run-*"))[: 1 - _RUNS_KEPT]:
                shutil.rmtree(old, ignore_errors=True)
            file.parent.mkdir(parents=True, exist_ok=True)
            (_ROOT / ".gitignore").write_text("*\n")
        save([capture], file)
    except (OSError, LineproofError) as error:
        reason = error.strerror if isinstance(error, OSError) else error
        return f"The captures with findings could not be kept in {_ROOT} ({reason}). --events-out saves them."
    return None


def command(files: Sequence[Path], expected: Path | None) -> str:
    """What verifies the kept ``files`` again. If there are several, they are all that their folder holds."""
    events = shlex.quote(str(files[0])) if len(files) == 1 else f"{files[0].parent}/*.jsonl"
    return f"lineproof verify {events}" + (
        f" --expected {shlex.quote(relpath(expected))} --partial" if expected else ""
    )
