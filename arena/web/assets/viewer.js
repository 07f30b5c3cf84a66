"use strict";
// A frame is laid out by `_frame` in replays.py.
const [CHARACTERS, TOKENS, ROUTE, MOVER, TURN] = [36, 40, 42, 48, 49];
const NOTHING = 63, FIRST_CHARACTER = 63, SIDES = ["doctor", "plague"];
const byId = (id) => document.getElementById(id);
const replays = JSON.parse(byId("replays").textContent);
let game, frames, actions, ply;

function open(replay) {
  game = replay, frames = [], actions = [];
  for (const word of replay.changes.split(" ")) {
    const [action, ...changes] = [...word].map((c) => c.codePointAt(0) - FIRST_CHARACTER);
    const frame = [...(frames.at(-1) ?? [])];
    for (let i = 0; i < changes.length; i += 2) frame[changes[i]] = changes[i + 1];
    frames.push(frame);
    actions.push(action);
  }
  show(frames.length - 1);
}

function add(svg, tag, attributes, text = "") {
  const element = document.createElementNS(svg.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  svg.append(element);
}

function clear(svg, letters) {
  svg.replaceChildren();
  [...letters].forEach((letter, i) => {
    const style = { "font-size": letters.length === 6 ? 2.2 : 4, fill: "#5b6570" };
    add(svg, "text", { x: 10 * i + 5, y: -2.2, ...style }, letter);
    add(svg, "text", { x: -2.2, y: 10 * i + 5, ...style }, letter);
  });
}

function disc(svg, side, x, y, r) {
  add(svg, "circle", { cx: x, cy: y, r, class: SIDES[side], stroke: "#fff", "stroke-width": 0.3 });
  add(svg, "text", { x, y, "font-size": 1.25 * r, fill: "#fff" }, "DP"[side]);
}

function drawBoard(frame) {
  const svg = byId("board"), corner = (cell) => [10 * Math.floor(cell / 6), 10 * (cell % 6)];
  clear(svg, "abcdef");
  [...game.tiles].forEach((world, cell) => {
    const [x, y] = corner(cell), fill = world === "1" ? "#fbf7ec" : "#bdb9c9";
    add(svg, "rect", { x, y, width: 10, height: 10, fill, stroke: "#8b8796", "stroke-width": 0.15 });
  });
  add(svg, "path", { d: "M0 0H60V60H0ZM30 0V60M0 30H60", fill: "none", stroke: "#3c3946", "stroke-width": 0.5 });
  const route = frame.slice(ROUTE, MOVER).filter((cell) => cell !== NOTHING);
  const points = route.map((cell) => corner(cell).map((v) => v + 3).join()).join(" ");
  add(svg, "polyline", { points, fill: "none", stroke: "#e6a700", "stroke-width": 1, "stroke-linejoin": "round" });
  frame.slice(0, CHARACTERS).forEach((value, cell) => {
    const [x, y] = corner(cell), count = Math.abs(value - 6), side = SIDES[value > 6 ? 0 : 1];
    if (!count) return;
    add(svg, "rect", { x: x + 5, y: y + 5, width: 4.4, height: 4.4, rx: 0.6, class: side });
    add(svg, "text", { x: x + 7.2, y: y + 7.2, "font-size": 3.4, fill: "#fff" }, count === 6 ? "★" : count);
  });
  frame.slice(CHARACTERS, TOKENS).forEach((cell, i) => {
    if (cell !== NOTHING) disc(svg, i >> 1, ...corner(cell).map((v) => v + 3), 2.4);
  });
  if (actions[ply] < 36) {
    const [x, y] = corner(actions[ply]);
    add(svg, "rect", { x, y, width: 10, height: 10, fill: "none", stroke: "#e6a700", "stroke-width": 0.7 });
  }
}

function drawCompass(frame) {
  const svg = byId("compass"), centre = (place) => [10 * Math.floor((place - 36) / 5) + 5, 10 * ((place - 36) % 5) + 5];
  clear(svg, "ghijk");
  for (let place = 36; place <= 60; place++) {
    const [cx, cy] = centre(place), far = [cx, cy].filter((v) => Math.abs(v - 25) === 20).length;
    if (far < 2) add(svg, "circle", { cx, cy, r: 4.4, fill: far ? "#eef0f3" : "#d5dae0" });
  }
  const tokens = frame.slice(TOKENS, ROUTE);
  tokens.forEach((place, side) => {
    const [x, y] = centre(place), shift = tokens[0] === tokens[1] ? 4 * side - 2 : 0;
    if (place !== NOTHING) disc(svg, side, x + shift, y, shift ? 3 : 4);
  });
}

function show(wanted) {
  ply = Math.max(0, Math.min(frames.length - 1, wanted));
  const frame = frames[ply], isLast = ply === frames.length - 1;
  const where = frame[TURN] ? `Turn ${frame[TURN]}` : "Set-up";
  const state = isLast ? game.title : `${where}: ${["Doctor", "Plague"][frame[MOVER]]} to move`;
  byId("state").textContent = `${state}. Action ${ply} of ${frames.length - 1}.`;
  drawBoard(frame);
  drawCompass(frame);
}

function turnStart(direction) {
  let next = ply + direction;
  while (next > 0 && next < frames.length - 1 && frames[next][TURN] === frames[next - 1][TURN]) next += direction;
  return next;
}

const targets = {
  ArrowRight: () => turnStart(1), ArrowLeft: () => turnStart(-1),
  ArrowDown: () => ply + 1, ArrowUp: () => ply - 1, ".": () => ply + 1, ",": () => ply - 1,
  Home: () => 0, End: () => Infinity,
};

function list(names) {
  const chosen = replays.filter((replay) => names.every((name) => [replay.doctor, replay.plague].includes(name)));
  byId("game").replaceChildren(...chosen.map((replay) => new Option(`${replay.id}: ${replay.title}`, replay.id)));
  byId("all").hidden = !names.length;
  if (chosen.length) open(chosen[0]);
  else byId("state").textContent = "This page had no room for a game of this pairing.";
}

byId("game").onchange = (event) => open(replays.find((replay) => replay.id === Number(event.target.value)));
byId("all").onclick = () => list([]);
byId("steps").onclick = (event) => event.target.dataset.key && show(targets[event.target.dataset.key]());
byId("cross").onclick = (event) => {
  const cell = event.target.closest("button")?.parentElement;
  if (!cell) return;
  const headers = byId("cross").rows[0].cells;
  list([headers[cell.parentElement.rowIndex].title, headers[cell.cellIndex].title]);
  byId("viewer").scrollIntoView();
  byId("board").focus({ preventScroll: true });
};
document.onkeydown = (event) => {
  // The keys that scroll a page are the viewer's only while the board is in sight.
  const box = byId("board").getBoundingClientRect(), inSight = box.top < innerHeight && box.bottom > 0;
  const scrolls = ["ArrowUp", "ArrowDown", "Home", "End"].includes(event.key);
  if (!targets[event.key] || (scrolls && !inSight) || event.altKey || event.metaKey || event.target.id === "game") return;
  event.preventDefault();
  show(targets[event.key]());
};
list([]);
