"use strict";
// The report's list of games. The URL fragment selects the pairing to list, and the game and position to show.
const { replays, names } = JSON.parse(byId("replays").textContent);
let isOpening = false;
const viewer = new Viewer(({ replay, ply }) => {
  if (!isOpening) history.replaceState(null, "", hashOf({ pair: addressed().get("pair") ?? "", game: replay.id, ply }));
});

function followAddress() {
  const pair = addressed().get("pair") ?? "", players = pair.split("-").map((index) => names[index]).filter(Boolean);
  const listed = replays.filter((replay) => players.every((name) => replay.names.includes(name)));
  const index = Math.max(0, listed.findIndex((replay) => String(replay.id) === addressed().get("game")));
  byId("list").replaceChildren(...listed.map((replay) => {
    const link = element("a", "turn", element("b", "", `${replay.id}. ${replay.names.join(" v ")}`), element("span", "", replay.result));
    return element("li", "", Object.assign(link, { href: hashOf({ pair, game: replay.id }) }));
  }));
  byId("all").hidden = !players.length;
  const played = [...document.querySelectorAll("#cross td a")].find((cell) => cell.hash === `#pair=${pair}`)?.dataset.games;
  byId("listed").textContent = !played ? "" : Number(played) === listed.length ? "These are all the games of this pairing." : `These are the newest ${listed.length} of this pairing's ${played} games.`;
  byId("viewer").hidden = !listed.length;
  if (!listed.length) return byId("games").scrollIntoView();
  markCurrent(byId("list"), index);
  isOpening = true;
  viewer.open(listed[index], addressedPly());
  isOpening = false;
  if (location.hash) byId("viewer").scrollIntoView({ block: "nearest" });
}

addEventListener("hashchange", followAddress);
// Clicking the same cell again does not change the URL or fire `hashchange`, so handle that click directly.
byId("cross").addEventListener("click", (event) => event.target.closest("a")?.hash === location.hash && followAddress());
followAddress();
