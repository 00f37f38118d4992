// Findings under their rule, the most severe first.

const placeOfFinding = (one) => [one.run ?? one.job ?? one.scenario, one.event_type, one.path].filter(Boolean).join(" · ");

/** A finding matches if its run does, or if each term is in its own text or its run's name. */
function findingMatches(one, search) {
  if (!search) return true;
  const run = runs[one.runIndex];
  const text = () => words(placeOfFinding(one), one.scenario, one.rule, SEVERITIES[one.severity], one.message, one.expected,
    one.actual, one.location, one.detail, run?.label, run?.ends);
  return search.runs.has(run) || hasAll(text(), search.terms);
}

function findingsView() {
  const rows = [];
  let heading;
  for (const finding of findings) {
    if (heading?.rule !== finding.rule || heading.severity !== finding.severity) {
      rows.push((heading = { depth: 0, rule: finding.rule, severity: finding.severity, findings: [] }));
    }
    heading.findings.push(finding);
    rows.push({ depth: 1, finding, text: placeOfFinding(finding) });
  }
  function total({ matching, findings: all, severity }) {
    const whole = isSerious({ severity }) ? count(all.length, severity) : `${figure(all.length)} ${SEVERITIES[severity]}`;
    return matching < all.length ? `${figure(matching)} of ${whole}` : whole;
  }
  const tree = new Tree({
    rows, height: 42, name: "Findings",
    label: (row) => row.finding
      ? el("div", { class: "clip" }, el("div", { class: "clip" }, row.finding.message), tree.nameOf(row, "dim"))
      : [span("label", row.rule), span(`pill ${row.severity}`, total(row))],
    subject: (row) => row.finding && ["finding", row.finding.order],
    empty: () => (rows.length ? "No finding matches." : "No findings."),
  });
  return {
    title: "Findings",
    size: findings.length,
    content: [tree.element],
    filter(search) {
      const kept = new Set(findings.filter((finding) => findingMatches(finding, search)));
      for (const row of rows.filter((one) => one.findings)) {
        row.matching = row.findings.filter((finding) => kept.has(finding)).length;
        // Long groups start folded, so that every rule is in sight.
        row.folded = row.matching > 50;
      }
      tree.filter(search && ((row) => kept.has(row.finding)));
      return kept.size;
    },
    select: () => tree.select("finding", chosenId("finding")),
  };
}
