// Each top-level row has a time scale of its own: DAG runs can be days apart, and last seconds.

function timelineView() {
  const rows = report.timeline.map(([depth, text, run, began, ended]) => ({ depth, text, run: runs[run], began, ended }));
  const percent = (row, seconds) => `${(100 * seconds) / (row.root.ended - row.root.began || 1)}%`;
  const axis = el("div", { class: "track" });

  function bar(row) {
    const { began, ended } = row.run ?? row;
    if (began == null) return [el("div", { class: "track" }), span("figure")];
    const style = { left: percent(row, began - row.root.began), width: percent(row, ended - began) };
    const outcome = row.run ? row.run.ends ?? "open" : "group";
    return [el("div", { class: "track" }, el("div", { class: `span ${outcome}`, style })), span("figure", duration(ended - began))];
  }

  function label(row) {
    const { run, below, folded } = row;
    const outcome = run?.id && run.ends !== "COMPLETE" && span(`outcome ${run.ends ?? "open"}`, run.ends ?? "no end");
    const own = run?.findings ?? [];
    const hidden = folded && below ? [...own, ...below].sort((a, b) => a.order - b.order) : own;
    return [tree.nameOf(row, "label", run?.label), run?.stubbed && span("tag", "stubbed"), outcome, badge(hidden)];
  }

  const tree = new Tree({
    rows, label, height: 24, name: "Runs", rest: bar,
    subject: (row) => row.run && ["run", row.run.index],
    empty: () => (rows.length ? "No run matches." : "The capture holds no runs."),
    drawn(top) {
      const length = top ? top.root.ended - top.root.began : 0;
      const tick = (part) => el("span", { style: { left: `${part * 100}%` } }, part ? duration(length * part) : "0");
      axis.replaceChildren(...(length ? [0, 0.25, 0.5, 0.75].map(tick) : []));
    },
  });
  for (const row of rows) {
    for (const finding of row.run?.findings ?? []) {
      for (let above = row.parent; above; above = above.parent) (above.below ??= []).push(finding);
    }
  }

  const tools = el("div", { class: "name clip" },
    link("Fold", () => tree.foldAll(true)), "·", link("Unfold", () => tree.foldAll(false)),
    findings.length > 0 && option("faulty", "with findings"));
  return {
    title: "Timeline",
    content: [el("div", { class: "bar-top" }, tools, axis, span("figure", "took")), tree.element],
    filter(search) {
      const keep = ({ run }) => run && (!search || search.runs.has(run)) && (!state.faulty || badge(run.findings));
      tree.filter(search || state.faulty ? keep : null);
    },
    select: () => tree.select("run", chosenId("run") ?? findings[chosenId("finding")]?.runIndex),
  };
}
