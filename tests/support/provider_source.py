"""The provider's own system tests, which ship only in its source distribution.

Import the fixture to use it: ``from support.provider_source import provider_suite``. The folder is shared
between test sessions, so copy it before writing to it.
"""

import os
import subprocess
import sys
import tarfile
import tempfile
import venv
from importlib.util import find_spec
from pathlib import Path

import pytest
from filelock import FileLock

PACKAGE = "apache-airflow-providers-openlineage"
VERSION = "2.21.0rc1"
_SUITE = "tests/system/openlineage"


def provider_source(version=VERSION):
    """The unpacked distribution, downloaded once into the user's cache folder."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "lineproof" / "provider-source"
    cache.mkdir(parents=True, exist_ok=True)
    with FileLock(cache / f"{version}.lock"):
        if not (cache / version).is_dir():
            with tempfile.TemporaryDirectory(dir=cache) as scratch:
                _unpacked(_downloaded(version, Path(scratch))).rename(cache / version)
    return cache / version


def _downloaded(version, folder):
    python = sys.executable
    if not find_spec("pip"):
        venv.create(folder / "pip", with_pip=True, symlinks=True)
        python = folder / "pip" / "bin" / "python"
    options = ["--quiet", "--no-deps", "--no-binary", PACKAGE, "--dest", folder]
    command = [python, "-m", "pip", "download", *options, f"{PACKAGE}=={version}"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"pip could not download {PACKAGE} {version}:\n{done.stderr}")
    return next(folder.glob("*.tar.gz"))


def _unpacked(archive):
    with tarfile.open(archive) as tar:
        tar.extractall(archive.parent / "source", filter="data")
    return next((archive.parent / "source").iterdir())


@pytest.fixture(scope="session")
def provider_suite():
    """The folder ``tests/system/openlineage`` of the newest provider."""
    return provider_source() / _SUITE
