"""Pack the running lineproof as a wheel. It is on no index, and its source may be gone."""

from __future__ import annotations

import base64
import hashlib
import shutil
import zipfile
from importlib.metadata import distribution
from pathlib import Path

_PACKAGE = Path(__file__).parents[2]
_WHEEL = b"Wheel-Version: 1.0\nGenerator: lineproof\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def write_wheel(folder: Path) -> Path:
    """Write it below ``folder``. Its path changes with its content, so uv replaces an older copy."""
    installed = distribution("lineproof")
    stem = f"lineproof-{installed.version}"
    files = {
        file.relative_to(_PACKAGE.parent).as_posix(): file.read_bytes()
        for file in sorted(_PACKAGE.rglob("*"))
        if file.is_file() and file.parent.name != "__pycache__"
    }
    for name in ("METADATA", "entry_points.txt"):
        files[f"{stem}.dist-info/{name}"] = (installed.read_text(name) or "").encode()
    files[f"{stem}.dist-info/WHEEL"] = _WHEEL
    record = "".join(f"{name},sha256={_digest(data)},{len(data)}\n" for name, data in files.items())
    files[f"{stem}.dist-info/RECORD"] = f"{record}{stem}.dist-info/RECORD,,\n".encode()

    wheel = folder / _digest(record.encode()) / f"{stem}-py3-none-any.whl"
    if not wheel.exists():
        shutil.rmtree(folder, ignore_errors=True)
        wheel.parent.mkdir(parents=True)
        draft = wheel.with_suffix(".draft")
        with zipfile.ZipFile(draft, "w") as archive:
            for name, data in files.items():
                archive.writestr(name, data)
        draft.replace(wheel)
    return wheel


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
