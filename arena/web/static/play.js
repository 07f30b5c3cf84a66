"use strict";
// A game against an entrant. The server keeps all of its state, so a reload loses nothing.
const [POLL_MS, POLL_ON_YOUR_MOVE_MS] = [150, 1000];
let shown = {}, timer = null, newestRequest = 0, isSending = false;
const picker = new MovePicker((action) => send("play", action));
const pathOf = (command) => `/api${location.pathname}/${command}`;
const showProblem = (message) => remark(message, "problem");

/** Send a command with the version of the state on display. The server rejects the command if that version is stale. */
async function send(command, action = 0) {
  if (isSending) return;
  isSending = true;
  clearTimeout(timer);
  newestRequest++;
  remark("");
  byId("question").hidden = true;
  try {
    show(await post(pathOf(command), { action, version: shown.version }));
  } catch (error) {
    await poll();
    showProblem(error.message);
  }
  isSending = false;
}

async function poll() {
  const request = ++newestRequest, state = await post(pathOf("state")).catch((error) => error);
  if (request !== newestRequest) return;
  if (state.status === 404) return show({ ...shown, isOpen: false, legal: [], previews: {} }); // The server has been restarted.
  if (state instanceof Error) return (timer = setTimeout(poll, POLL_ON_YOUR_MOVE_MS));
  if (shown.legal?.length && state.version !== shown.version) remark("This game was continued in another tab, and this tab has caught up.");
  show(state);
}

function show(state) {
  const isYours = state.legal?.length > 0, hasChanged = JSON.stringify(state) !== JSON.stringify(shown);
  if (state.isOpen) timer = setTimeout(poll, isYours ? POLL_ON_YOUR_MOVE_MS : POLL_MS);
  shown = state;
  if (!hasChanged) return;
  if (state.frame) {
    picker.show(state);
    listTurns(state.turns);
    markCurrent(byId("turns"), state.turns.length - 1);
    const colonies = [12, 0].map((value) => state.frame.slice(0, CHARACTERS).filter((each) => each === value).length);
    byId("colonies").textContent = `Colonies so far: Doctor ${colonies[0]}, Plague ${colonies[1]}.`;
  }
  if (state.result) say(state.won ? "You win!" : "Game over", `${state.result}.${state.storedAs ? "" : " You made no move, so it is not stored."}`, state.won ? "good" : "");
  else if (!state.isOpen) say("This game is closed", state.storedAs ? "It is saved, and you can resume it." : "");
  else if (isYours) say(state.frame[TURN] ? `Your move, turn ${state.frame[TURN]}` : "Your move in the set-up", state.prompt, state.side);
  else if (state.names && SIDES[state.frame[MOVER]] !== state.side) say(`${state.names[state.frame[MOVER]]} is thinking…`, "");
  else say("One moment…", state.names ? "" : "The first game on a machine compiles the searches, which takes a minute or two.");
  if (state.problem) showProblem(state.problem);
  [byId("during").hidden, byId("after").hidden] = [!state.isOpen, state.isOpen];
  [byId("undo").disabled, byId("take-back").disabled] = [!state.canUndo, !state.canTakeBack];
  byId("resign").disabled = byId("hint").disabled = !isYours;
  [byId("question").hidden, byId("rematch-start").hidden] = [true, !state.result];
  Object.assign(byId("review"), { hidden: !state.storedAs, href: `/game/${state.storedAs}` });
  [byId("rematch").hidden, byId("resume").hidden] = [!state.result, !state.storedAs || Boolean(state.result)];
}

/**
 * Offer a command on a separate button, until the game's state changes.
 * That button takes neither the place nor the focus of the one that was pressed, so no repeated click or held key reaches it.
 */
function askBefore(command, label) {
  if (isSending) return;
  remark("");
  Object.assign(byId("confirm"), { textContent: label, onclick: () => send(command) });
  // On a short screen the question covers the other buttons, so confirm in the half that the pressed one is not in.
  byId("confirm").style.order = command === "resign" ? 0 : 1;
  byId("question").hidden = false;
}

byId("undo").onclick = () => send("undo");
byId("take-back").onclick = () => (shown.hasJustTakenBack ? askBefore("take-back", "Take back another") : send("take-back"));
byId("resign").onclick = () => askBefore("resign", "Yes, resign");
byId("cancel").onclick = () => (byId("question").hidden = true);
byId("rematch").onclick = () => openGame(pathOf("rematch"), {}, showProblem);
byId("resume").onclick = () => openGame(`/api/game/${shown.storedAs}/resume`, {}, showProblem);
byId("hint").onclick = async () => {
  remark("Thinking of a hint…");
  const { version } = shown, hint = await post(pathOf("hint"), { version }).catch((error) => error);
  if (shown.version !== version) return;
  if (hint instanceof Error) return showProblem(hint.message);
  remark(hint.words);
  picker.suggest(hint.choices[0]?.[0] ?? picker.state.legal[0]);
};
poll();
