// Everything from a capture reaches the page through append(), as text. Nothing is ever parsed as HTML.

const $ = (id) => document.getElementById(id);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value != null) element.setAttribute(name, value);
  }
  for (const child of children.flat(2)) if (child) element.append(child);
  return element;
}

const el = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const span = (classes, ...children) => el("span", { class: classes }, ...children);
const link = (text, onclick) => el("button", { class: "link", onclick }, text);
const nothing = (text) => el("p", { class: "empty" }, text);

const figure = (number) => number.toLocaleString("en");
const count = (number, noun) => `${figure(number)} ${noun}${number === 1 ? "" : "s"}`;
const shorten = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);

function duration(seconds) {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 120) return `${seconds.toFixed(1)} s`;
  return seconds < 7200 ? `${(seconds / 60).toFixed(1)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

/** A definition list of the pairs that have a value. */
function facts(pairs) {
  return el("dl", {}, pairs.filter(([, value]) => value).map(([name, value]) => [el("dt", {}, name), el("dd", {}, value)]));
}

/** The first items of a long list, and a button for more. */
function inPortions(items, size, render, from = 0) {
  const left = items.length - from - size;
  const more = left > 0 && el("div", {}, link(`Show more (${figure(left)} left)`, () => {
    more.replaceWith(...inPortions(items, size, render, from + size));
  }));
  return [...items.slice(from, from + size).map(render), more].filter(Boolean);
}
