// The lineage graph's jobs, datasets and columns, and what the right-hand pane says of each.

const nodes = report.graph.nodes.map((node, index) =>
  ({ ...node, index, runs: (node.runs ?? []).map((run) => runs[run]), edges: [], columns: [] }));
const edges = report.graph.edges.map(([from, to, kind]) => ({ from: nodes[from], to: nodes[to], kind }));
for (const edge of edges) for (const end of new Set([edge.from, edge.to])) end.edges.push(edge);
for (const node of nodes.filter((one) => one.kind === "column")) {
  const dataset = nodes[node.dataset];
  Object.assign(node, { dataset, name: `${dataset.name}.${node.label}`, namespace: dataset.namespace });
  dataset.columns.push(node);
}

/** The nodes at the `end` ("from" or "to") of a node's edges of one kind. */
function neighbours(node, kind, end) {
  const own = end === "from" ? "to" : "from";
  return node.edges.filter((edge) => edge.kind === kind && edge[own] === node).map((edge) => edge[end]);
}

/** A column, with all that it comes from and all that it feeds. */
function columnLineage(column) {
  return ["from", "to"].flatMap((end) => {
    const reached = new Set([column]);
    for (const node of reached) for (const other of neighbours(node, "column", end)) reached.add(other);
    return [...reached];
  });
}

const chooseNode = (node, gesture) =>
  go({ view: "graph", kind: "node", id: node.index, event: null, columns: node.kind === "column" ? "1" : null }, gesture);
const nodeLink = (node, text = node.name) => link(text, () => chooseNode(node));

function columnTable(columns) {
  const row = (column) => el("tr", {}, el("td", {}, nodeLink(column, column.label)),
    el("td", {}, neighbours(column, "column", "from").map((source) => nodeLink(source))));
  const head = el("tr", {}, el("th", {}, "name"), el("th", {}, "comes from"));
  return columns.length > 0 && [el("h3", {}, "Columns"), el("table", {}, head, paged(columns, 200, row))];
}

function showNode(node) {
  const linked = (title, kind, end) => section(title, neighbours(node, kind, end), (other) => nodeLink(other));
  const isDataset = node.kind === "dataset";
  showAbout(node.name,
    facts([["namespace", node.namespace], ["dataset", node.dataset && nodeLink(node.dataset)],
      ["also named", node.aliases?.join("\n")], ["operator", node.operator]]),
    linked(isDataset ? "Written by" : "Reads", "data", "from"), linked(isDataset ? "Read by" : "Writes", "data", "to"),
    linked("Comes from", "column", "from"), linked("Feeds", "column", "to"),
    linked("Rows are filtered, joined or sorted by", "indirect", "from"), linked("Filters, joins or sorts", "indirect", "to"),
    linked("Runs after", "order", "from"), linked("Runs before", "order", "to"),
    linked("Started by", "parent", "from"), linked("Starts", "parent", "to"),
    columnTable(node.columns),
    section("Runs", node.runs, (run) =>
      [link(run.label, () => choose("run", run.index)), span("dim", ` ${run.ends ?? "no end"} `), badge(run.findings)]));
}

function showGaps() {
  showAbout("Gaps in the lineage", report.graph.gaps.map(([title, lines]) => section(title, lines, (line) => line)));
}
