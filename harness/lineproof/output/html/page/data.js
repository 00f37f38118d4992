// The index is read at once. Events are unpacked a chunk at a time, when they are shown or searched.

const report = JSON.parse($("index").textContent);
const { runs, findings } = report;
const chunks = document.querySelectorAll("script.events");

const runOfEvent = [];
for (const run of runs) {
  run.findings = [];
  for (const event of run.events) runOfEvent[event] = run;
}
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

const words = (...parts) => parts.filter(Boolean).join("\n").toLowerCase();
const termsOf = (query) => query.toLowerCase().split(",").map((term) => term.trim()).filter(Boolean);

/** "map index 1" must not find map index 10. */
function holds(text, term) {
  return /^(iteration|map index|try|trajectory) \d+$/.test(term)
    ? new RegExp(`${term}(?!\\d)`).test(text)
    : text.includes(term);
}
const holdsAll = (text, terms) => terms.every((term) => holds(text, term));

function wordsOfRun(run) {
  run.words ??= words(run.label, run.id, run.ends, run.scenario, run.dagRun, ...new Set(run.findings.map((f) => f.rule)));
  return run.words;
}

/** The runs in whose name or events each term occurs. `goOn` hears of the progress, and can stop it. */
async function searchEvents(terms, goOn) {
  const found = new Set();
  const escaped = terms.map((term) => JSON.stringify(term).slice(1, -1));
  for (const [chunk, start] of report.chunkStarts.entries()) {
    const lines = await unpack(chunk);
    if (!goOn(chunk / chunks.length)) break;
    lines.forEach((line, at) => {
      const [run, text] = [runOfEvent[start + at], line.toLowerCase()];
      const occurs = (term, i) => holds(wordsOfRun(run), term) || text.includes(term) || (escaped[i] !== term && text.includes(escaped[i]));
      if (terms.every(occurs)) found.add(run);
    });
  }
  return found;
}

const isSerious = (finding) => finding.severity === "error" || finding.severity === "warning";

/** A badge with the number of findings, in the colour of the gravest. They are sorted gravest first. */
function badge(some) {
  const serious = some.filter(isSerious);
  if (!serious.length) return null;
  return el("span", { class: `pill ${serious[0].severity}`, title: count(serious.length, "finding") }, figure(serious.length));
}
