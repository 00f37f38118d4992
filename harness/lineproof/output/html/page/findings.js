// Findings under their rule, gravest first, and the scenarios that they belong to.

const gravity = (size, severity) => (isSerious({ severity }) ? count(size, severity) : `${figure(size)} ${severity}`);

function findingsView() {
  const rows = [];
  let heading;
  for (const finding of findings) {
    if (heading?.rule !== finding.rule || heading.severity !== finding.severity) {
      rows.push((heading = { depth: 0, rule: finding.rule, severity: finding.severity, size: 0 }));
    }
    heading.size++;
    rows.push({ depth: 1, finding });
  }
  const where = (one) => [one.run ?? one.job ?? one.scenario, one.event_type, one.path].filter(Boolean).join(" · ");
  const text = (one) => words(where(one), one.rule, one.severity, one.message, one.expected, one.actual, one.location, one.detail);
  const tree = new Tree({
    rows, height: 42, name: "Findings",
    label: ({ finding, rule, severity, size }) => finding
      ? el("div", { class: "clip" }, el("div", { class: "clip" }, finding.message), el("div", { class: "clip dim" }, where(finding)))
      : [span("label", rule), span(`pill ${severity}`, gravity(size, severity))],
    choose: (row) => row.finding && (showFinding(row.finding), true),
    empty: () => (rows.length ? "No finding matches." : "No findings."),
  });
  return {
    title: "Findings",
    size: findings.length,
    content: [tree.element],
    filter(search) {
      // Long groups start folded, so that every rule is in sight.
      for (const row of rows) row.folded = row.size > 50;
      const keep = ({ finding }) => finding && (search.runs.has(runs[finding.runIndex]) || holdsAll(text(finding), search.terms));
      tree.filter(search && keep);
    },
    shown: () => tree.reveal(detail.finding && rows.find((row) => row.finding === detail.finding)),
  };
}

function scenariosView() {
  const rank = { failed: 0, skipped: 1, passed: 2 };
  const rows = report.scenarios.map((one) => ({ depth: 0, ...one })).sort((a, b) => rank[a.status] - rank[b.status]);
  const tree = new Tree({
    rows, height: 28, name: "Scenarios",
    label: (row) => [span(`pill ${row.status}`, row.status), span("label clip", row.name),
      span("clip dim grow", row.reason ?? (row.enriched ? "events enriched by the loop-facts add-on" : ""))],
    rest: (row) => span("figure wide", count(row.runs, "run")),
    choose(row) {
      const own = findings.filter((finding) => finding.scenario === row.name);
      const render = (one) => card(one, runs[one.runIndex] && (() => showFinding(one)));
      showAbout(el("h2", {}, row.name), facts([[row.status, row.reason ?? count(own.length, "finding")]]), inPortions(own, 20, render));
      return true;
    },
    empty: () => "No scenario matches.",
  });
  return {
    title: "Scenarios",
    size: rows.length,
    content: [tree.element],
    filter: (search) => tree.filter(search && ((row) => holdsAll(words(row.name, row.status), search.terms))),
    shown: () => tree.draw(),
  };
}
