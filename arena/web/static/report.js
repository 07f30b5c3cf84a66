"use strict";
// The report's list of games. The URL fragment selects the pairing to list, and the game and position to show.
// It holds identities, so a link keeps its meaning when the report is written again with other games, ranks or names.
const replays = JSON.parse(byId("replays").textContent);
const permalinkOf = (replay) => `${replay.id}!${replay.identity}`;
let isOpening = false;
const viewer = new Viewer(({ replay, ply }) => {
  if (!isOpening) history.replaceState(null, "", hashOf({ pair: addressed().get("pair") ?? "", game: permalinkOf(replay), ply }));
});

function followAddress() {
  const pair = addressed().get("pair") ?? "", players = pair ? pair.split(".") : [];
  const [id, identity] = (addressed().get("game") ?? "").split("!");
  const listed = replays.filter((replay) => players.every((player) => replay.players.includes(player)));
  const shown = id ? replays.find((replay) => (identity ? replay.identity === identity : String(replay.id) === id)) : listed[0];
  byId("list").replaceChildren(...listed.map((replay) => {
    const result = replay.forfeit ? `${replay.result}: ${replay.forfeit}` : replay.result;
    const link = element("a", "turn", element("b", "", `${replay.id}. ${replay.names.join(" v ")}`), element("span", "", result));
    return element("li", "", Object.assign(link, { href: hashOf({ pair, game: permalinkOf(replay) }) }));
  }));
  byId("all").hidden = !players.length;
  const played = [...document.querySelectorAll("#cross td a")].find((cell) => cell.hash === `#pair=${pair}`)?.dataset.games;
  byId("listed").textContent = !played ? "" : Number(played) === listed.length ? "These are all the games of this pairing." : `These are the newest ${listed.length} of this pairing's ${played} games.`;
  byId("absent").textContent = shown ? "" : id ? `The link is to game ${id}, which this report does not hold.` : pair ? "This report holds no game of the pairing in the link." : "";
  byId("viewer").hidden = !shown;
  markCurrent(byId("list"), listed.indexOf(shown));
  if (!shown) return location.hash && byId("games").scrollIntoView();
  isOpening = true;
  viewer.open(shown, addressedPly());
  isOpening = false;
  if (location.hash) byId("viewer").scrollIntoView({ block: "nearest" });
}

addEventListener("hashchange", followAddress);
// Clicking the same cell again does not change the URL or fire `hashchange`, so handle that click directly.
byId("cross").addEventListener("click", (event) => event.target.closest("a")?.hash === location.hash && followAddress());
followAddress();
