// Which fields of the events an expectation checked. The counts are those of the runs that the search found.

const fields = (report.coverage?.fields ?? []).map((field, index) => ({ ...field, index, depth: 1, text: field.path }));

/** Give each field its counts in these runs, and an event that has it: unchecked, if there is such an event. */
function countFields(some) {
  const { tallies, tallyOfEvent } = report.coverage;
  const used = new Map();
  for (const run of some) {
    for (const event of run.events) {
      if (!used.has(tallyOfEvent[event])) used.set(tallyOfEvent[event], { event, times: 0 });
      used.get(tallyOfEvent[event]).times++;
    }
  }
  for (const field of fields) Object.assign(field, { seen: 0, checked: 0, event: null });
  for (const [tally, { event, times }] of used) {
    for (const [index, seen, checked] of tallies[tally]) {
      const field = fields[index];
      if (!field.seen || (checked < seen && field.checked === field.seen)) field.event = event;
      field.seen += seen * times;
      field.checked += checked * times;
    }
  }
}

/** The paths in a value that fit a field's shape, in which null stands for any key. */
function pathsOfShape(value, [step, ...rest]) {
  if (step === undefined) return [[]];
  const keys = isBranch(value) ? Object.keys(value).filter((key) => step === null || key === step) : [];
  return keys.flatMap((key) => pathsOfShape(value[key], rest).map((path) => [key, ...path]));
}

function showField(field, search) {
  if (field.event === null) return showAbout(field.path, nothing("No run that matches the search has this field."));
  function locate(event, covered) {
    const checked = new Set(covered.map(keyOf));
    const paths = pathsOfShape(event, field.shape);
    return paths.find((path) => path.every((_, i) => !checked.has(keyOf(path.slice(0, i + 1))))) ?? paths[0];
  }
  const run = runOfEvent[field.event];
  return showRun(run, search, { eventIndex: run.events.indexOf(field.event), locate });
}

function coverageView() {
  if (!report.coverage) {
    const advice = "No expected file was given, so no expectation covers any field. Pass --expected, or write one with lineproof record.";
    return { title: "Coverage", content: [nothing(advice)], filter() {}, select() {} };
  }
  const rows = [];
  let heading;
  for (const field of [...fields].sort((a, b) => a.group.localeCompare(b.group, "en") || a.path.localeCompare(b.path, "en"))) {
    if (heading?.text !== field.group) rows.push((heading = { depth: 0, text: field.group, fields: [] }));
    heading.fields.push(field);
    rows.push(field);
  }
  let listed;
  const tree = new Tree({
    rows, height: 24, name: "Fields",
    label: (row) => tree.nameOf(row, row.depth ? "mono" : "label"),
    rest: (row) => [
      el("div", { class: "meter" }, el("div", { style: { width: `${(100 * row.checked) / row.seen}%` } })),
      span("figure wide", `${figure(row.checked)} of ${count(row.seen, row.depth ? "value" : "field")}`),
    ],
    subject: (row) => row.depth > 0 && ["field", row.index],
    empty: () => (listed.size ? "Every field is covered, at least in part." : "No field matches."),
  });
  const summary = span("clip grow");
  return {
    title: "Coverage",
    content: [el("div", { class: "bar-top" }, summary, option("covered", "show covered fields too")), tree.element],
    filter(search) {
      // Terms that name no run may name fields.
      const named = search?.deep ? fields.filter((field) => hasAll(words(field.group, field.path), search.terms)) : [];
      const byRun = search && !named.length;
      countFields(byRun ? search.runs : runs);
      listed = new Set(named.length ? named : fields.filter((field) => field.seen));
      for (const group of rows.filter((row) => row.fields)) {
        const own = group.fields.filter((field) => listed.has(field));
        Object.assign(group, { seen: own.length, checked: own.filter((field) => field.checked).length });
      }
      const never = [...listed].filter((field) => !field.checked).length;
      const partly = [...listed].filter((field) => field.checked && field.checked < field.seen).length;
      summary.textContent = `${count(listed.size, "field")}${byRun ? ` in ${count(search.runs.size, "run")}` : ""}: ` +
        `${figure(never)} not covered, ${figure(partly)} covered in part`;
      tree.filter((row) => listed.has(row) && (state.covered || !row.checked));
    },
    select: () => tree.select("field", chosenId("field")),
  };
}
