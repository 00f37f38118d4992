// Each top-level row has a time scale of its own: DAG runs can be days apart, and last seconds.

function timelineView() {
  const rows = report.timeline.map(([depth, label, run, began, ended]) => ({ depth, label, run: runs[run], began, ended }));
  const percent = (row, seconds) => `${(100 * seconds) / (row.root.ended - row.root.began || 1)}%`;
  const axis = el("div", { class: "track" });

  function bar(row) {
    const { began, ended } = row.run ?? row;
    if (began == null) return [el("div", { class: "track" }), span("figure")];
    const style = { left: percent(row, began - row.root.began), width: percent(row, ended - began) };
    const outcome = row.run ? row.run.ends ?? "open" : "group";
    return [el("div", { class: "track" }, el("div", { class: `span ${outcome}`, style })), span("figure", duration(ended - began))];
  }

  function label({ label, run, below, folded }) {
    const outcome = run?.id && run.ends !== "COMPLETE" && span(`outcome ${run.ends ?? "open"}`, run.ends ?? "no end");
    const own = run?.findings ?? [];
    const hidden = folded && below ? [...own, ...below].sort((a, b) => a.order - b.order) : own;
    return [el("span", { class: "label clip", title: run?.label ?? label }, label), outcome, badge(hidden)];
  }

  const tree = new Tree({
    rows, label, height: 24, name: "Runs", rest: bar,
    choose: (row) => row.run && showRun(row.run),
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

  const faulty = el("input", { type: "checkbox", onchange: () => filter(last) });
  let last;
  function filter(search) {
    last = search;
    const keep = ({ run }) => run && (!search || search.runs.has(run)) && (!faulty.checked || badge(run.findings));
    tree.filter(search || faulty.checked ? keep : null);
  }
  const tools = el("div", { class: "name clip" },
    link("Fold", () => tree.foldAll(true)), "·", link("Unfold", () => tree.foldAll(false)),
    findings.length > 0 && el("label", {}, faulty, " with findings"));
  return {
    title: "Timeline",
    content: [el("div", { class: "bar-top" }, tools, axis, span("figure", "took")), tree.element],
    filter,
    shown: () => tree.reveal(detail.run && rows.find((row) => row.run === detail.run)),
  };
}
