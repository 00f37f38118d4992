// The right-hand pane: a run with its findings and events, or whatever else was chosen.

const detail = { ticket: 0, terms: [], run: null, finding: null };

function showAbout(...content) {
  Object.assign(detail, { ticket: detail.ticket + 1, run: null, finding: null });
  $("detail").replaceChildren(el("div", { class: "about" }, ...content));
}

function card(finding, locate) {
  const side = (name, text) => el("div", {}, span("dim", name), el("pre", {}, text ?? "–"));
  const path = finding.path && span("mono", locate ? link(finding.path, locate) : finding.path);
  return el("div", { class: `card ${finding.severity}` },
    el("b", {}, finding.rule), span("dim", ` · ${finding.severity}`),
    el("p", {}, finding.message),
    (finding.expected ?? finding.actual) != null &&
      el("div", { class: "versus" }, side("expected", finding.expected), side("actual", finding.actual)),
    facts([["path", path], ["expected in", finding.location], ["event", !locate && finding.event], ["to fix", finding.hint]]),
    finding.detail && el("pre", {}, finding.detail));
}

function showFinding(finding) {
  const run = runs[finding.runIndex];
  if (run) showRun(run, { finding });
  else showAbout(el("h2", {}, finding.run ?? finding.job ?? finding.scenario ?? "The capture"), card(finding));
  detail.finding = finding;
  remember();
}

async function showRun(run, { finding, eventIndex, focus } = {}) {
  const lead = finding ?? (focus ? null : run.findings.find(isSerious));
  const ordered = lead ? [lead, ...run.findings.filter((other) => other !== lead)] : run.findings;
  const timed = run.began != null && new Date(run.began * 1000);
  showAbout(
    el("h2", {}, run.label),
    facts([
      ["runId", run.id && span("mono", run.id)],
      ["ran", timed && `${timed.toISOString().slice(0, -1).replace("T", " ")} UTC for ${duration(run.ended - run.began)}, ${run.ends ?? "no terminal event"}`],
      ["DAG run", run.dagRun],
      ["ledger", run.ledger],
      ["iteration", run.inferred && "inferred from the order in time, for want of a ledger"],
      ["scenario", report.scenarios.length > 1 && run.scenario],
    ]),
    inPortions(ordered, 10, (one) => card(one, one.keys && (() => showEvent(one.eventIndex, one.keys)))),
  );
  detail.run = run;
  remember();
  const ticket = detail.ticket;
  const events = await eventsOf(run);
  if (ticket !== detail.ticket) return;

  function showEvent(index, path) {
    const on = (i) => run.findings.filter((one) => one.eventIndex === i);
    const tab = (event, i) => el("button", { role: "tab", "aria-selected": i === index, onclick: () => showEvent(i) },
      typeof event.eventType === "string" ? shorten(event.eventType, 20) : "event", " ", badge(on(i)));
    const view = jsonView(events[index], {
      placed: on(index).filter((one) => one.keys),
      covered: report.coverage?.paths[report.coverage.ofEvent[run.events[index]]] ?? [],
      pointAt: path,
      terms: detail.terms,
    });
    const copy = link("Copy", async () => {
      await navigator.clipboard.writeText(JSON.stringify(events[index], null, 2));
      copy.textContent = "Copied";
    });
    const [file, line] = report.places[run.events[index]];
    const place = `${report.files[file]}${line == null ? "" : `:${line}`}`;
    const bar = el("div", { class: "bar-top" },
      el("div", { role: "tablist" }, inPortions(events.map((event, i) => [event, i]), Math.max(50, index + 1), (pair) => tab(...pair))),
      el("span", { class: "clip grow", title: place }, place.split("/").at(-1)), navigator.clipboard && copy);
    $("detail").replaceChildren($("detail").firstChild, bar, view);
    const target = [".pointed", ".remark:is(.error, .warning)", ".hit"].map((selector) => view.querySelector(selector)).find(Boolean);
    if (target) view.scrollTop = target.getBoundingClientRect().top - view.getBoundingClientRect().top - view.clientHeight / 3;
  }

  const searched = events.findIndex((event) => detail.terms.some((term) => JSON.stringify(event).toLowerCase().includes(term)));
  showEvent(eventIndex ?? lead?.eventIndex ?? Math.max(searched, 0), focus ?? lead?.keys);
}
