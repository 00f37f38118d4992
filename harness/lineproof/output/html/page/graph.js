// Jobs and datasets. More than a person can read are not drawn: a search picks the part to see.

const MOST_NODES = 400;
const MOST_EDGES = 2000;

function graphView() {
  const nodes = report.graph.nodes.map((node) => ({ ...node, runs: node.runs.map((index) => runs[index]), edges: [] }));
  const edges = report.graph.edges.map(([from, to, kind]) => ({ from: nodes[from], to: nodes[to], kind }));
  for (const edge of edges) for (const end of [edge.from, edge.to]) end.edges.push(edge);
  const canvas = el("div", { class: "canvas" });
  const caption = span("clip grow");
  let search, stale, picture, size;
  let scale = 1;
  let drawn = new Map();

  function describe(node) {
    for (const [thing, element] of drawn) element.classList.toggle("lit", [thing, thing.from, thing.to].includes(node));
    const list = (title, items, render) =>
      items.length > 0 && [el("h3", {}, title), el("ul", {}, inPortions(items, 100, (one) => el("li", {}, render(one))))];
    const neighbours = (title, kind, end) => list(title,
      node.edges.filter((edge) => edge.kind === kind && edge[end] !== node).map((edge) => edge[end]),
      (other) => link(other.name, () => describe(other)));
    const isDataset = node.kind === "dataset";
    showAbout(el("h2", {}, node.name), facts([["namespace", node.namespace]]),
      neighbours(isDataset ? "Written by" : "Reads", "data", "from"),
      neighbours(isDataset ? "Read by" : "Writes", "data", "to"),
      neighbours("Runs after", "order", "from"), neighbours("Runs before", "order", "to"),
      neighbours("Started by", "parent", "from"), neighbours("Starts", "parent", "to"),
      list("Runs", node.runs, (run) => [link(run.label, () => showRun(run)), span("dim", ` ${run.ends ?? "no end"} `), badge(run.findings)]));
  }

  function box(node, { x, y }) {
    const errors = node.runs.flatMap((run) => run.findings).filter((finding) => finding.severity === "error").length;
    const isDataset = node.kind === "dataset";
    const ran = node.runs.length ? count(node.runs.length, "run") : "no runs";
    const under = isDataset ? node.namespace : [node.kind, ran, errors && count(errors, "error")].filter(Boolean).join(" · ");
    // The end of a long name tells more than its beginning.
    const title = node.label.length > 22 ? `…${node.label.slice(-21)}` : node.label;
    return svg("g", {
      class: `node ${isDataset ? "dataset" : "job"} ${errors ? "error" : ""}`, transform: `translate(${x},${y})`,
      tabindex: 0, role: "button", onclick: () => describe(node), onkeydown: (event) => event.key === "Enter" && describe(node),
    },
      svg("title", {}, node.name),
      svg("rect", { y: -BOX.height / 2, width: BOX.width, height: BOX.height, rx: isDataset ? BOX.height / 2 : 4 }),
      svg("text", { x: BOX.width / 2, y: -2 }, title), svg("text", { x: BOX.width / 2, y: 12 }, shorten(under, 26)));
  }

  function wanted() {
    if (!search) return nodes;
    const named = nodes.filter((node) => holdsAll(words(node.name, node.namespace), search.terms));
    const found = named.length ? named : nodes.filter((node) => node.runs.some((run) => search.runs.has(run)));
    return [...new Set([...found, ...found.flatMap((node) => node.edges.flatMap((edge) => [edge.from, edge.to]))])];
  }

  function draw() {
    stale = false;
    const all = wanted();
    const kept = new Set(all.slice(0, MOST_NODES));
    const between = edges.filter((edge) => kept.has(edge.from) && kept.has(edge.to));
    const datasets = all.filter((node) => node.kind === "dataset").length;
    caption.textContent = kept.size < all.length || between.length > MOST_EDGES
      ? `Showing a part of ${figure(all.length)} jobs and datasets. Search to see others.`
      : `${count(all.length - datasets, "job")}, ${count(datasets, "dataset")}. Blue: data. Grey: task order. Dashed: parent.`;
    size = layOutGraph([...kept], between.slice(0, MOST_EDGES));
    drawn = new Map([
      ...[...size.routes].map(([edge, route]) => [edge, svg("path", { class: `edge ${edge.kind}`, d: routePath(route), "marker-end": "url(#arrow)" })]),
      ...[...size.boxes].map(([node, place]) => [node, box(node, place)]),
    ]);
    const arrow = svg("marker", { id: "arrow", markerUnits: "userSpaceOnUse", markerWidth: 7, markerHeight: 7, refX: 7, refY: 3.5, orient: "auto" },
      svg("path", { d: "M0,0 L7,3.5 L0,7 z" }));
    picture = svg("svg", { viewBox: `0 0 ${size.width} ${size.height}` }, arrow, [...drawn.values()]);
    canvas.replaceChildren(kept.size ? picture : nothing("No job or dataset matches."));
    zoom(Math.max(0.75, fitting()));
  }

  const fitting = () => Math.min(1, (canvas.clientWidth - 16) / size.width);
  function zoom(to) {
    scale = Math.min(3, Math.max(0.05, to));
    fill(picture, { width: size.width * scale, height: size.height * scale }, []);
  }

  const tools = [link("Zoom out", () => zoom(scale / 1.25)), link("Zoom in", () => zoom(scale * 1.25)), link("Fit", () => zoom(fitting()))];
  return {
    title: "Graph",
    content: [el("div", { class: "bar-top" }, caption, tools), canvas],
    filter(next) {
      [search, stale] = [next, true];
      if (canvas.clientWidth) draw();
    },
    shown: () => stale && draw(),
  };
}
