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

// A page that has stopped working must not look as if it had nothing to show.
for (const type of ["error", "unhandledrejection", "securitypolicyviolation"]) {
  addEventListener(type, ({ error, reason, violatedDirective }) => {
    const cause = error ?? reason ?? violatedDirective;
    if (cause) $("notes").append(el("li", { class: "broken" }, `This page has met an error: ${cause}`));
  });
}

const figure = (number) => number.toLocaleString("en");
const count = (number, noun) => `${figure(number)} ${noun}${number === 1 ? "" : "s"}`;
const partOf = (some, all) => (some < all ? `${figure(some)} of ${figure(all)}` : figure(all));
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
function paged(items, size, render, from = 0) {
  const left = items.length - from - size;
  const more = left > 0 && el("div", {}, link(`Show more (${figure(left)} left)`, () => {
    const next = paged(items, size, render, from + size);
    more.replaceWith(...next);
    moveFocusTo(next[0]);
  }));
  return [...items.slice(from, from + size).map(render), more].filter(Boolean);
}

/** For when the element that had the focus is gone, so that Tab does not start again from the top. */
function moveFocusTo(element) {
  if (element.tabIndex < 0) element.tabIndex = -1;
  element.focus({ preventScroll: true });
}

/** Tabs are one stop for the Tab key. The arrow keys, Home and End move among them. */
function tabKeys(event) {
  const tabs = [...event.currentTarget.children];
  const at = tabs.indexOf(event.target);
  const next = { ArrowRight: (at + 1) % tabs.length, ArrowLeft: at - 1, Home: 0, End: -1 }[event.key];
  if (next === undefined || event.altKey || event.metaKey) return;
  event.preventDefault();
  tabs.at(next).focus();
  tabs.at(next).click();
}

function selectTab(tab) {
  for (const other of tab.parentNode.children) fill(other, { "aria-selected": other === tab, tabindex: other === tab ? 0 : -1 }, []);
}
