// The heading, the tabs, the search box, and the address, which names what is shown.

const views = { timeline: timelineView(), findings: findingsView(), graph: graphView(), coverage: coverageView() };
if (report.scenarios.length) views.scenarios = scenariosView();
let current;

function openView(name) {
  current = name;
  for (const [other, view] of Object.entries(views)) {
    view.section.hidden = other !== name;
    view.tab.setAttribute("aria-selected", other === name);
  }
  views[name].shown();
  remember();
}

function remember() {
  const chosen = detail.finding ? `/finding/${detail.finding.order}` : detail.run ? `/run/${runs.indexOf(detail.run)}` : "";
  try {
    if (current) history.replaceState(null, "", `#${current}${chosen}`);
  } catch {
    // A sandboxed frame, as some CI systems use, has no address to change.
  }
}

function followAddress() {
  const [name, kind, index] = location.hash.slice(1).split("/");
  const gravest = findings[0]?.severity === "error" && findings[0];
  const finding = kind === "finding" ? findings[index] : !kind && gravest;
  const run = runs[kind === "run" ? index : report.timeline.find((row) => row[2] != null)?.[2]];
  if (finding) showFinding(finding);
  else if (run) showRun(run);
  openView(Object.hasOwn(views, name) ? name : gravest ? "findings" : "timeline");
}

let searches = 0;
async function search() {
  const ticket = ++searches;
  const terms = termsOf($("search").value);
  let found = new Set(terms.length ? runs.filter((run) => holdsAll(wordsOfRun(run), terms)) : []);
  const deep = terms.length > 0 && ($("deep").checked || !found.size);
  if (deep) {
    // These need no runs, so they need not wait.
    for (const view of [views.coverage, views.scenarios]) view?.filter({ terms });
    found = await searchEvents(terms, (done) => {
      if (ticket === searches) $("matches").textContent = `Searching the events… ${Math.round(100 * done)}%`;
      return ticket === searches;
    });
    if (ticket !== searches) return;
  }
  detail.terms = deep ? terms : [];
  $("matches").textContent = terms.length ? `${count(found.size, "run")}${deep ? ", searching inside events" : ""}` : "";
  for (const view of Object.values(views)) view.filter(terms.length ? { terms, runs: found } : null);
}

function start() {
  fill($("verdict"), { class: `pill ${report.ok ? "passed" : "failed"}` }, [report.ok ? "Passed" : "Failed"]);
  const tally = (severity) => findings.filter((finding) => finding.severity === severity).length;
  $("summary").textContent = [
    ...["error", "warning", "unchecked", "waived"].map((severity) => tally(severity) && gravity(tally(severity), severity)),
    count(runs.filter((run) => run.id).length, "run"), count(report.places.length, "event"), ...report.versions,
  ].filter(Boolean).join(" · ");
  const enriched = report.scenarios.filter((scenario) => scenario.enriched).map((scenario) => scenario.name);
  const notes = [enriched.length && `The loop-facts add-on enriched the events of ${enriched.join(", ")}.`, ...report.notes];
  fill($("notes"), {}, notes.filter(Boolean).map((note) => el("li", {}, note)));
  for (const [name, view] of Object.entries(views)) {
    view.tab = el("button", { role: "tab", onclick: () => openView(name) }, view.title, view.size > 0 && span("dim", ` ${figure(view.size)}`));
    view.section = el("section", { id: name, role: "tabpanel", hidden: "" }, view.content);
    $("tabs").append(view.tab);
    $("views").append(view.section);
    view.filter(null);
  }
  let pause;
  $("search").addEventListener("input", () => {
    clearTimeout(pause);
    pause = setTimeout(search, 120);
  });
  $("deep").addEventListener("change", search);
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === $("search")) return;
    event.preventDefault();
    $("search").focus();
  });
  addEventListener("hashchange", followAddress);
  followAddress();
}

start();
