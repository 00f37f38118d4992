// How each scenario ended. The last row may be for the runs and findings that belong to none.

const scenarios = report.scenarios.map((one, index) => ({ ...one, index, depth: 0, text: one.name, findings: [], own: [] }));
for (const finding of findings) scenarios[finding.scenarioIndex]?.findings.push(finding);
for (const run of runs) scenarios[run.scenarioIndex]?.own.push(run);

function showScenario(scenario) {
  const runLink = (run) => link(run.label, () => choose("run", run.index));
  showAbout(scenario.name,
    facts([[scenario.status, scenario.reason ?? count(scenario.findings.length, "finding")]]),
    paged(scenario.findings, 20, (one) => card(one, true)),
    section("Stubbed: the task's own code did not run", scenario.stubbed, (label) => label),
    section("Runs", scenario.own, (run) => [runLink(run), span("dim", ` ${run.ends ?? "no end"} `), badge(run.findings)]));
}

function scenariosView() {
  const rank = (row) => ({ failed: 0, passed: 2 })[row.status] ?? 1;
  const remarks = (row) => [row.reason, row.stubbed.length && count(row.stubbed.length, "stubbed task"),
    row.enriched && "events enriched by the loop-facts add-on"].filter(Boolean).join("; ");
  const tree = new Tree({
    rows: [...scenarios].sort((a, b) => rank(a) - rank(b)), height: 28, name: "Scenarios",
    label: (row) => [span(`pill ${row.status}`, row.status), tree.nameOf(row, "label"), badge(row.findings), span("clip dim grow", remarks(row))],
    rest: (row) => span("figure wide", count(row.runs, "run")),
    subject: (row) => ["scenario", row.index],
    empty: () => "No scenario matches.",
  });
  return {
    title: "Scenarios",
    size: scenarios.length,
    content: [tree.element],
    filter(search) {
      tree.filter(search && ((row) => hasAll(words(row.name, row.status), search.terms) ||
        row.own.some((run) => search.runs.has(run)) || row.findings.some((one) => findingMatches(one, search))));
      return tree.shown.length;
    },
    select: () => tree.select("scenario", chosenId("scenario")),
  };
}
