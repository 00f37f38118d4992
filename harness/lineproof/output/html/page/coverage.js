// Which fields of the events an expectation checked.

function coverageView() {
  if (!report.coverage) {
    const advice = "No expected file was given, so no expectation covers any field. Pass --expected, or write one with lineproof record.";
    return { title: "Coverage", content: [nothing(advice)], filter() {}, shown() {} };
  }
  const { fields } = report.coverage;
  const rows = [];
  let heading;
  for (const field of fields) {
    if (heading?.group !== field.group) rows.push((heading = { depth: 0, group: field.group, seen: 0, checked: 0 }));
    heading.seen++;
    heading.checked += field.checked > 0;
    rows.push({ depth: 1, ...field });
  }
  const never = fields.filter((field) => !field.checked).length;
  const partly = fields.filter((field) => field.checked && field.checked < field.seen).length;
  const tree = new Tree({
    rows, height: 24, name: "Fields",
    label: (row) => (row.depth ? el("span", { class: "mono clip", title: row.path }, row.path) : span("label clip", row.group)),
    rest: (row) => [
      el("div", { class: "meter" }, el("div", { style: { width: `${(100 * row.checked) / row.seen}%` } })),
      span("figure wide", `${figure(row.checked)} of ${count(row.seen, row.depth ? "value" : "field")}`),
    ],
    choose: (row) => row.depth && showRun(runOfEvent[row.event], { eventIndex: runOfEvent[row.event].events.indexOf(row.event), focus: row.keys }),
    empty: () => (last ? "No field matches." : "Every field is covered, at least in part."),
  });
  const all = el("input", { type: "checkbox", onchange: () => filter(last) });
  let last;
  function filter(search) {
    last = search;
    tree.filter((row) => row.depth && (all.checked || !row.checked) && (!search || holdsAll(words(row.group, row.path), search.terms)));
  }
  const summary = span("clip grow", `${count(fields.length, "field")}: ${figure(never)} not covered, ${figure(partly)} covered in part`);
  return {
    title: "Coverage",
    content: [el("div", { class: "bar-top" }, summary, el("label", {}, all, " show covered fields too")), tree.element],
    filter,
    shown: () => tree.draw(),
  };
}
