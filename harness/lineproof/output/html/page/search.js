// What a search finds. Commas separate terms, and all of them must occur.

const words = (...parts) => parts.filter(Boolean).join("\n");
const literally = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** A term as a pattern. `"retries":3`, `"retries": 3` and `retries: 3` all find the same JSON. */
function patternOf(term) {
  const pair = (_, quote) => (quote ? '"\\s*:\\s*' : '"?\\s*:\\s*"?');
  const forms = [literally(term).replace(/(")?\s*:\s*/g, pair), literally(JSON.stringify(term).slice(1, -1))];
  // "map index 1" must not find map index 10, nor "retries: 3" find 30.
  const whole = /^(iteration|map index|try|trajectory) \d+$|^"?[a-z_]\w*"?\s*:\s*\d+$/i.test(term);
  return new RegExp(`(?:${forms.join("|")})${whole ? "(?!\\d)" : ""}`, "i");
}

const termsOf = (query) => query.split(",").map((term) => term.trim()).filter(Boolean).map(patternOf);
const hasAll = (text, terms) => terms.every((term) => term.test(text));

function wordsOfRun(run) {
  run.words ??= words(run.label, run.id, run.ends, run.scenario, run.dagRun, run.stubbed && "stubbed",
    ...new Set(run.findings.map((finding) => finding.rule)));
  return run.words;
}

/** The runs in whose name or events each term occurs. `proceed` is told of the progress, and can stop the search. */
async function searchEvents(terms, proceed) {
  const missing = new Map(runs.map((run) => [run, terms.filter((term) => !term.test(wordsOfRun(run)))]));
  for (const [chunk, start] of report.chunkStarts.entries()) {
    const lines = await unpack(chunk);
    if (!proceed(chunk / chunks.length)) break;
    lines.forEach((line, at) => {
      const run = runOfEvent[start + at];
      missing.set(run, missing.get(run).filter((term) => !term.test(line)));
    });
  }
  return runs.filter((run) => !missing.get(run).length);
}

/** The terms, the runs that match, and whether that took a look inside the events. Null for no search. */
async function runSearch(query, insideEvents, proceed) {
  const terms = termsOf(query);
  if (!terms.length) return null;
  const named = runs.filter((run) => hasAll(wordsOfRun(run), terms));
  const deep = insideEvents || !named.length;
  return { terms, deep, runs: new Set(deep ? await searchEvents(terms, proceed) : named) };
}
