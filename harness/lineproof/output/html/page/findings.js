// Findings under their rule, the most severe first. Those with one cause fold into one row.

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
  let heading, cause;
  for (const finding of findings) {
    if (heading?.rule !== finding.rule || heading.severity !== finding.severity) {
      rows.push((heading = { depth: 0, rule: finding.rule, severity: finding.severity, findings: [] }));
    }
    heading.findings.push(finding);
    const sameCause = (other) => other?.cause === finding.cause && other.severity === finding.severity;
    const inGroup = sameCause(findings[finding.order - 1]) || sameCause(findings[finding.order + 1]);
    if (inGroup && !sameCause(findings[finding.order - 1])) rows.push((cause = { depth: 1, finding, text: "", findings: [] }));
    if (inGroup) cause.findings.push(finding);
    rows.push({ depth: inGroup ? 2 : 1, finding, text: placeOfFinding(finding) });
  }
  function extent({ matching, findings: all }) {
    const jobs = [...new Set(all.map((one) => one.job ?? one.scenario).filter(Boolean))];
    const more = jobs.length > 2 ? ` and ${count(jobs.length - 2, "more job")}` : "";
    return `${partOf(matching, all.length)} findings like this${jobs.length ? `, in ${jobs.slice(0, 2).join(", ")}${more}` : ""}`;
  }
  function total({ matching, findings: all, severity }) {
    const whole = isSerious({ severity }) ? count(all.length, severity) : `${figure(all.length)} ${SEVERITIES[severity]}`;
    return matching < all.length ? `${figure(matching)} of ${whole}` : whole;
  }
  const tree = new Tree({
    rows, height: 42, name: "Findings",
    label: (row) => row.finding
      ? el("div", { class: "clip" }, el("div", { class: "clip" }, row.finding.message),
        row.findings ? el("div", { class: "clip dim" }, extent(row)) : tree.nameOf(row, "dim"))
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
        // A rule with many causes starts folded, so that every rule is in sight.
        row.folded = row.depth > 0 || new Set(row.findings.map((finding) => finding.cause)).size > 50;
      }
      tree.filter(search && ((row) => !row.findings && kept.has(row.finding)));
      return kept.size;
    },
    select: () => tree.select("finding", chosenId("finding")),
  };
}
