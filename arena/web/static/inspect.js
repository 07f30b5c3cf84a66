"use strict";
// Network inspection in the game viewer: policy priors drawn on the board, with values and search statistics beside it.
let asked = 0;

async function showThoughts() {
  const [name, beside] = [byId("network").value, byId("beside").value], request = ++asked;
  byId("beside").hidden = !name;
  remember({ network: name, beside });
  for (const old of document.querySelectorAll(".priors")) old.remove();
  if (!name) return byId("thoughts").replaceChildren();
  const body = { name, beside: beside || null, ply: viewer.ply };
  const found = await post(`/api/game/${replay.id}/inspection`, body).catch((error) => error);
  if (request !== asked) return; // A newer request has replaced this one.
  if (found instanceof Error) return byId("thoughts").replaceChildren(element("p", "note", found.message));
  const views = found.beside ? [found, found.beside] : [found];
  views.forEach((view, index) => drawPriors(view, index, views.length));
  byId("thoughts").replaceChildren(...views.map(describeThoughts), tableOfActions(views));
}

/** Draw one network's priors in its colour. When two networks are compared, each uses half of a cell. */
function drawPriors(view, index, count) {
  const groups = [byId("board"), byId("compass")].map((svg) => shape(svg, "g", { class: `priors network-${index}` }));
  for (const { action, prior } of view.actions) {
    const group = groups[action < 36 ? 0 : 1], [x, y] = centreOf(action), top = y + (count > 1 ? 4.4 * index - 2.2 : 0);
    shape(group, "rect", { x: x - 3.4, y: top - 2, width: 6.8, height: 4, rx: 1.2, opacity: 0.55 + 0.45 * prior });
    shape(group, "text", { x, y: top, "font-size": 2.8 }, `${Math.round(100 * prior)}%`);
  }
}

const signed = (value) => (value === null ? "" : `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(2)}`);

function describeThoughts(view, index) {
  const side = SIDE_NAMES[SIDES.indexOf(view.side)];
  const values = `: for ${side}, ${signed(view.value)} by the network and ${signed(view.search_value)} after its search. `;
  return element("p", "note", element("b", `network-${index}`, byId(index ? "beside" : "network").selectedOptions[0].text), values, `Main line: ${view.line_in_words}`);
}

function tableOfActions(views) {
  const row = (tag, cells) => element("tr", "", ...cells.map((cell) => element(tag, "", cell)));
  const lines = views[0].actions.map(({ action }) => {
    const figures = views.map((view) => view.actions.find((each) => each.action === action));
    const name = lettersOf(action) + (action === views[0].played ? " (played)" : "");
    return row("td", [name, ...figures.flatMap((each) => [`${(100 * each.prior).toFixed(1)}%`, each.visits, signed(each.q)])]);
  });
  return element("table", "", row("th", ["Action", ...views.flatMap(() => ["Prior", "Visits", "Q"])]), ...lines);
}

byId("network").onchange = byId("beside").onchange = (event) => {
  event.target.blur(); // Release the focus, so that the arrow keys still step through the game.
  showThoughts();
};
afterEachStep.push(showThoughts);
for (const id of ["network", "beside"]) byId(id).value = addressed().get(id) ?? "";
showThoughts();
