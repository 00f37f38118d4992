// All that the reader has chosen is in `state`, and the address mirrors it:
// #timeline/run/3?event=1&q=load. So Back, reload and a shared link all give the same view.

const PARAMETERS = ["event", "q", "deep", "faulty", "covered", "columns"];
let state = {};
let lastGesture;

function readAddress() {
  const [path, query] = location.hash.slice(1).split("?");
  const [view, kind, id] = path.split("/");
  const parameters = new URLSearchParams(query);
  return { view, kind, id: Number(id), ...Object.fromEntries(PARAMETERS.map((name) => [name, parameters.get(name)])) };
}

function writeAddress(method) {
  const query = new URLSearchParams(PARAMETERS.filter((name) => state[name]).map((name) => [name, state[name]])).toString();
  const hash = `#${state.view}${state.kind ? `/${state.kind}/${state.id}` : ""}${query && `?${query}`}`;
  try {
    // The whole address: in a frame with srcdoc, "#..." alone would be relative to the page around it.
    if (hash !== location.hash) history[method](null, "", location.href.split("#")[0] + hash);
  } catch {
    // Some sandboxed frames may not change their address. The page works without it.
  }
}

/** Change the state. Repeats of one `gesture`, such as typing, are a single step for Back. */
function go(changes, gesture) {
  state = { ...state, ...changes };
  writeAddress(gesture && gesture === lastGesture ? "replaceState" : "pushState");
  lastGesture = gesture;
  render();
}

/** Show a run, finding, scenario, node or field in the right-hand pane. */
const choose = (kind, id, gesture) => go({ kind, id, event: null }, gesture);
const chosenId = (kind) => (state.kind === kind ? state.id : undefined);

/** A checkbox that is bound to one parameter of the address. */
function option(name, text) {
  const onchange = (event) => go({ [name]: event.target.checked ? "1" : null });
  return el("label", {}, el("input", { type: "checkbox", name, onchange }), ` ${text}`);
}
