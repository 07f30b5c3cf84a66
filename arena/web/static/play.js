"use strict";
// A game against an entrant. The server keeps all of its state, so a reload loses nothing.
const POLL_MS = 150;
let shown = "", timer = null, requests = 0;
const picker = new MovePicker((action) => send("play", { action, ply: picker.state.ply }));
const command = (name, body) => post(`/api${location.pathname}/${name}`, body);

async function send(name, body) {
  const request = ++requests;
  clearTimeout(timer);
  if (name !== "state") remark("");
  try {
    const state = await command(name, body);
    if (request === requests) show(state);
  } catch (error) {
    if (name !== "state") return send("state");
    remark(error.message, "problem");
    timer = setTimeout(() => send("state"), 20 * POLL_MS);
  }
}

function show(state) {
  const isYours = state.legal?.length > 0;
  if (state.isOpen && !isYours) timer = setTimeout(() => send("state"), POLL_MS);
  if (shown === (shown = JSON.stringify(state))) return;
  if (state.frame) {
    picker.show(state);
    listTurns(state.turns);
    markCurrent(byId("turns"), state.turns.length - 1);
    const colonies = [12, 0].map((value) => state.frame.slice(0, CHARACTERS).filter((each) => each === value).length);
    byId("colonies").textContent = `Colonies so far: Doctor ${colonies[0]}, Plague ${colonies[1]}.`;
  }
  if (state.result) say(state.won ? "You win!" : "Game over", `${state.result}.`, state.won ? "good" : "");
  else if (!state.isOpen) say("This game is closed", state.storedAs ? "It is saved, and you can go on with it." : "");
  else if (isYours) say(state.frame[TURN] ? `Your move, turn ${state.frame[TURN]}` : "Your move in the set-up", state.prompt, state.side);
  else if (state.names && SIDES[state.frame[MOVER]] !== state.side) say(`${state.names[state.frame[MOVER]]} is thinking…`, "");
  else say("One moment…", state.names ? "" : "The first game on a machine compiles the searches, which takes under a minute.");
  if (state.problem) remark(state.problem, "problem");
  [byId("during").hidden, byId("after").hidden] = [!state.isOpen, state.isOpen];
  [byId("undo").disabled, byId("take-back").disabled, byId("hint").disabled] = [!state.canUndo, !state.canTakeBack, !isYours];
  Object.assign(byId("review"), { hidden: !state.storedAs, href: `/game/${state.storedAs}` });
  const opponent = state.names?.[1 - SIDES.indexOf(state.side)];
  const query = new URLSearchParams({ game: state.storedAs, side: state.side, opponent });
  Object.assign(byId("resume"), { hidden: !state.storedAs || Boolean(state.result), href: `/play?${query}` });
}

byId("undo").onclick = () => send("undo");
byId("take-back").onclick = () => send("take-back");
byId("rematch").onclick = () => command("rematch").then(({ address }) => location.assign(address), (error) => remark(error.message, "problem"));
byId("hint").onclick = async () => {
  remark("Thinking of a hint…");
  const before = shown, hint = await command("hint").catch((error) => ({ words: error.message, choices: [] }));
  if (shown !== before) return;
  remark(hint.words);
  picker.suggest(hint.choices[0]?.[0] ?? picker.state.legal[0]);
};
document.addEventListener("keydown", (event) => event.key === "h" && !event.ctrlKey && !event.metaKey && byId("hint").click());
send("state");
