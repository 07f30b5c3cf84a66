"use strict";
const form = document.getElementById("new-game");
form.elements.other.onfocus = () => (form.querySelector("[name=opponent][value='']").checked = true);
form.onsubmit = async (event) => {
  event.preventDefault();
  const { other, game, ply, ...wish } = Object.fromEntries(new FormData(form));
  wish.opponent ||= other.trim() || form.elements.other.placeholder;
  if (game) Object.assign(wish, { game: Number(game), ply: Number(ply) });
  try {
    location.assign((await post("/api/play", wish)).address);
  } catch (error) {
    document.getElementById("problem").textContent = error.message;
  }
};
