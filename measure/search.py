"""Finds which faults a suite catches, in as few runs as it can, and remembers each result."""

import json

#: The shortest wait in Airflow or the provider. A failing run this much slower than usual is suspect.
_SUSPECT_SECONDS = 10
PARTS = ("run", "import")


class Results:
    """An append-only file. A row is about one version of one scenario, so an edit repeats only its runs."""

    def __init__(self, file):
        self._file = file

    def add(self, **row):
        with self._file.open("a") as file:
            file.write("\n" + json.dumps(row))

    def of(self, kind, versions):
        """Read anew each time, since another process may be adding rows."""
        lines = self._file.read_text().splitlines() if self._file.exists() else []
        rows = (json.loads(line) for line in lines if line.endswith("}"))
        return [r for r in rows if r["kind"] == kind and versions.get(r["scenario"]) == r["version"]]


class Search:
    def __init__(self, trials, results, faults, group):
        self._trials = trials
        self._results = results
        self._faults = frozenset(faults)
        self._group = group
        self._versions = {name: trials.fingerprint(name) for name in trials.cases}

    def rows(self, kind):
        return self._results.of(kind, self._versions)

    def killed(self):
        return {row["fault"]: row for row in self.rows("killed")}

    def reached(self):
        return self._trials.at_start().union(*(row["reached"] for row in self.rows("clean")))

    def timed_out(self):
        """The faults for which some scenario gave no verdict. They are tried again on the next start."""
        passed = {(row["scenario"], fault) for row in self.rows("passed") for fault in row["faults"]}
        found = {
            row["fault"] for row in self.rows("timeout") if (row["scenario"], row["fault"]) not in passed
        }
        return found - self.killed().keys()

    def run(self, parts=PARTS):
        self._survey()
        killed = None
        while killed != (killed := self.killed().keys()):
            self._sweep(parts)

    def _survived(self, name):
        """A fault that another scenario has killed may have hidden the others of its group."""
        groups = (set(row["faults"]) for row in self.rows("passed") if row["scenario"] == name)
        killed = self.killed().keys()
        return {fault for group in groups if group.isdisjoint(killed) for fault in group}

    def _sweep(self, parts):
        early = self._trials.at_start()
        clean = {row["scenario"]: row for row in self.rows("clean")}.values()
        for part in parts:
            kind = self._faults & early if part == "import" else self._faults - early
            for row in sorted(clean, key=lambda row: row["seconds"]):
                name = row["scenario"]
                reached = kind & (early | set(row["reached"]))
                waiting = sorted(reached - self._survived(name) - self.killed().keys())
                for start in range(0, len(waiting), self._group):
                    self._try(name, row["seconds"], waiting[start : start + self._group])
                print(f"{name}: tried {len(waiting)}; {len(self.killed())} killed so far", flush=True)

    def _survey(self):
        """Run each scenario with no fault: it must pass, and it shows which faults it reaches."""
        done = {row["scenario"] for row in self.rows("clean")}
        for name in sorted(self._versions.keys() - done):
            trial = self._trials.run(name)
            if trial.broken or trial.timed_out:
                raise SystemExit(
                    f"{name} does not pass with no fault: {', '.join(trial.broken) or 'timeout'}"
                )
            self._note("clean", name, reached=sorted(trial.reached), seconds=trial.seconds)

    def _try(self, name, usual, faults, *, known_to_fail=False):
        """Faults that pass together have all survived. A kill is always that of one fault, run alone."""
        if len(faults) == 1:
            return self._try_alone(name, usual, *faults)
        if not known_to_fail:
            trial = self._trials.run(name, frozenset(faults))
            if not (trial.broken or trial.timed_out):
                self._note("passed", name, faults=sorted(trial.reached & set(faults)))
                # One fault can steer the code away from another.
                alone = [self._try_alone(name, usual, f) for f in faults if f not in trial.reached]
                return all(alone)
        half = len(faults) // 2
        first_passed = self._try(name, usual, faults[:half])
        self._try(name, usual, faults[half:], known_to_fail=first_passed)
        return False

    def _try_alone(self, name, usual, fault):
        trial = self._trials.run(name, frozenset([fault]))
        doubtful = trial.timed_out
        if trial.broken and not doubtful and trial.seconds > usual + _SUSPECT_SECONDS:
            control, trial = self._trials.run(name), self._trials.run(name, frozenset([fault]))
            doubtful = control.broken or control.timed_out or trial.timed_out
        if doubtful:
            self._note("timeout", name, fault=fault)
        elif trial.broken:
            self._note("killed", name, fault=fault, rules=trial.broken)
        else:
            self._note("passed", name, faults=[fault])
        return not (doubtful or trial.broken)

    def _note(self, kind, name, **row):
        self._results.add(kind=kind, scenario=name, version=self._versions[name], **row)
