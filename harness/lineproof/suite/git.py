"""The files that differ from a commit."""

from __future__ import annotations

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from lineproof.model.errors import LineproofError
from lineproof.suite.project_files import is_generated


@dataclass(frozen=True, slots=True)
class WorkTree:
    #: Edited, added or deleted, whether or not that is committed. A renamed file has both names.
    changed: frozenset[Path]
    #: The files of which git can tell.
    tracked: frozenset[Path]


def compare(folder: Path, ref: str) -> WorkTree:
    """The work tree around ``folder``, against the last commit that it shares with ``ref``."""
    top = Path(_git(folder, "needs a git repository", "rev-parse", "--show-toplevel").rstrip("\n")).resolve()
    problem = f"needs a commit, and git knows none called {ref!r}. A clone in CI may have to fetch it"
    commit = _git(top, problem, "rev-parse", "--quiet", "--verify", "--end-of-options", f"{ref}^{{commit}}")
    problem = f"finds no commit that HEAD shares with {ref}. In a shallow clone, run `git fetch --unshallow`"
    base = _git(top, problem, "merge-base", commit.strip(), "HEAD").strip()

    def files(*arguments: str) -> frozenset[Path]:
        names = _git(top, "could not list the changed files", *arguments).split("\0")
        return frozenset(top / name for name in names if name)

    edited = files("diff", "-z", "--name-only", "--no-renames", "--ignore-submodules=none", base, "--")
    untracked = files("ls-files", "-z", "--others", "--exclude-standard")
    folders = {folder for path in untracked for folder in path.parents if top in folder.parents}
    generated = set(filter(is_generated, folders))
    new = (path for path in untracked if generated.isdisjoint(path.parents))
    return WorkTree(edited.union(new), files("ls-files", "-z", "--recurse-submodules"))


def _git(folder: Path, problem: str, *arguments: str) -> str:
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, check=False)
    except FileNotFoundError:
        raise LineproofError("--changed needs git, which is not on PATH") from None
    if done.returncode:
        raise LineproofError(f"--changed {problem}\n{os.fsdecode(done.stderr)}".strip())
    return os.fsdecode(done.stdout)
