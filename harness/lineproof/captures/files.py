"""Writing a file so that a reader sees the old one or the new one, never a part."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from lineproof.model.errors import LineproofError


def write_atomically(path: Path, content: str | bytes | Iterable[bytes]) -> None:
    """Replace ``path``, keeping its permissions and making its folder. Text is written as UTF-8."""
    if isinstance(content, str):
        content = content.encode()
    chunks = [content] if isinstance(content, bytes) else content
    if path.is_dir():
        raise LineproofError(f"cannot write {path}: it is a folder")
    if path.exists() and not path.is_file():
        # A device or a pipe, such as /dev/stdout, must be written to and not replaced.
        with path.open("wb") as stream:
            stream.writelines(chunks)
        return
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.{os.urandom(4).hex()}.tmp")
    try:
        with draft.open("xb") as stream:
            stream.writelines(chunks)
            stream.flush()
            os.fsync(stream.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
