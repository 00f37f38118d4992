/** A list of nested rows that folds and filters. Only the rows in sight exist, so length costs nothing. */
class Tree {
  /** `subject` gives the kind and id that a row shows in the right-hand pane, if it shows any. */
  constructor({ rows, height, name, label, rest = () => [], subject, drawn = () => {}, empty }) {
    Object.assign(this, { rows, height, name, label, rest, subject, drawn, empty, kept: null, shown: null });
    this.siblings = new Map();
    const ancestors = [];
    for (const row of rows) {
      row.parent = ancestors[row.depth - 1];
      ancestors[row.depth] = row;
      row.root = ancestors[0];
      if (row.parent) row.parent.branch = true;
      if (!this.siblings.has(row.parent)) this.siblings.set(row.parent, { rows: [] });
      this.siblings.get(row.parent).rows.push(row);
    }
    this.body = el("div");
    this.element = el("div", {
      class: "tree", role: "tree", tabindex: 0, "aria-label": name,
      onscroll: () => this.draw(), onkeydown: (event) => this.press(event),
    }, this.body);
    new ResizeObserver(() => this.draw()).observe(this.element);
  }

  /** A row's `text`, shortened so that it still differs from its siblings'. */
  nameOf(row, classes, title) {
    const siblings = this.siblings.get(row.parent);
    siblings.parts ??= splitWhereTheyDiffer(siblings.rows.map((one) => one.text));
    return nameElement(siblings.parts.get(row.text), classes, title);
  }

  /** Keep the rows that pass a test, and those above them. Without a test, keep all. */
  filter(test) {
    this.kept = test && new Set();
    for (const match of test ? this.rows.filter(test) : []) {
      for (let row = match; row && !this.kept.has(row); row = row.parent) {
        this.kept.add(row);
        row.folded = false;
      }
    }
    this.element.scrollTop = 0;
    this.layOut();
  }

  foldAll(folded) {
    for (const row of this.rows) row.folded = folded;
    this.layOut();
  }

  layOut() {
    for (const row of this.rows) {
      row.visible = (!this.kept || this.kept.has(row)) && (!row.parent || (row.parent.visible && !row.parent.folded));
    }
    this.shown = this.rows.filter((row) => row.visible);
    this.body.style.height = `${this.shown.length * this.height}px`;
    this.draw();
  }

  draw() {
    if (!this.shown) return; // the first search has not ended yet
    const top = Math.floor(this.element.scrollTop / this.height);
    const first = Math.max(0, top - 10);
    const inSight = this.shown.slice(first, top + Math.ceil(this.element.clientHeight / this.height) + 10);
    this.body.replaceChildren(...inSight.map((row, i) => this.render(row, first + i)));
    if (!this.shown.length) this.body.append(nothing(this.empty()));
    this.element.setAttribute("aria-activedescendant", this.body.querySelector("[aria-selected=true]")?.id ?? "");
    this.drawn(this.shown[top]);
  }

  render(row, position) {
    const fold = (event) => {
      if (!row.branch) return;
      event.stopPropagation();
      this.fold(row, !row.folded);
    };
    return el("div", {
      id: `${this.name}-${position}`, class: "row", role: "treeitem", "aria-level": row.depth + 1, "aria-selected": row === this.chosen,
      "aria-expanded": row.branch ? !row.folded : null,
      style: { top: `${position * this.height}px`, height: `${this.height}px` },
      onclick: (event) => this.pick(row) || fold(event),
    }, el("div", { class: "name", style: { paddingLeft: `${4 + row.depth * 14}px` } },
      el("span", { class: "twist", onclick: fold }), this.label(row)), this.rest(row));
  }

  fold(row, folded) {
    row.folded = folded;
    this.layOut();
  }

  /** Choose a row as the user would, and say whether it had details to show. */
  pick(row, gesture) {
    this.reveal(row);
    const subject = this.subject(row);
    if (subject) choose(...subject, gesture);
    return Boolean(subject);
  }

  /** Mark the row that shows this subject, or none. */
  select(kind, id) {
    const shows = (row) => String(this.subject(row)) === String([kind, id]);
    this.reveal(this.chosen && shows(this.chosen) ? this.chosen : this.rows.find(shows));
  }

  reveal(row) {
    this.chosen = row;
    for (let above = row?.parent; above; above = above.parent) above.folded = false;
    this.layOut();
    const top = this.shown.indexOf(row) * this.height;
    const { scrollTop, clientHeight } = this.element;
    if (top < 0) return;
    if (top < scrollTop - this.height || top > scrollTop + clientHeight) this.element.scrollTop = top - clientHeight / 2;
    else this.element.scrollTop = Math.max(Math.min(scrollTop, top), top + this.height - clientHeight);
    this.draw();
  }

  press(event) {
    if (!this.shown) return;
    const row = this.chosen;
    const at = this.shown.indexOf(row);
    const move = (next) => next && this.pick(next, "arrow keys");
    const toggle = () => (row?.branch ? this.fold(row, !row.folded) : move(row ?? this.shown[0]));
    const page = Math.floor(this.element.clientHeight / this.height);
    const action = {
      ArrowDown: () => move(this.shown[at + 1]),
      ArrowUp: () => move(this.shown[at - 1]),
      PageDown: () => move(this.shown[at + page] ?? this.shown.at(-1)),
      PageUp: () => move(this.shown[Math.max(0, at - page)]),
      Home: () => move(this.shown[0]),
      End: () => move(this.shown.at(-1)),
      ArrowRight: () => row?.branch && this.fold(row, false),
      ArrowLeft: () => (row?.branch && !row.folded ? this.fold(row, true) : move(row?.parent)),
      Enter: toggle,
      " ": toggle,
    }[event.key];
    if (!action || event.altKey || event.metaKey) return;
    event.preventDefault();
    action();
  }
}
