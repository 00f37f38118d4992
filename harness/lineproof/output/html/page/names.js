// Long names that look alike are shortened where they agree, never where they differ.

const LONG_NAME = 20;

/** For each name, its parts: a new one begins at each word in which it starts to differ from another name. */
function splitWhereTheyDiffer(names) {
  const sorted = [...new Set(names)].sort();
  const cuts = new Map(sorted.map((name) => [name, []]));
  for (const order of [sorted, [...sorted].reverse()]) {
    // In sorted order, a name leaves the others where its neighbour did, up to where it leaves that neighbour.
    let points = [];
    for (let i = 1; i < order.length; i++) {
      let same = 0;
      while (same < order[i].length && order[i][same] === order[i - 1][same]) same++;
      points = [...points.filter((point) => point < same), same];
      cuts.get(order[i]).push(...points);
    }
  }
  return new Map(sorted.map((name) => {
    const wordStart = (at) => at - (name.slice(Math.max(0, at - 7), at).match(/[._/ -]([^._/ -]*)$/)?.[1].length ?? 0);
    const points = name.length < LONG_NAME ? [] : cuts.get(name).map(wordStart).filter((at) => at >= 8 && at < name.length);
    const starts = [0, ...[...new Set(points)].sort((a, b) => a - b).slice(-3)];
    return [name, starts.map((start, i) => name.slice(start, starts[i + 1]))];
  }));
}

/** The parts as text of a limited length. Each keeps its beginning, but a name in one part keeps its end. */
function abbreviate(parts, length) {
  if (parts.length === 1) return parts[0].length > length ? `…${parts[0].slice(1 - length)}` : parts[0];
  const room = parts.map((part) => Math.min(part.length, length));
  while (room.reduce((sum, size) => sum + size) > length) {
    room[room[0] > 4 ? 0 : room.indexOf(Math.max(...room))]--;
  }
  return parts.map((part, i) => shorten(part, room[i])).join("");
}

/** The parts as an element that the browser shortens to the room there is. */
const nameElement = (parts, classes, title = parts.join("")) =>
  el("span", { class: `parts ${classes}`, title }, parts.map((part) => span("clip", part)));
