// Every check under its outcome.

const checks = report.checks.map((one, index) => ({ ...one, index, depth: 1, text: one.name }));
const OUTCOMES = { failed: "failed", unchecked: "not evaluated", waived: "waived", passed: "passed" };

function showCheck(check) {
  const scenario = scenarios.find((one) => one.name === check.scenario);
  // A finding does not name its check. Those of the same line are its own; otherwise they are among its scenario's.
  const near = findings.filter((one) => check.status === "failed" && isSerious(one) && one.scenario === check.scenario);
  const own = near.filter((one) => check.location && one.location === check.location);
  showAbout(check.name, facts([
    ["outcome", OUTCOMES[check.status]],
    ["reason", check.reason],
    ["written in", check.location],
    ["scenario", scenario ? link(scenario.name, () => choose("scenario", scenario.index)) : check.scenario],
  ]),
  !own.length && near.length > 0 && el("h3", {}, check.scenario ? "Findings of this scenario" : "Findings outside any scenario"),
  paged(own.length ? own : near, 20, (one) => card(one, true)));
}

function checksView() {
  const groups = Object.keys(OUTCOMES).map((status) => ({ depth: 0, status, checks: checks.filter((one) => one.status === status) }))
    .filter((group) => group.checks.length);
  const tree = new Tree({
    rows: groups.flatMap((group) => [group, ...group.checks]), height: 24, name: "Checks",
    label: (row) => (row.depth
      ? [tree.nameOf(row, "label"), span("clip dim grow", [row.scenario, row.reason].filter(Boolean).join(" · "))]
      : [span("label", OUTCOMES[row.status]), span(`pill ${row.status}`, partOf(row.matching, row.checks.length))]),
    subject: (row) => row.depth > 0 && ["check", row.index],
    empty: () => "No check matches.",
  });
  return {
    title: "Checks",
    size: checks.length,
    content: [tree.element],
    filter(search) {
      // A check is not tied to one run, so the terms that name no check fall back to its scenario's runs.
      const named = checks.filter((one) => !search || hasAll(words(one.name, one.scenario, one.location, one.reason, OUTCOMES[one.status]), search.terms));
      const found = new Set([...search?.runs ?? []].map((run) => scenarios[run.scenarioIndex]?.name).filter(Boolean));
      const kept = new Set(named.length ? named : checks.filter((one) => found.has(one.scenario)));
      for (const group of groups) {
        group.matching = group.checks.filter((one) => kept.has(one)).length;
        group.folded = group.status === "passed" && groups.length > 1;
      }
      tree.filter(search && ((row) => kept.has(row)));
      return kept.size;
    },
    select: () => tree.select("check", chosenId("check")),
  };
}
