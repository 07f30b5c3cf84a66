"use strict";
const form = document.getElementById("new-game");
const showProblem = (message) => (document.getElementById("problem").textContent = message);
form.elements.other.oninput = form.elements.other.onclick = () => (form.querySelector("[name=opponent][value='']").checked = true);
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
