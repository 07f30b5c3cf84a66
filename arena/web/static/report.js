"use strict";
// The report's list of games. The address says which pairing is listed and which game and position are shown.
const { replays, names } = JSON.parse(byId("replays").textContent);
const hashOf = (facts) => `#${new URLSearchParams(Object.entries(facts).filter(([, value]) => value !== ""))}`;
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
  byId("viewer").hidden = !listed.length;
  if (!listed.length) return byId("list").append(element("li", "note", "This page had no room for a game of this pairing."));
  markCurrent(byId("list"), index);
  isOpening = true;
  viewer.open(listed[index], addressedPly());
  isOpening = false;
  if (location.hash) byId("viewer").scrollIntoView({ block: "nearest" });
}

addEventListener("hashchange", followAddress);
followAddress();
