"""What goes into an environment: a SPEC, and the project's own requirements."""

from __future__ import annotations

import re
import shlex
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from lineproof.model.errors import LineproofError
from lineproof.model.findings import Location
from lineproof.model.values import dig

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

AIRFLOW = "apache-airflow"
_LINEPROOF = "lineproof"
# Each release of Airflow pins these itself.
_PARTS_OF_AIRFLOW = ("apache-airflow-core", "apache-airflow-task-sdk")
_OPTIONS = ("-c", "--constraint", "--python", "--exclude-newer")
_OPTION_LINE = re.compile(r"(-[a-z]|--[a-z-]+)[ \t=]*(.*)")
_URL = re.compile(r"[a-z][\w+]*://")


@dataclass(frozen=True, slots=True)
class Spec:
    """One ``--install``."""

    text: str
    packages: tuple[Requirement, ...]
    #: Folders of source code, and files such as wheels.
    paths: tuple[Path, ...]
    #: Files or URLs.
    constraints: tuple[str, ...]
    python: str
    exclude_newer: str | None

    @property
    def names(self) -> set[str]:
        return {canonicalize_name(package.name) for package in self.packages}


@dataclass(frozen=True, slots=True)
class ProjectRequirements:
    """The project's requirements, without lineproof."""

    packages: tuple[Requirement, ...] = ()
    paths: tuple[Path, ...] = ()
    #: The other lines of a requirements file: URLs, and options such as ``--index-url``.
    lines: tuple[str, ...] = ()

    def beside(self, spec: Spec) -> list[Requirement]:
        """The packages, without the project's own versions of those that ``spec`` names."""
        dropped = _PARTS_OF_AIRFLOW if AIRFLOW in spec.names else ()
        found = [Requirement(str(one)) for one in self.packages if canonicalize_name(one.name) not in dropped]
        for package in found:
            if canonicalize_name(package.name) in spec.names:
                package.specifier, package.url = SpecifierSet(), None
        return found


def parse_spec(text: str) -> Spec:
    try:
        words = [text] if _requirement(text) else shlex.split(text)
        return _spec(text.strip(), iter(words))
    except ValueError as error:
        raise LineproofError(f"--install {text!r}: {error}") from None


def _spec(text: str, words: Iterator[str]) -> Spec:
    packages, paths = [], []
    options: dict[str, list[str]] = {name: [] for name in _OPTIONS}
    for word in words:
        if word.startswith("-"):
            name, _, value = word.partition("=")
            if name not in options:
                raise ValueError(f"it takes the options {', '.join(_OPTIONS)}, and not {name}")
            if not (value := value or next(words, "")):
                raise ValueError(f"{name} needs a value")
            options[name].append(value)
        elif _is_path(word):
            paths.append(Path(word).expanduser().resolve())
            if not paths[-1].exists():
                raise ValueError(f"{word} does not exist")
        elif not (package := _requirement(word)) or re.fullmatch(r"[\d.]+", package.name):
            raise ValueError(f"{word!r} is not a requirement such as apache-airflow==3.4.1")
        elif canonicalize_name(package.name) == _LINEPROOF:
            raise ValueError("leave out lineproof; each environment gets the copy that is running")
        else:
            packages.append(package)
    if not text:
        raise ValueError("it needs a requirement such as apache-airflow==3.4.1")
    return Spec(
        text,
        tuple(packages),
        tuple(paths),
        (*options["-c"], *options["--constraint"]),
        [sys.executable, *options["--python"]][-1],
        [None, *options["--exclude-newer"]][-1],
    )


def _requirement(text: str) -> Requirement | None:
    try:
        return None if _is_path(text) else Requirement(text)
    except InvalidRequirement:
        return None


def _is_path(word: str) -> bool:
    if " " in word and not word.startswith((".", "/", "~")):
        return False
    return not _URL.search(word) and ("/" in word or word == "." or word.endswith((".whl", ".tar.gz")))


def project_requirements(root: Path, files: Sequence[Path] = ()) -> ProjectRequirements:
    """Those of ``files``, or else of the ``requirements.txt`` and ``pyproject.toml`` in ``root``."""
    if files:
        return _sorted((line for file in files for line in _lines(file, set())), root)
    lines = list(_lines(file, set())) if (file := root / "requirements.txt").is_file() else []
    if (file := root / "pyproject.toml").is_file():
        project = dig(tomllib.loads(_read(file)), "project")
        lines += [(line, Location(str(file))) for line in dig(project, "dependencies") or ()]
        # DAGs can import a project that is itself installed.
        name = dig(project, "name")
        if name and canonicalize_name(name) != _LINEPROOF and any(distributions(name=name)):
            lines.append((".", Location(str(file))))
    return _sorted(lines, root)


def _read(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise LineproofError(f"cannot be read: {error.strerror}", Location(str(file))) from None
    except UnicodeDecodeError:
        raise LineproofError("is not text in UTF-8", Location(str(file))) from None


def _lines(file: Path, seen: set[Path]) -> Iterator[tuple[str, Location]]:
    """The logical lines of a requirements file, and of those that it includes."""
    if file.resolve() in seen:
        return
    seen.add(file.resolve())
    numbered = enumerate(_read(file).splitlines(), 1)
    for number, line in numbered:
        while line.endswith("\\") and not line.lstrip().startswith("#"):
            line = line[:-1] + next(numbered, (0, ""))[1]
        # A hash is that of one version, which the SPEC may replace.
        line = re.sub(r"(^|\s)#.*|\s--hash[= ]\S+", "", line).strip()
        option, value = found.groups() if (found := _OPTION_LINE.fullmatch(line)) else (None, line)
        if option in ("-r", "--requirement") and not _URL.match(value):
            yield from _lines(file.parent / value, seen)
        elif option in ("-e", "--editable"):
            yield value, Location(str(file), number)
        # Constraints pin the packages of the Airflow that the project has now.
        elif line and option not in ("-c", "--constraint", "--require-hashes"):
            yield line, Location(str(file), number)


def _sorted(lines: Iterable[tuple[str, Location]], root: Path) -> ProjectRequirements:
    packages, paths, other = [], [], []
    for line, location in lines:
        if package := _requirement(line):
            if canonicalize_name(package.name) != _LINEPROOF:
                packages.append(package)
        elif re.search(r"(?:^|/|egg=)lineproof(?:-\d[^/]*|\.git)?(?:$|[@#&\[])", line):
            continue
        elif line.startswith("-") or _URL.search(line):
            other.append(line)
        elif (root / line.partition("[")[0]).exists():
            paths.append(root.resolve() / line)
        else:
            raise LineproofError(f"{line!r} is neither a requirement nor an existing path", location)
    return ProjectRequirements(tuple(packages), tuple(paths), tuple(other))
