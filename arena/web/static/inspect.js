"use strict";
// Network inspection in the game viewer: policy priors drawn on the board, with values and search statistics beside it.
// While a network is chosen, the viewer looks ahead, so that the priors, the drawn turn and its comment share one position.
const LIKELY_PRIOR = 0.15;
let asked = 0;

/** Set the two lists from the URL fragment's names or permalinks (see links.py), and return whether a network is chosen. */
function chooseNetworks(wanted) {
  for (const id of ["network", "beside"]) {
    const value = wanted.get(id) ?? "", options = [...byId(id).options], identityIn = (permalink) => permalink.split("!").at(-1);
    const found = options.find((option) => option.title === value) ?? options.find((option) => identityIn(option.value) === identityIn(value));
    // A network that is not listed gets an option too. The server then inspects it, or says why it cannot.
    (found ?? byId(id).appendChild(new Option(value.replace(/![^!]*$/, ""), value))).selected = true;
  }
  return Boolean(byId("network").value);
}

async function showThoughts() {
  const [name, beside] = [byId("network").value, byId("beside").value], request = ++asked;
  byId("beside").hidden = !name;
  remember({ network: name, beside });
  for (const old of document.querySelectorAll(".priors")) old.remove();
  if (!name) return byId("thoughts").replaceChildren();
  const body = { name, beside: beside || null, ply: viewer.boardPly };
  const found = await post(`/api/game/${replay.id}/inspection`, body).catch((error) => error);
  if (request !== asked) return; // A newer request has replaced this one.
  if (found instanceof Error) return byId("thoughts").replaceChildren(element("p", "note", found.message));
  const views = found.beside ? [found, found.beside] : [found];
  views.forEach((view, index) => drawPriors(view, index, views.length));
  byId("thoughts").replaceChildren(...views.map(describeThoughts), tableOfActions(views), element("p", "note", "The figures on the board and the compass are the priors, in percent. The action that was played has an amber outline."));
}

/** Draw one network's priors in its colour. When two networks are compared, each uses half of a cell. */
function drawPriors(view, index, count) {
  const groups = [byId("board"), byId("compass")].map((svg) => shape(svg, "g", { class: `priors network-${index}` }));
  for (const { action, prior } of view.actions) {
    // The compass is drawn smaller than the board, so its labels fill their places and omit the percent sign.
    const isCell = action < 36, [width, height, size] = isCell ? [8.4, 4.2, 3] : [9.4, 4.9, 4.4];
    const [x, centre] = centreOf(action), y = centre + (count > 1 ? height * (index - 0.5) : 0);
    const label = shape(groups[isCell ? 0 : 1], "g", { class: prior >= LIKELY_PRIOR ? "likely" : "" });
    shape(label, "rect", { x: x - width / 2, y: y - height / 2, width, height, rx: 1.2, class: action === view.played ? "was-played" : "" });
    shape(label, "text", { x, y, "font-size": size }, `${Math.round(100 * prior)}${isCell ? "%" : ""}`);
  }
}

const labelOf = (index) => byId(index ? "beside" : "network").selectedOptions[0].text;
const signed = (value) => (value === null ? "" : `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(2)}`);

function describeThoughts(view, index) {
  const side = SIDE_NAMES[SIDES.indexOf(view.side)];
  const values = `: for ${side}, ${signed(view.value)} by the network and ${signed(view.search_value)} after its search. `;
  return element("p", "note", element("b", `network-${index}`, labelOf(index)), values, `Main line: ${view.line_in_words}`);
}

function tableOfActions(views) {
  const row = (tag, cells) => element("tr", "", ...cells.map((cell) => element(tag, "", cell)));
  const lines = views[0].actions.map(({ action }) => {
    const figures = views.map((view) => view.actions.find((each) => each.action === action));
    const name = lettersOf(action) + (action === views[0].played ? " (played)" : "");
    return row("td", [name, ...figures.flatMap((each) => [`${(100 * each.prior).toFixed(1)}%`, each.visits, signed(each.q)])]);
  });
  const names = views.map((view, index) => Object.assign(element("th", `network-${index}`, labelOf(index)), { colSpan: 3, title: view.name }));
  return element("table", "", element("tr", "", element("th", ""), ...names), row("th", ["Action", ...views.flatMap(() => ["Prior", "Visits", "Q"])]), ...lines);
}

byId("network").onchange = byId("beside").onchange = () => viewer.setLooksAhead(Boolean(byId("network").value));
addEventListener("reconnect", () => byId("thoughts").querySelector("table") || showThoughts());
