// Draws jobs and datasets, or columns. More than a person can read are not drawn: a search picks the part to see.

const MOST_NODES = 400;
const MOST_EDGES = 2000;

function graphView() {
  const canvas = el("div", { class: "canvas" });
  const caption = span("clip grow");
  let search, picture, layout, drawnFor;
  let scale = 1;
  let drawn = new Map();

  /** Left and right follow an edge. Up and down go through the boxes from the top. */
  function press(node, event) {
    const place = (one) => layout.boxes.get(one);
    const distance = (one) => Math.abs(place(one).y - place(node).y) + Math.abs(place(one).x - place(node).x);
    const along = (own, end) => node.edges.filter((edge) => drawn.has(edge) && edge[own] === node && edge[end] !== node)
      .map((edge) => edge[end]).sort((a, b) => distance(a) - distance(b))[0];
    const ordered = [...layout.boxes.keys()].sort((a, b) => place(a).x - place(b).x || place(a).y - place(b).y);
    const at = ordered.indexOf(node);
    const moves = {
      ArrowRight: along("from", "to"), ArrowLeft: along("to", "from"), ArrowDown: ordered[at + 1], ArrowUp: ordered[at - 1],
      Home: ordered[0], End: ordered.at(-1), Enter: node, " ": node,
    };
    if (!Object.hasOwn(moves, event.key) || event.altKey || event.metaKey) return;
    event.preventDefault();
    const next = moves[event.key];
    if (next === node) chooseNode(node);
    else if (next) drawn.get(next).focus();
  }

  /** The picture is one stop for the Tab key. */
  function makeTabStop(element) {
    picture.querySelector(".node[tabindex='0']")?.setAttribute("tabindex", -1);
    element?.setAttribute("tabindex", 0);
  }

  function box(node, { x, y }, shortened) {
    const errors = node.runs.flatMap((run) => run.findings).filter((finding) => finding.severity === "error").length;
    const ran = node.runs.length ? count(node.runs.length, "run") : "no runs";
    const shape = node.kind === "dataset" || node.kind === "column" ? node.kind : "job";
    const under = shape === "job"
      ? [node.runs.some((run) => run.stubbed) ? "stubbed" : node.kind, ran, errors && count(errors, "error")].filter(Boolean).join(" · ")
      : shortened(ownerOf(node), 26);
    const element = svg("g", {
      class: `node ${shape} ${errors ? "error" : ""}`, transform: `translate(${x},${y})`, tabindex: -1, role: "button",
      "aria-label": `${node.kind} ${node.name}`, onclick: () => chooseNode(node), onkeydown: (event) => press(node, event),
    },
      svg("title", {}, node.name),
      svg("rect", { y: -BOX.height / 2, width: BOX.width, height: BOX.height, rx: shape === "job" ? 4 : BOX.height / 2 }),
      svg("text", { x: BOX.width / 2, y: -2 }, shortened(node.label, 22)), svg("text", { x: BOX.width / 2, y: 12 }, under));
    element.addEventListener("keyup", () => makeTabStop(element));
    return element;
  }
  const ownerOf = (node) => node.dataset?.name ?? node.namespace;

  function wanted(column) {
    if (column) return [...new Set(columnLineage(column))];
    const pool = nodes.filter((node) => (state.columns ? node.kind === "column" && node.edges.length : node.kind !== "column"));
    if (!search) return pool;
    const ranBy = (node) => (node.dataset ? neighbours(node.dataset, "data", "from") : [node]);
    const named = pool.filter((node) => hasAll(words(node.name, node.namespace, ...node.columns.map((one) => one.name)), search.terms));
    const found = named.length ? named : pool.filter((node) => ranBy(node).some((job) => job.runs.some((run) => search.runs.has(run))));
    const inPool = new Set(pool);
    return [...new Set([...found, ...found.flatMap((node) => node.edges.flatMap((edge) => [edge.from, edge.to]))])].filter((node) => inPool.has(node));
  }

  function describe(all, column) {
    const datasets = all.filter((node) => node.kind === "dataset").length;
    if (column) return `What feeds ${column.name}, and what it feeds.`;
    if (state.columns) return `${count(all.length, "column")}. Each arrow leads from a source.`;
    return `${count(all.length - datasets, "job")}, ${count(datasets, "dataset")}. Blue: data. Grey: task order. Dashed: parent.`;
  }

  function draw(column) {
    const all = wanted(column);
    const kept = new Set(all.slice(0, MOST_NODES));
    const between = edges.filter((edge) => kept.has(edge.from) && kept.has(edge.to));
    caption.title = caption.textContent = kept.size < all.length || between.length > MOST_EDGES
      ? `Showing a part of ${figure(all.length)} ${state.columns ? "columns" : "jobs and datasets"}. Search to see others.`
      : describe(all, column);
    layout = layOutGraph([...kept], between.slice(0, MOST_EDGES));
    const parts = splitWhereTheyDiffer([...kept].flatMap((node) => [node.label, ownerOf(node)]));
    const shortened = (name, length) => abbreviate(parts.get(name), length);
    drawn = new Map([
      ...[...layout.routes].map(([edge, route]) => [edge, svg("path", { class: `edge ${edge.kind}`, d: routePath(route), "marker-end": "url(#arrow)" })]),
      ...[...layout.boxes].map(([node, place]) => [node, box(node, place, shortened)]),
    ]);
    const arrow = svg("marker", { id: "arrow", markerUnits: "userSpaceOnUse", markerWidth: 7, markerHeight: 7, refX: 7, refY: 3.5, orient: "auto" },
      svg("path", { d: "M0,0 L7,3.5 L0,7 z" }));
    picture = svg("svg", { viewBox: `0 0 ${layout.width} ${layout.height}`, role: "group", "aria-label": "Lineage" }, arrow, [...drawn.values()]);
    const none = search ? "Nothing in the graph matches." : state.columns ? "No event has column lineage." : "The events name no job or dataset.";
    canvas.replaceChildren(kept.size ? picture : nothing(none));
    zoom(Math.max(0.75, fitting()));
  }

  const fitting = () => Math.min(1, (canvas.clientWidth - 16) / layout.width);
  function zoom(to) {
    scale = Math.min(3, Math.max(0.05, to));
    fill(picture, { width: layout.width * scale, height: layout.height * scale }, []);
  }

  const gaps = report.graph.gaps.reduce((sum, [, lines]) => sum + lines.length, 0);
  const tools = [
    option("columns", "columns"), gaps > 0 && link("Gaps", () => choose("gaps", 0)),
    link("Zoom out", () => zoom(scale / 1.25)), link("Zoom in", () => zoom(scale * 1.25)), link("Fit", () => zoom(fitting())),
  ];
  return {
    title: "Graph",
    content: [el("div", { class: "bar-top" }, caption, tools), canvas],
    filter(next) {
      [search, drawnFor] = [next, null];
    },
    select() {
      const node = nodes[chosenId("node")];
      const column = state.columns && !search && node?.kind === "column" ? node : null;
      const hadFocus = canvas.contains(document.activeElement);
      const subject = `${state.columns} ${column?.index}`;
      if (drawnFor !== subject) draw(column);
      drawnFor = subject;
      for (const [thing, element] of drawn) element.classList.toggle("lit", Boolean(node) && [thing, thing.from, thing.to].includes(node));
      const element = drawn.get(node);
      makeTabStop(element ?? picture.querySelector(".node"));
      element?.scrollIntoView({ block: "nearest", inline: "nearest" });
      if (hadFocus) element?.focus();
    },
  };
}
