"""What is needed to end a run. It holds no engine, so pytest-xdist can pass it to the controller."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from lineproof.model.findings import Verdict
from lineproof.verify import Options
from lineproof.verify.conclusion import all_skipped, conclude


@dataclass(frozen=True, slots=True)
class Ending:
    options: Options
    expected: Path | None
    airflow: str
    provider: str
    #: Whether every scenario of the project is among the cases.
    whole: bool
    #: Whether the run fails if each of its scenarios is skipped. Another shard may have one that runs.
    must_run: bool
    #: The notes and the checks that belong to no scenario.
    own: Verdict

    def verdict(self, total: Verdict, *, complete: bool = True) -> Verdict:
        """What the whole run adds to ``total``. ``complete`` says that every case is in it."""
        shared = None
        if self.expected:
            from lineproof.expected import load_shared

            shared = load_shared(self.expected, airflow=self.airflow, provider=self.provider)
        whole = complete and self.whole
        all_files = bool(shared and shared.is_in(self.expected))
        added = self.own + conclude(
            total + self.own, self.options, whole=whole, shared=shared, all_files=all_files
        )
        return added + all_skipped(total + added, self.options) if self.must_run else added
