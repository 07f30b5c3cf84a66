"use strict";
// The analysis in the game viewer: the comment on each turn, the chart of winning chances and the best turn.
const MISTAKES = { missed_win: "missed win", allowed_loss: "allowed a loss", blunder: "blunder" };
let analysis = null, analysing = null;

function showVerdict() {
  const turn = analysis.turns[viewer.turnIndex], isAtEnd = viewer.ply === viewer.lastPly && !viewer.better;
  byId("comment").textContent = turn && !isAtEnd ? commentOn(turn) : summaryOf(isAtEnd ? analysis.turns.at(-1) : null);
  byId("better").disabled = !turn || String(turn.best) === String(turn.actions);
  byId("better").setAttribute("aria-pressed", Boolean(viewer.better));
  drawChances();
}

function commentOn(turn) {
  const opening = turn.opening ? "This turn is part of the opening." : "";
  const deciding = turn.turn === analysis.deciding_turn ? "This turn decided the game." : "";
  const unsolved = turn.budget_ran_out ? "The solver gave up here, so a forced win may have been overlooked." : "";
  return [turn.outlook, opening, turn.comment, deciding, unsolved].join(" ");
}

/** Return the game's summary, with the mistake of the turn `last` if the summary does not already explain it. */
function summaryOf(last) {
  const isUnexplained = last?.comment && !analysis.summary.includes(last.comment);
  return isUnexplained ? `In turn ${last.turn}, ${last.comment} ${analysis.summary}` : analysis.summary;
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
  const { turnIndex } = viewer;
  viewer.show(viewer.plyOf(replay.turns[turnIndex]), viewer.better ? null : analysis.better[turnIndex]);
}

/** Fetch the analysis and tag the mistakes in the list of turns. Only a request that failed is made again. */
function analyse() {
  return (analysing ??= requestAnalysis());
}

async function requestAnalysis() {
  remember({ analysis: 1 });
  Object.assign(byId("analyse"), { disabled: true, textContent: "Analysing…" });
  byId("analysis").hidden = false;
  try {
    const found = await post(`/api/game/${replay.id}/analysis`);
    if (!found.turns.length) throw new Error(found.summary);
    analysis = found;
  } catch (error) {
    analysing = null;
    byId("comment").textContent = error.message;
    return Object.assign(byId("analyse"), { disabled: false, textContent: "Analyse" });
  }
  [byId("analyse").hidden, byId("better").hidden] = [true, false];
  analysis.turns.forEach((turn, index) => {
    if (turn.mistake) byId("turns").children[index].firstChild.append(element("em", "tag mistake", MISTAKES[turn.mistake]));
  });
}

byId("analyse").onclick = async () => {
  await analyse();
  const deciding = replay.turns[analysis?.deciding_turn - 1];
  viewer.show(deciding ? viewer.plyOf(deciding) : viewer.ply);
};
byId("better").onclick = toggleBetter;
byId("chances").onclick = (event) => {
  if (!analysis) return;
  const box = byId("chances").getBoundingClientRect(), index = Math.round((replay.turns.length * (event.clientX - box.left)) / box.width);
  viewer.show(index ? viewer.plyOf(replay.turns[index - 1]) : replay.turns[0].from);
};
