"use strict";
// Choosing actions by mouse, touch or keyboard. The state to show comes from `position_state` in position_state.py.
class MovePicker {
  /** `onChoose` is called with each legal action that the user chooses. */
  constructor(onChoose) {
    Object.assign(this, { onChoose, state: null, usesKeys: false });
    document.addEventListener("pointerdown", () => (this.usesKeys = false));
    document.addEventListener("keydown", (event) => this.onKey(event));
    document.addEventListener("click", dropRepeatedClick, { capture: true });
  }

  show(state) {
    this.state = state;
    const turn = state.turns.at(-1);
    drawPosition(state.tiles, state.frame, { turn: turn?.to === state.ply ? turn : null, last: state.lastAction, win: state.win });
    this.previews = shape(byId("board"), "g", { id: "previews" });
    this.targets = state.legal.map((action) => this.addTarget(action));
    this.preview(null);
    if (this.usesKeys) this.targets[0]?.focus({ preventScroll: true });
  }

  addTarget(action) {
    const [cx, cy] = centreOf(action);
    const target = action < 36 ? square(byId("board"), action, "legal", 0.6) : shape(byId("compass"), "circle", { cx, cy, r: 4.5, class: "legal" });
    const attributes = { tabindex: 0, role: "button", "aria-label": lettersOf(action), "data-action": action };
    for (const [name, value] of Object.entries(attributes)) target.setAttribute(name, value);
    target.onclick = () => this.onChoose(action);
    target.onpointerenter = target.onfocus = () => this.preview(action);
    target.onpointerleave = target.onblur = () => this.preview(null);
    return target;
  }

  /** Draw the routes that an action allows. If `action` is null, draw those that the already chosen compass place allows. */
  preview(action) {
    const { previews, legal } = this.state;
    const routes = action === null ? (legal[0] < 36 ? Object.values(previews).flat() : []) : previews[action] ?? [];
    this.previews.replaceChildren();
    for (const cell of new Set(routes.flatMap((route) => route.slice(0, -1)))) square(this.previews, cell, "may-mark", 0.9);
    for (const route of routes) arrow(this.previews, route, "route preview", 1);
    byId("board").classList.toggle("previewing", routes.length > 0 && legal[0] >= 36);
  }

  suggest(action) {
    this.targets.find((target) => Number(target.dataset.action) === action)?.classList.add("hinted");
    this.preview(action);
  }

  onKey(event) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const focused = event.target.dataset.action === undefined ? null : Number(event.target.dataset.action);
    const direction = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
    const isInSight = byId("board").getBoundingClientRect().bottom > innerHeight / 4;
    if (direction && isInSight && this.targets?.length) this.moveFocus(focused, direction);
    else if (focused !== null && ["Enter", " "].includes(event.key)) event.repeat || this.onChoose(focused);
    else if (["Backspace", "Escape"].includes(event.key)) byId("undo").click();
    else if (event.key.toLowerCase() === "h") return event.repeat || byId("hint").click();
    else return;
    this.usesKeys = true;
    event.preventDefault();
  }

  /** Move the keyboard focus to the nearest legal choice in the direction [dx, dy]. */
  moveFocus(from, [dx, dy]) {
    const [x, y] = centreOf(from ?? this.state.legal[0]);
    const distances = this.state.legal.map(centreOf).map(([toX, toY]) => {
      const ahead = (toX - x) * dx + (toY - y) * dy, aside = Math.abs((toX - x) * dy + (toY - y) * dx);
      return from === null ? 0 : ahead > 0 ? ahead + 2 * aside : Infinity;
    });
    const nearest = Math.min(...distances);
    if (nearest < Infinity) this.targets[distances.indexOf(nearest)].focus({ preventScroll: true });
  }
}

/** Count a double or triple click on the board once, since the first click may bring another choice under the pointer. */
function dropRepeatedClick(event) {
  if (event.detail < 2 || !event.target.matches(".legal")) return;
  event.stopPropagation();
  remark("A double click counts once.");
}

function remark(text, className = "") {
  Object.assign(byId("remark"), { textContent: text, className: `remark ${className}` });
}
