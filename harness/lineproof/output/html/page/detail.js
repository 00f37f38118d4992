// The right-hand pane: a run with its findings and events, or whatever else was chosen.

const detail = { ticket: 0, showEvent: null };

function showAbout(title, ...content) {
  const hadFocus = $("detail").contains(document.activeElement);
  Object.assign(detail, { ticket: detail.ticket + 1, showEvent: null });
  const heading = el("h2", {}, title);
  $("detail").replaceChildren(el("div", { class: "about" }, heading, ...content));
  if (hadFocus) moveFocusTo(heading);
}

/** A list under a heading, or nothing if it is empty. */
const section = (title, items, render) =>
  items.length > 0 && [el("h3", {}, title), el("ul", {}, paged(items, 100, (one) => el("li", {}, render(one))))];

/** `withRun` names the finding's run and links to it, for a card that is shown away from that run. */
function card(finding, withRun) {
  const side = (name, text) => el("div", {}, span("dim", name), el("pre", {}, text ?? "–"));
  const open = () => choose("finding", finding.order);
  const run = runs[finding.runIndex];
  const subject = withRun && (run ? link(run.label, open) : finding.run ?? finding.job);
  const path = finding.path && span("mono", finding.keys ? link(finding.path, open) : finding.path);
  return el("div", { class: `card ${finding.severity}` },
    el("b", {}, finding.rule), span("dim", ` · ${SEVERITIES[finding.severity]}`), subject && [span("dim", " · "), subject],
    el("p", {}, finding.message),
    (finding.expected ?? finding.actual) != null &&
      el("div", { class: "versus" }, side("expected", finding.expected), side("actual", finding.actual)),
    facts([["path", path], ["expected in", finding.location], ["event", !finding.keys && finding.event], ["to fix", finding.hint]]),
    finding.detail && el("pre", {}, finding.detail));
}

function showFinding(finding, search) {
  const run = runs[finding.runIndex];
  if (run) showRun(run, search, { finding });
  else showAbout(finding.run ?? finding.job ?? finding.scenario ?? "The capture", card(finding));
}

const STUBS = { returns: "a stub returned a value", raises: "a stub raised an error", skips: "a stub skipped the task" };

/** What one database recorded of a run. */
function auditTable({ connection, caveat, accesses }) {
  const remarks = (one) => [one.optional && "lineage may leave it out", !one.certain && "perhaps by another task"].filter(Boolean).join("; ");
  const row = (one) => el("tr", {}, el("td", {}, one.kind), el("td", {}, one.table, el("div", { class: "dim" }, remarks(one))),
    el("td", { class: "mono statement" }, one.statement));
  const head = el("tr", {}, ["access", "table", "first statement"].map((name) => el("th", {}, name)));
  return el("div", { class: "audit" }, el("h3", {}, `Audit of ${connection}`), caveat && el("p", {}, caveat),
    accesses.length ? el("table", {}, head, paged(accesses, 50, row)) : !caveat && el("p", {}, "It used no table."));
}

function describeRun(run, lead) {
  const ordered = lead ? [lead, ...run.findings.filter((other) => other !== lead)] : run.findings;
  const timed = run.began != null && new Date(run.began * 1000);
  showAbout(run.label,
    facts([
      ["runId", run.id && span("mono", run.id)],
      ["ran", timed && `${timed.toISOString().slice(0, -1).replace("T", " ")} UTC for ${duration(run.ended - run.began)}, ${run.ends ?? "no terminal event"}`],
      ["DAG run", run.dagRun],
      ["ledger", run.ledger],
      ["stubbed", run.stubbed && `${STUBS[run.stubbed] ?? run.stubbed}; the task's own code did not run`],
      ["iteration", run.inferred && "inferred from the order in time, since there is no ledger"],
      ["scenario", report.scenarios.length > 1 && run.scenario],
    ]),
    paged(ordered, 10, (one) => card(one)),
    (run.audits ?? []).map(auditTable));
}

/** `target` is what to open first: a finding, or an event's index and a function that gives a path in that event. */
async function showRun(run, search, target = {}) {
  const lead = target.finding ?? (target.locate ? null : run.findings.find(isSerious));
  describeRun(run, lead);
  const ticket = detail.ticket;
  const events = await eventsOf(run);
  if (ticket !== detail.ticket) return;

  const terms = search?.deep ? search.terms.filter((term) => state.deep || !term.test(wordsOfRun(run))) : [];
  const matching = events.findIndex((event) => terms.some((term) => term.test(JSON.stringify(event))));
  const first = target.eventIndex ?? target.finding?.eventIndex ?? (matching >= 0 ? matching : lead?.eventIndex ?? 0);
  const findingsOf = (index) => run.findings.filter((one) => one.eventIndex === index);
  const tabs = events.map((event, index) => el("button", { role: "tab", onclick: () => go({ event: String(index) }) },
    typeof event.eventType === "string" ? shorten(event.eventType, 20) : "event", " ", badge(findingsOf(index))));
  const place = span("clip grow");
  let index, view = el("div");
  const copy = link("Copy", () => navigator.clipboard.writeText(JSON.stringify(events[index], null, 2))
    .then(() => "Copied", () => "Copying is not allowed here").then((text) => (copy.textContent = text)));
  const tabList = el("div", { role: "tablist", "aria-label": "Events", onkeydown: tabKeys }, tabs);
  $("detail").append(el("div", { class: "bar-top" }, tabList, place, navigator.clipboard && copy), view);

  detail.showEvent = () => {
    index = state.event && events[Number(state.event)] ? Number(state.event) : first;
    const covered = report.coverage?.paths[report.coverage.pathsOfEvent[run.events[index]]] ?? [];
    const pointAt = index === first ? target.locate?.(events[index], covered) ?? target.finding?.keys : undefined;
    const next = jsonView(events[index], { placed: findingsOf(index).filter((one) => one.keys), covered, pointAt, terms });
    view.replaceWith(next);
    view = next;
    selectTab(tabs[index]);
    const [file, line] = report.places[run.events[index]];
    place.title = `${report.files[file]}${line == null ? "" : `:${line}`}`;
    place.textContent = place.title.split("/").at(-1);
    copy.textContent = "Copy";
    const marked = [".pointed", ".hit", ".remark:is(.error, .warning)"].map((selector) => view.querySelector(selector)).find(Boolean);
    if (marked) view.scrollTop = marked.getBoundingClientRect().top - view.getBoundingClientRect().top - view.clientHeight / 3;
  };
  detail.showEvent();
}
