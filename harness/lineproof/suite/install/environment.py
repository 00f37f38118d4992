"""Build a virtual environment for a SPEC with uv, and keep it in the cache."""

from __future__ import annotations

import hashlib
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.metadata import distributions
from pathlib import Path

from filelock import FileLock
from packaging.requirements import Requirement

from lineproof.engine.local.engine import cache_folder
from lineproof.model.errors import LineproofError
from lineproof.model.versions import release
from lineproof.suite.install.requirements import AIRFLOW, ProjectRequirements, Spec
from lineproof.suite.install.wheel import write_wheel

PROVIDER = "apache-airflow-providers-openlineage"
#: These releases of Airflow set no upper bound on libraries whose newer versions break their execution API.
UPPER_BOUNDS: dict[tuple[int, ...], tuple[str, ...]] = {
    (3, 0): ("fastapi<0.117", "cadwyn<5.5", "pydantic<2.12"),
    (3, 2): ("fastapi<0.137", "cadwyn<7", "pydantic<2.14"),
}
_WITH_AIRFLOW = (AIRFLOW, PROVIDER, "apache-airflow-providers-sqlite")
_COMPLETE = "complete"


@contextmanager
def environment(spec: Spec, project: ProjectRequirements, *, rebuild: bool = False) -> Iterator[Path]:
    """The folder of an up-to-date environment, which no other lineproof changes until the block ends."""
    wanted = [*project.lines, *map(str, project.beside(spec)), *_WITH_AIRFLOW]
    constraints = [Path(name).read_bytes() if Path(name).is_file() else name for name in spec.constraints]
    key = (spec.text, spec.python, spec.paths, constraints, wanted, project.paths)
    folder = cache_folder() / "environments" / hashlib.sha256(repr(key).encode()).hexdigest()[:16]
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        fresh = rebuild or not ((folder / _COMPLETE).exists() and (folder / "bin/python").exists())
        try:
            if fresh:
                shutil.rmtree(folder, ignore_errors=True)
                _uv("venv", "--python", spec.python, folder)
            (folder / _COMPLETE).unlink(missing_ok=True)
            _install(folder, spec, wanted, project.paths, fresh=fresh)
        except LineproofError:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        (folder / _COMPLETE).touch()
        yield folder


def installed_version(folder: Path, name: str) -> str | None:
    paths = list(map(str, folder.glob("lib/python*/site-packages")))
    return next((found.version for found in distributions(name=name, path=paths)), None)


def _install(folder: Path, spec: Spec, wanted: list[str], paths: Iterable[Path], *, fresh: bool) -> None:
    install = ["pip", "install", "--python", str(folder / "bin/python"), *map(str, spec.packages)]
    install += [*_local(spec.paths), *(f"--constraint={name}" for name in spec.constraints)]
    # A branch moves while its URL stays the same.
    install += [f"--reinstall-package={package.name}" for package in spec.packages if package.url]
    if fresh and spec.exclude_newer:
        # lineproof's own dependencies may be younger. The next step keeps the versions that fit.
        _uv(*install, "--exclude-newer", spec.exclude_newer, *_WITH_AIRFLOW)
    file = folder / "requirements.txt"
    file.write_text("\n".join(wanted) + "\n", encoding="utf-8")
    install += ["--requirement", str(file), *_local(paths), str(write_wheel(folder / "wheel"))]
    _uv(*install)
    bounds = UPPER_BOUNDS.get(release(installed_version(folder, AIRFLOW))[:2], ())
    bounds = tuple(bound for bound in bounds if Requirement(bound).name not in spec.names)
    if bounds and not (spec.constraints or spec.exclude_newer):
        _uv(*install, *bounds)


def _local(paths: Iterable[Path]) -> list[str]:
    """A folder is installed as editable, so that the environment never holds an old copy of it."""
    return [str(path) if path.is_file() else f"--editable={path}" for path in paths]


def _uv(*arguments: str | Path) -> None:
    command = [sys.executable, "-m", "uv", "--quiet", "--color=never", *map(str, arguments)]
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace", check=False
    )
    if done.returncode:
        raise LineproofError(done.stderr.strip() or f"uv ended with status {done.returncode}")
