"use strict";
// The page of one stored game: the viewer, and the analysis if the user asks for it.
const MISTAKES = { missed_win: "missed win", allowed_loss: "allowed a loss", blunder: "blunder" };
const replay = JSON.parse(byId("replay").textContent);
const afterEachStep = [];
let analysis = null;

/** Store these values in the URL fragment, so that a reload or a link restores the view. An empty value removes its key. */
function remember(facts) {
  const hash = hashOf({ ...Object.fromEntries(addressed()), ...facts });
  if (hash !== "#") history.replaceState(null, "", hash);
}

const viewer = new Viewer((shown) => {
  remember({ ply: shown.ply, best: "" });
  if (!byId("go-on")) return;
  const isOver = shown.ply === shown.lastPly && replay.result !== "Unfinished";
  byId("go-on").href = `/play?game=${replay.id}&ply=${isOver ? replay.turns.at(-1)?.from ?? 0 : shown.ply}`;
  if (analysis) showVerdict();
  for (const update of afterEachStep) update();
});

function showVerdict() {
  const turn = analysis.turns[viewer.turnIndex];
  const opening = turn?.opening ? "This turn is part of the opening." : "";
  const deciding = turn?.turn === analysis.deciding_turn ? "This turn decided the game." : "";
  const unsolved = turn?.budget_ran_out ? "The solver gave up here, so a forced win may have been overlooked." : "";
  byId("comment").textContent = turn && viewer.ply < viewer.lastPly ? [turn.outlook, opening, turn.comment, deciding, unsolved].join(" ") : analysis.summary;
  byId("better").disabled = !turn || String(turn.best) === String(turn.actions);
  byId("better").setAttribute("aria-pressed", false);
  drawChances();
}

function drawChances() {
  const svg = byId("chances"), count = analysis.turns.length, x = (index) => (100 * index) / count;
  const chances = [analysis.turns[0].doctor_win_chance, ...analysis.turns.map((turn) => turn.doctor_win_chance_after)];
  const points = chances.map((chance, index) => [x(index), 100 - 100 * chance]);
  svg.replaceChildren();
  shape(svg, "polygon", { points: [[0, 100], ...points, [100, 100]].join(" "), class: "doctor" });
  shape(svg, "polygon", { points: [[0, 0], ...points, [100, 0]].join(" "), class: "plague" });
  shape(svg, "path", { d: "M0 50H100", class: "even" });
  for (const [side, own] of Object.entries(analysis.own_chances)) {
    shape(svg, "path", { d: `M${own.slice(0, count + 1).map((chance, index) => [x(index), 100 - 100 * chance]).join(" ")}`, class: `own ${side}` });
  }
  const lines = Object.keys(analysis.own_chances).map((side) => `${side === "doctor" ? "Solid" : "Dashed"}: ${replay.names[SIDES.indexOf(side)]}'s own value.`);
  byId("own").textContent = lines.length ? [`The areas are Doctor's chance by ${analysis.analysed_by}.`, ...lines].join(" ") : "";
  if (viewer.turnIndex >= 0) shape(svg, "path", { d: `M${x(viewer.turnIndex + 1)} 0V100`, class: "now" });
  analysis.turns.forEach((turn, index) => turn.mistake && shape(svg, "path", { d: `M${points[index + 1]}h0`, class: "mistake" }));
}

function toggleBetter() {
  if (byId("better").getAttribute("aria-pressed") === "true") return viewer.show(viewer.ply);
  const turn = analysis.better[viewer.turnIndex];
  drawPosition(replay.tiles, viewer.frames[turn.from], { turn, better: true });
  say(`The best turn ${turn.number}`, turn.words, "good");
  byId("better").setAttribute("aria-pressed", true);
  remember({ best: 1 });
}

async function analyse() {
  remember({ analysis: 1 });
  Object.assign(byId("analyse"), { disabled: true, textContent: "Analysing…" });
  byId("analysis").hidden = false;
  try {
    const found = await post(`/api/game/${replay.id}/analysis`);
    if (!found.turns.length) throw new Error(found.summary);
    analysis = found;
  } catch (error) {
    byId("comment").textContent = error.message;
    return Object.assign(byId("analyse"), { disabled: false, textContent: "Analyse" });
  }
  [byId("analyse").hidden, byId("better").hidden] = [true, false];
  analysis.turns.forEach((turn, index) => {
    if (turn.mistake) byId("turns").children[index].firstChild.append(element("em", "tag mistake", MISTAKES[turn.mistake]));
  });
}

async function followAddress() {
  const wanted = addressed();
  viewer.open(replay, addressedPly());
  if (!wanted.has("analysis") || !byId("analyse")) return;
  const { ply } = viewer;
  await analyse();
  if (!analysis) return;
  viewer.show(viewer.ply);
  if (wanted.has("best") && viewer.ply === ply && !byId("better").disabled) toggleBetter();
}

if (byId("analyse")) {
  byId("analyse").onclick = () => analyse().then(() => viewer.show(replay.turns[analysis?.deciding_turn - 1]?.to ?? viewer.ply));
  byId("better").onclick = toggleBetter;
  byId("chances").onclick = (event) => {
    const box = byId("chances").getBoundingClientRect(), index = Math.round((replay.turns.length * (event.clientX - box.left)) / box.width);
    viewer.show(replay.turns[index - 1]?.to ?? replay.turns[0].from);
  };
}
addEventListener("hashchange", followAddress);
followAddress();
