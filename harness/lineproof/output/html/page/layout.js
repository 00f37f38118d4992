// Lays a graph out in columns, left to right, one connected part below the other.

const BOX = { width: 164, height: 38, across: 200, gap: 12, lane: 6, margin: 16 };

function connectedParts(nodes) {
  const seen = new Set();
  const parts = [];
  for (const first of nodes) {
    if (seen.has(first)) continue;
    const part = new Set([first]);
    for (const node of part) for (const other of [...node.before, ...node.after]) part.add(other);
    part.forEach((node) => seen.add(node));
    parts.push([...part]);
  }
  return parts;
}

/** Each node goes to the right of all that lead to it. An edge that closes a cycle points backwards. */
function assignColumns(part) {
  const seen = new Set();
  const order = [];
  const visit = (node) => {
    if (seen.has(node)) return;
    seen.add(node);
    node.after.forEach(visit);
    order.push(node);
  };
  [...part.filter((node) => !node.before.length), ...part].forEach(visit);
  order.reverse();
  for (const node of order) node.column = Math.max(-1, ...node.before.map((other) => other.column ?? -1)) + 1;
  // A source sits just before its first reader, which keeps its edges short.
  for (const node of order) {
    if (!node.before.length && node.after.length) node.column = Math.min(...node.after.map((other) => other.column)) - 1;
  }
}

function assignRows(columns, top) {
  const middle = (items, fallback) => (items.length ? items.reduce((sum, item) => sum + item.y, 0) / items.length : fallback);
  for (const side of ["left", "right", "left"]) {
    for (const column of side === "left" ? columns : [...columns].reverse()) {
      for (const item of column) item.wish = middle(item[side], item.y ?? top);
      column.sort((a, b) => a.wish - b.wish);
      let floor = -Infinity;
      for (const item of column) {
        item.y = Math.max(item.wish, floor + item.height / 2);
        floor = item.y + item.height / 2 + BOX.gap;
      }
      const drift = middle(column.map((item) => ({ y: item.y - item.wish })), 0);
      for (const item of column) item.y -= drift;
    }
  }
  const items = columns.flat();
  const shift = top - items.reduce((least, item) => Math.min(least, item.y - item.height / 2), Infinity);
  for (const item of items) item.y += shift;
  return items.reduce((most, item) => Math.max(most, item.y + item.height / 2), top);
}

/** Returns a box for each node, the points that each edge passes through, and the size of the whole. */
function layOutGraph(nodes, edges) {
  const item = (more) => ({ left: [], right: [], ...more });
  const boxes = new Map(nodes.map((node) => [node, item({ height: BOX.height, before: [], after: [], edges: [] })]));
  for (const edge of edges) {
    const [from, to] = [boxes.get(edge.from), boxes.get(edge.to)];
    from.after.push(to);
    from.edges.push(edge);
    to.before.push(from);
  }
  const routes = new Map();
  let [bottom, width] = [-BOX.margin, 0];
  for (const part of connectedParts(boxes.values())) {
    assignColumns(part);
    const columns = [];
    const place = (one) => (columns[one.column] ??= []).push(one);
    part.forEach(place);
    for (const from of part) {
      // An edge that skips columns gets a lane in each, so that it passes behind no box.
      const lanes = [];
      for (const edge of from.edges) {
        const to = boxes.get(edge.to);
        const route = [from];
        for (let column = from.column + 1; column < to.column; column++) {
          if (!lanes[column]) place((lanes[column] = item({ column, height: BOX.lane })));
          route.push(lanes[column]);
        }
        route.push(to);
        for (let i = 1; i < route.length && to.column > from.column; i++) {
          route[i - 1].right.push(route[i]);
          route[i].left.push(route[i - 1]);
        }
        routes.set(edge, route);
      }
    }
    bottom = assignRows(columns.filter(Boolean), bottom + 2 * BOX.margin);
    for (const one of columns.flat()) one.x = BOX.margin + one.column * BOX.across;
    width = Math.max(width, (columns.length - 1) * BOX.across + BOX.width);
  }
  return { boxes, routes, width: width + 2 * BOX.margin, height: bottom + 3 * BOX.margin };
}

function routePath(route) {
  const [from, to] = [route[0], route.at(-1)];
  if (to.column <= from.column) {
    const [x1, x2, half] = [from.x + BOX.width / 2, to.x + BOX.width / 2, BOX.height / 2];
    const below = Math.max(from.y, to.y) + half + 36;
    return `M${x1},${from.y + half} C${x1},${below} ${x2},${below} ${x2},${to.y + half}`;
  }
  let path = `M${from.x + BOX.width},${from.y}`;
  for (let i = 1; i < route.length; i++) {
    const bend = route[i].x - (BOX.across - BOX.width) / 2;
    path += ` C${bend},${route[i - 1].y} ${bend},${route[i].y} ${route[i].x - 8},${route[i].y}`;
    path += ` h${route[i] === to ? 8 : BOX.width + 8}`;
  }
  return path;
}
