"use strict";
// Drawing the board and the compass. `frame_of` and `turn_of` in replays.py define the formats of a frame and a turn.
const [CHARACTERS, TOKENS, ROUTE, MOVER, TURN] = [36, 40, 42, 48, 49];
const NOTHING = 63, SIDES = ["doctor", "plague"], SIDE_NAMES = ["Doctor", "Plague"];
const byId = (id) => document.getElementById(id);

/** Return the [x, y] centre of a cell in the board's SVG, or of a place in the compass's SVG. */
function centreOf(action) {
  const [index, size] = action < 36 ? [action, 6] : [action - 36, 5];
  return [10 * Math.floor(index / size) + 5, 10 * (index % size) + 5];
}

function lettersOf(action) {
  return centreOf(action).map((v) => (action < 36 ? "abcdef" : "ghijk")[(v - 5) / 10]).join("");
}

function shape(parent, tag, attributes, text = "") {
  const made = document.createElementNS(parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.textContent = text;
  return parent.appendChild(made);
}

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function square(parent, cell, className, inset = 0) {
  const [x, y] = centreOf(cell), size = 10 - 2 * inset;
  return shape(parent, "rect", { x: x - size / 2, y: y - size / 2, width: size, height: size, rx: inset ? 1.2 : 0, class: className });
}

function disc(parent, side, x, y, r) {
  shape(parent, "circle", { cx: x, cy: y, r, class: `piece ${SIDES[side]}` });
  shape(parent, "text", { x, y, "font-size": 1.2 * r, class: "on-piece" }, "DP"[side]);
}

/** Draw an arrow through these cells or places. Its tip stops `short` units before the centre of the last one. */
function arrow(parent, actions, className, short = 2.6) {
  const points = actions.map(centreOf), [[fromX, fromY], [toX, toY]] = points.slice(-2);
  const length = Math.hypot(toX - fromX, toY - fromY), [dx, dy] = [(toX - fromX) / length, (toY - fromY) / length];
  const [x, y] = [toX - short * dx, toY - short * dy], group = shape(parent, "g", { class: className });
  shape(group, "polyline", { points: [...points.slice(0, -1), [x - 1.6 * dx, y - 1.6 * dy]].join(" ") });
  shape(group, "polygon", { points: [[x, y], ...[1.3, -1.3].map((w) => [x - 2.2 * dx - w * dy, y - 2.2 * dy + w * dx])].join(" ") });
}

function clear(svg, letters) {
  svg.replaceChildren();
  [...letters].forEach((letter, i) => {
    shape(svg, "text", { x: 10 * i + 5, y: -2, class: "label" }, letter);
    shape(svg, "text", { x: -2, y: 10 * i + 5, class: "label" }, letter);
  });
}

/**
 * Draw a position. `turn` is overlaid on it, styled as a suggestion if `better` is true.
 * Without a turn, the single action `last` is highlighted. `win` holds the winning cells.
 */
function drawPosition(tiles, frame, { turn = null, better = false, last = null, win = null } = {}) {
  const style = better ? "better" : "played";
  drawBoard(byId("board"), tiles, frame, { turn, style, last, win });
  drawCompass(byId("compass"), frame, { turn, style, last });
}

function drawBoard(svg, tiles, frame, { turn, style, last, win }) {
  clear(svg, "abcdef");
  tiles.forEach((world, cell) => square(svg, cell, world ? "humanity" : "underworld"));
  const stacks = frame.slice(0, CHARACTERS).map((value, cell) => ({ cell, count: Math.abs(value - 6), side: SIDES[value > 6 ? 0 : 1] }));
  for (const { cell, count, side } of stacks) if (count) square(svg, cell, `${count === 6 ? "colony" : "held"} ${side}`, 0.9);
  shape(svg, "path", { d: "M0 0H60V60H0ZM30 0V60M0 30H60", class: "quadrants" });
  if (win?.isPath) shape(svg, "polyline", { points: win.cells.map(centreOf).join(" "), class: "connection" });
  for (const cell of win?.cells ?? []) square(svg, cell, "winning", 0.6);
  const route = turn?.route ?? frame.slice(ROUTE, MOVER).filter((cell) => cell !== NOTHING);
  if (route.length > 1) arrow(svg, route, `route ${style}`);
  for (const [cell, added] of turn?.markers ?? []) {
    const [x, y] = centreOf(cell);
    if (!win?.cells.includes(cell)) square(svg, cell, `changed ${style}`, 0.6);
    shape(svg, "text", { x: x + 2.6, y: y - 2.8, class: `added ${style}` }, `+${added}`);
  }
  if (!turn && last !== null && last < 36) square(svg, last, "changed played", 0.6);
  frame.slice(CHARACTERS, TOKENS).forEach((cell, i) => cell !== NOTHING && disc(svg, i >> 1, ...centreOf(cell), 2.3));
  for (const { cell, count, side } of stacks.filter((stack) => stack.count)) {
    const [x, y] = centreOf(cell).map((v) => v + 2.6);
    shape(svg, "rect", { x: x - 1.8, y: y - 1.8, width: 3.6, height: 3.6, rx: 0.8, class: `piece ${side}` });
    shape(svg, "text", { x, y, "font-size": 2.8, class: "on-piece count" }, count === 6 ? "★" : count);
  }
}

function drawCompass(svg, frame, { turn, style, last }) {
  clear(svg, "ghijk");
  for (let place = 36; place <= 60; place++) {
    const [cx, cy] = centreOf(place), far = [cx, cy].filter((v) => Math.abs(v - 25) === 20).length;
    if (far < 2) shape(svg, "circle", { cx, cy, r: 4.3, class: far ? "outer" : "inner" });
  }
  const ring = (place, className) => shape(svg, "circle", { cx: centreOf(place)[0], cy: centreOf(place)[1], r: 4.5, class: className });
  if (turn && turn.left !== turn.place) ring(turn.left, `left ${SIDES[turn.side]}`);
  const tokens = frame.slice(TOKENS, ROUTE);
  tokens.forEach((place, side) => {
    const [x, y] = centreOf(place), shift = tokens[0] === tokens[1] ? 4 * side - 2 : 0;
    if (place !== NOTHING) disc(svg, side, x + shift, y, shift ? 2.8 : 3.7);
  });
  if (turn?.route.length) arrow(svg, [turn.origin, turn.place], `route ${style}`, 4);
  const marked = turn?.place ?? last;
  if (marked >= 36 && marked !== NOTHING) ring(marked, `changed ${style}`);
}

/** Fill the list of turns. With `onChoose`, each is a button. Turns in the first `opening` actions are tagged as the opening. */
function listTurns(turns, onChoose = null, opening = 0) {
  byId("turns").replaceChildren(...turns.map((turn) => {
    const line = element(onChoose ? "button" : "div", "turn", element("b", SIDES[turn.side], `${turn.number}. ${SIDE_NAMES[turn.side]}`), element("span", "", turn.words));
    if (turn.from < opening) line.append(element("em", "tag", "opening"));
    if (onChoose) line.onclick = () => onChoose(turn);
    return element("li", "", line);
  }));
}

/** Mark one item of a list, and scroll the list to it without moving the page. */
function markCurrent(list, index) {
  [...list.children].forEach((item, i) => item.classList.toggle("current", i === index));
  const item = list.children[index];
  if (item) list.scrollTop = item.offsetTop - (list.clientHeight - item.offsetHeight) / 2;
}

/** Show a heading and a text in the status box beside the board. `side` is the heading's CSS class. */
function say(heading, text, side = "") {
  byId("state").replaceChildren(element("b", side, heading), element("span", "", text));
}
