// The tabs and the search box, and `render`, which makes the page show the state.

const views = { timeline: timelineView(), findings: findingsView(), graph: graphView(), coverage: coverageView() };
if (scenarios.length) views.scenarios = scenariosView();
if (checks.length) views.checks = checksView();

/** For each kind of thing that can be chosen: all of that kind, and how to show one. */
const SUBJECTS = {
  run: [runs, showRun],
  finding: [findings, showFinding],
  scenario: [scenarios, showScenario],
  check: [checks, showCheck],
  node: [nodes, showNode],
  field: [fields, showField],
  gaps: [[report.graph.gaps], showGaps],
};
// What each part of the page was last drawn for, and the last search.
const rendered = {};

/** Whether the values that a part of the page depends on have changed since it was drawn. */
function changed(part, ...values) {
  const before = rendered[part];
  rendered[part] = JSON.stringify(values);
  return before !== rendered[part];
}

function startSearch() {
  const key = rendered.query;
  return runSearch(state.q ?? "", Boolean(state.deep), (done) => {
    if (key === rendered.query) $("matches").textContent = `Searching the events… ${Math.round(100 * done)}%`;
    return key === rendered.query;
  });
}

async function render() {
  for (const box of document.querySelectorAll("input[type=checkbox]")) box.checked = Boolean(state[box.name]);
  for (const [name, view] of Object.entries(views)) view.section.hidden = name !== state.view;
  selectTab(views[state.view].tab);
  if (changed("query", state.q, state.deep)) rendered.search = startSearch();
  const pending = rendered.search;
  const search = await pending;
  if (pending !== rendered.search) return;

  $("matches").textContent = search ? `${count(search.runs.size, "run")}${search.deep ? ", searching inside events" : ""}` : "";
  if (changed("lists", rendered.query, state.faulty, state.covered)) {
    for (const view of Object.values(views)) {
      const left = view.filter(search);
      view.counter.textContent = view.size ? ` ${partOf(left, view.size)}` : "";
    }
  }
  views[state.view].select();
  const otherEvent = changed("event", state.event);
  if (changed("detail", state.kind, state.id, rendered.query)) {
    const [all, show] = SUBJECTS[state.kind] ?? [];
    if (show) show(all[state.id], search);
  } else if (otherEvent) detail.showEvent?.();
}

/** What the address does not name, or names wrongly, is the first error or else the first run. */
function followAddress() {
  state = readAddress();
  const failing = !report.ok && findings.length > 0;
  if (!Object.hasOwn(views, state.view)) state.view = failing ? "findings" : "timeline";
  if (!Object.hasOwn(SUBJECTS, state.kind) || !SUBJECTS[state.kind][0][state.id]) {
    const first = report.timeline.find((row) => row[2] != null)?.[2];
    [state.kind, state.id] = failing ? ["finding", 0] : first === undefined ? [] : ["run", first];
  }
  $("search").value = state.q ?? "";
  lastGesture = undefined;
  writeAddress("replaceState");
  render();
}

function start() {
  fill($("notes"), {}, report.notes.map((note) => el("li", {}, note)));
  for (const [name, view] of Object.entries(views)) {
    view.counter = span("dim");
    view.tab = el("button", { role: "tab", "aria-controls": name, onclick: () => go({ view: name }) }, view.title, view.counter);
    view.section = el("section", { id: name, role: "tabpanel", "aria-label": view.title, hidden: "" }, view.content);
    $("tabs").append(view.tab);
    $("views").append(view.section);
  }
  $("tabs").addEventListener("keydown", tabKeys);
  $("search").after(option("deep", "inside events"));
  let pause;
  $("search").addEventListener("input", () => {
    clearTimeout(pause);
    pause = setTimeout(() => go({ q: $("search").value || null }, "typing"), 120);
  });
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === $("search")) return;
    event.preventDefault();
    $("search").focus();
  });
  addEventListener("hashchange", followAddress);
  followAddress();
}

start();
