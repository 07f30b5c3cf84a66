"use strict";
// The page of one stored game. It keeps the viewer, analysis.js, inspect.js and the URL fragment on one position.
const replay = JSON.parse(byId("replay").textContent);
const isReadOnly = !byId("analyse");

/** Store these values in the URL fragment, so that a reload or a link restores the view. An empty value removes its key. */
function remember(facts) {
  const hash = hashOf({ ...Object.fromEntries(addressed()), ...facts });
  if (hash !== "#") history.replaceState(null, "", hash);
}

const viewer = new Viewer(({ ply, boardPly, actionCount, better }) => {
  remember({ ply, best: better ? 1 : "" });
  if (isReadOnly) return;
  const isOver = replay.isPlayedOut && boardPly === actionCount;
  byId("go-on").href = `/play?game=${replay.id}&ply=${isOver ? replay.turns.at(-1).from : boardPly}`;
  if (analysis) showVerdict();
  showThoughts();
});

async function followAddress() {
  const wanted = addressed(), ply = addressedPly();
  if (!isReadOnly) viewer.looksAhead = chooseNetworks(wanted);
  if (viewer.replay) viewer.show(ply);
  else viewer.open(replay, ply);
  if (isReadOnly || !wanted.has("analysis")) return;
  const opened = viewer.ply;
  await analyse();
  if (!analysis) return;
  viewer.show(viewer.ply);
  if (wanted.has("best") && viewer.ply === opened && !byId("better").disabled) toggleBetter();
}

addEventListener("hashchange", followAddress);
followAddress();
