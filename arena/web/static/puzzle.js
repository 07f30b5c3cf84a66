"use strict";
// One puzzle. The page keeps the choices so far, and the server says where they lead.
const picker = new MovePicker((action) => send("play", action));
let isWaiting = false;

async function send(name, action = 0) {
  if (isWaiting) return;
  isWaiting = true;
  try {
    const state = await post(`/api${location.pathname}/${name}`, { action, choices: picker.state?.choices ?? [] });
    picker.show(state);
    remark("");
    if (state.solved === null) say("Your move", state.prompt, SIDES[state.frame[MOVER]]);
    else if (name === "solution") say("A solution", state.turns.at(-1).words);
    else if (state.solved) say("Solved!", "The solver has proven that this turn does it.", "good");
    else say("Not this turn", "Try again, or look at a solution.", "problem");
    byId("undo").disabled = !state.choices.length;
    byId("next").classList.toggle("primary", Boolean(state.solved));
  } catch (error) {
    remark(error.message, "problem");
  }
  isWaiting = false;
}

for (const name of ["undo", "again", "solution"]) byId(name).onclick = () => send(name);
say("One moment…", "");
send("again");
