// The index is read at once. Events are unpacked a chunk at a time, when they are shown or searched.

const report = JSON.parse($("index").textContent);
const { runs, findings } = report;
const chunks = document.querySelectorAll("script.events");

const runOfEvent = [];
runs.forEach((run, index) => {
  Object.assign(run, { index, findings: [] });
  for (const event of run.events) runOfEvent[event] = run;
});
findings.forEach((finding, order) => {
  finding.order = order;
  runs[finding.runIndex]?.findings.push(finding);
});

/** One line of JSON for each event in the chunk. */
async function unpack(chunk) {
  const text = atob(chunks[chunk].textContent);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return (await new Response(stream).text()).split("\n");
}

/** Keeps a number as it was written: JavaScript would show 1.0 as 1, and round a long id. */
function exactNumbers(_key, value, context) {
  return typeof value === "number" && context && JSON.rawJSON ? JSON.rawJSON(context.source) : value;
}

async function eventsOf(run) {
  const events = [];
  let chunk, lines;
  for (const event of run.events) {
    const wanted = report.chunkStarts.findLastIndex((start) => start <= event);
    if (wanted !== chunk) lines = await unpack((chunk = wanted));
    events.push(JSON.parse(lines[event - report.chunkStarts[chunk]], exactNumbers));
  }
  return events;
}

const SEVERITIES = { error: "error", warning: "warning", unchecked: "not evaluated", waived: "waived" };
const isSerious = (finding) => finding.severity === "error" || finding.severity === "warning";

/** A badge with the number of findings, in the colour of the most severe, which is sorted first. */
function badge(some) {
  const serious = some.filter(isSerious);
  if (!serious.length) return null;
  return el("span", { class: `pill ${serious[0].severity}`, title: count(serious.length, "finding") }, figure(serious.length));
}
