"use strict";
const form = document.getElementById("new-game");
const showProblem = (message) => (document.getElementById("problem").textContent = message);
let hasChosenOpponent = false;
form.elements.other.oninput = form.elements.other.onclick = () => {
  form.querySelector("[name=opponent][value='']").checked = hasChosenOpponent = true;
};
// When playing on from a stored game, the opponent follows the side, until the person chooses an opponent.
form.onchange = ({ target }) => {
  hasChosenOpponent ||= target.name === "opponent";
  const { opponent } = target.dataset, radios = [...form.elements.opponent];
  if (!opponent || hasChosenOpponent) return;
  const level = radios.find((radio) => radio.value === opponent);
  (level ?? radios.at(-1)).checked = true;
  form.elements.other.value = level ? "" : opponent;
};
form.onsubmit = (event) => {
  event.preventDefault();
  const { other, game, ply, ...wish } = Object.fromEntries(new FormData(form));
  wish.opponent ||= other.trim() || form.elements.other.placeholder;
  if (game) Object.assign(wish, { game: Number(game), ply: Number(ply) });
  openGame("/api/play", wish, showProblem);
};
for (const button of document.querySelectorAll("[data-resume]")) {
  button.onclick = () => openGame(`/api/game/${button.dataset.resume}/resume`, {}, (message) => button.after(` ${message}`));
}
