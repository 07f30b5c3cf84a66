"use strict";
// The report's list of games. The URL fragment selects the entrant or pairing to list, and the game and position to show.
// It holds identities, so a link keeps its meaning when the report is written again with other games, ranks or names.
const replays = JSON.parse(byId("replays").textContent);
const permalinkOf = (replay) => `${replay.id}!${replay.identity}`;
const selection = () => ({ pair: addressed().get("pair") ?? "", player: addressed().get("player") ?? "" });
let isOpening = false;
const viewer = new Viewer(({ replay, ply }) => {
  if (!isOpening) history.replaceState(history.state, "", hashOf({ ...selection(), game: permalinkOf(replay), ply }));
});

function followAddress() {
  const { pair, player } = selection();
  const isOfPair = ({ players: [one, other] }) => [`${one}.${other}`, `${other}.${one}`].includes(pair);
  const [id, identity] = (addressed().get("game") ?? "").split("!");
  const listed = replays.filter((replay) => (!pair || isOfPair(replay)) && (!player || replay.players.includes(player)));
  const shown = id ? replays.find((replay) => (identity ? replay.identity === identity : String(replay.id) === id)) : listed[0];
  byId("list").replaceChildren(...listed.map((replay) => {
    const result = replay.forfeit ? `${replay.result}: ${replay.forfeit}` : replay.result;
    const link = element("a", "turn", element("b", "", `${replay.id}. ${replay.names.join(" v ")}`), element("span", "", result));
    return element("li", "", Object.assign(link, { href: hashOf({ pair, player, game: permalinkOf(replay) }) }));
  }));
  byId("all").hidden = !pair && !player;
  byId("player").value = player;
  const source = pair ? [...document.querySelectorAll("#cross td a")].find((cell) => cell.hash === `#pair=${pair}`) : byId("player").selectedOptions[0];
  const played = source?.dataset.games, whose = pair ? "pairing" : "entrant";
  byId("listed").textContent = !played ? "" : Number(played) === listed.length ? `These are all the games of this ${whose}.` : `The report holds ${listed.length} of this ${whose}'s ${played} games.`;
  byId("absent").textContent = shown ? "" : id ? `The link is to game ${id}, which this report does not hold.` : pair || player ? `This report holds no game of the ${whose} in the link.` : "";
  byId("viewer").hidden = !shown;
  markCurrent(byId("list"), listed.indexOf(shown));
  if (!shown) return location.hash && byId("games").scrollIntoView();
  isOpening = true;
  viewer.open(shown, addressedPly());
  isOpening = false;
  if (location.hash) byId("viewer").scrollIntoView({ block: "nearest" });
}

addEventListener("hashchange", followAddress);
// Clicking the same link again does not change the URL or fire `hashchange`, so handle that click directly.
document.addEventListener("click", (event) => event.target.closest("a")?.hash === location.hash && followAddress());
byId("player").addEventListener("change", (event) => (location.hash = new URLSearchParams({ player: event.target.value })));
byId("chart-run")?.addEventListener("change", (event) => {
  for (const chart of document.querySelectorAll("#progress .chart")) chart.parentNode.hidden = chart.id !== event.target.value;
});
followAddress();
