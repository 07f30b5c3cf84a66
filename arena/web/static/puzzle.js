"use strict";
// The page of one puzzle. The page stores the actions chosen so far, and the server returns the resulting position.
let choices = [], shown = null, step = 0, isWaiting = false;
const picker = new MovePicker((action) => send("attempt", [...choices, action]));

async function send(command, newChoices = []) {
  if (isWaiting) return;
  isWaiting = true;
  try {
    shown = { ...(await post(`/api${location.pathname}/${command}`, { choices: newChoices })), isSolution: command === "solution" };
    choices = newChoices;
    remark("");
    byId("task").textContent = shown.task;
    byId("undo").disabled = !choices.length;
    byId("next").classList.toggle("primary", shown.progress === "solved" && !shown.isSolution);
    const turns = shown.line.map((position) => position.turns.at(-1));
    listTurns(turns, (turn) => showStep(turns.indexOf(turn)));
    showStep(shown.isSolution ? 0 : turns.length - 1);
  } catch (error) {
    remark(error.message, "problem");
  }
  isWaiting = false;
}

/** Show the position after the turn at `index` in the list. Only after the last turn can the person choose actions. */
function showStep(index) {
  const count = shown.line.length, isLast = index === count - 1;
  step = index;
  picker.show(isLast ? shown : shown.line[index]);
  byId("hint").disabled = !picker.state.legal.length;
  markCurrent(byId("turns"), index);
  byId("solution").textContent = shown.isSolution && !isLast ? "Its next turn" : "Solution";
  const turn = shown.line[index]?.turns.at(-1), played = turn && `${SIDE_NAMES[turn.side]}: ${turn.words}.`;
  if (shown.isSolution) say(`Solution, ${index + 1} of ${count}`, `${played} ${isLast ? shown.words : ""}`);
  else if (!isLast) say(`Turn ${turn.number}`, `${played} Choose the last turn in the list to return.`);
  else if (shown.progress === "solved") say("Solved!", shown.words, "good");
  else if (shown.progress === "failed") say("Not this turn", `${shown.words} ${count % 2 ? "" : `The reply: ${turn.words}.`}`, "problem");
  else say("Your move", `${shown.canUndo ? "" : shown.words} ${shown.prompt}`, SIDES[shown.frame[MOVER]]);
}

byId("undo").onclick = () => send("attempt", choices.slice(0, -1));
byId("hint").onclick = async () => {
  const before = shown, hint = await post(`/api${location.pathname}/hint`, { choices }).catch((error) => error);
  if (shown !== before) return;
  if (hint instanceof Error) return remark(hint.message, "problem");
  remark(hint.words);
  picker.suggest(hint.action);
};
byId("again").onclick = () => send("attempt");
byId("solution").onclick = () => (shown?.isSolution ? showStep((step + 1) % shown.line.length) : send("solution"));
addEventListener("reconnect", () => shown || send("attempt"));
say("One moment…", "");
send("attempt");
