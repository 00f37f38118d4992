// An event as a folding tree, with each finding at its path. A path is a list of keys.

const isBranch = (value) => value !== null && typeof value === "object" && !JSON.isRawJSON?.(value);
const keyOf = (path) => JSON.stringify(path.map(String));
const isQuiet = (key) => key === "_producer" || key === "_schemaURL";

function remark(finding) {
  const versus = finding.expected != null ? `expected ${finding.expected}` : finding.message;
  const text = finding.missing ? `${finding.missing} is missing: ${versus}` : versus;
  return el("div", { class: `remark ${finding.severity}` }, shorten(text, 300));
}

/** Where a path leads in an event: to its field, or to the last branch on the way and what is missing there. */
function follow(data, path) {
  let reached = 0;
  for (let value = data; reached < path.length && isBranch(value) && Object.hasOwn(value, path[reached]); reached++) {
    value = value[path[reached]];
  }
  return { keys: path.slice(0, reached), missing: path.slice(reached).join(".") };
}

/** The paths at which a term occurs: in a key, in a value, or across both, as `"retries": 3` does. */
function matchingPaths(value, terms, path = []) {
  return Object.entries(value).flatMap(([key, child]) => {
    const here = [...path, key];
    const line = `${JSON.stringify(key)}:${JSON.stringify(child)}`;
    const found = terms.filter((term) => term.test(line));
    if (!found.length) return [];
    const deeper = isBranch(child) ? matchingPaths(child, found, here) : [];
    return deeper.length && !found.some((term) => term.test(key)) ? deeper : [here, ...deeper];
  });
}

/** `covered` holds the paths that an expectation checked, `pointAt` the path to open, `terms` what was searched. */
function jsonView(data, { placed, covered, pointAt, terms }) {
  const located = placed.map((finding) => ({ ...finding, ...follow(data, finding.keys) }));
  const focus = pointAt && follow(data, pointAt).keys;
  const remarks = new Map();
  for (const finding of located) {
    const key = keyOf(finding.keys);
    if (!remarks.has(key)) remarks.set(key, []);
    remarks.get(key).push(finding);
  }
  const checked = new Set(covered.map(keyOf));
  const opened = new Set();
  const matches = terms.length ? matchingPaths(data, terms) : [];
  const hits = new Set(matches.map(keyOf));
  for (const path of [focus ?? [], ...located.map((finding) => finding.keys), ...matches.slice(0, 50)]) {
    path.forEach((_, i) => opened.add(keyOf(path.slice(0, i + 1))));
  }
  let budget = 1500; // lines that are drawn before anyone unfolds more

  function children(value, path, isCovered) {
    const entries = Object.entries(value);
    const wanted = entries.findLastIndex(([key]) => opened.has(keyOf([...path, key])));
    const render = ([key, child]) => node(key, child, [...path, key], isCovered);
    return paged(entries, Math.max(200, wanted + 1), render);
  }

  function node(key, value, path, aboveCovered) {
    budget--;
    const id = keyOf(path);
    const isCovered = aboveCovered || checked.has(id);
    const here = remarks.get(id) ?? [];
    const classes = ["line", isQuiet(key) && "quiet", focus && id === keyOf(focus) && "pointed", hits.has(id) && "hit"];
    if (here.some((finding) => !finding.missing)) classes.push("flagged", here[0].severity);
    const line = (tag, more, ...content) =>
      el(tag, { class: [...classes, ...more].filter(Boolean).join(" ") }, span("key", `${key}: `), content);

    const size = isBranch(value) ? Object.keys(value).length : 0;
    if (!size) {
      const text = JSON.stringify(value);
      const shown = el("span", { class: typeof value === "string" ? "string" : "number", title: isQuiet(key) ? text : null }, shorten(text, 2000));
      if (text.length > 2000) shown.append(" ", link("Show all", () => (shown.replaceChildren(text), moveFocusTo(shown))));
      return el("div", {}, line("div", [isCovered && "covered"], shown), here.slice(0, 5).map(remark));
    }
    const body = el("div");
    const build = () => body.firstChild || fill(body, {}, [here.slice(0, 5).map(remark), children(value, path, isCovered)]);
    const brackets = span("dim", Array.isArray(value) ? `[${size}]` : `{${size}}`);
    const details = el("details", { ontoggle: build }, line("summary", [], brackets), body);
    if (opened.has(id) || budget > 0) {
      details.open = true;
      build();
    }
    return details;
  }

  return el("div", { class: "json", role: "tabpanel" }, (remarks.get(keyOf([])) ?? []).slice(0, 5).map(remark), children(data, [], checked.has(keyOf([]))));
}
