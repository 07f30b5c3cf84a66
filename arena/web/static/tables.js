"use strict";
// Sorting and filtering tables. The sort order is stored here, so it survives when a live update replaces a table.
const sortedBy = {};

function arrangeTables() {
  for (const table of document.querySelectorAll("table.sortable")) {
    const { column, sign } = sortedBy[table.id] ?? {}, headers = [...table.tHead.rows[0].cells];
    headers.forEach((header, index) => {
      header.tabIndex = 0;
      header.setAttribute("aria-sort", index !== column ? "none" : sign > 0 ? "ascending" : "descending");
    });
    if (column === undefined) continue;
    const text = (row) => row.cells[column].textContent.trim(), number = (row) => parseFloat(text(row).replace(/[,±≥≤]/g, ""));
    const compare = headers[column].matches(".name") ? (a, b) => text(a).localeCompare(text(b), "en", { numeric: true }) : (a, b) => number(a) - number(b);
    table.tBodies[0].append(...[...table.tBodies[0].rows].sort((a, b) => !text(a) - !text(b) || sign * compare(a, b)));
  }
  const wanted = document.getElementById("filter")?.value.toLowerCase() ?? "", hidesRetired = document.getElementById("hide-retired")?.checked;
  for (const row of document.querySelectorAll("tr[data-words]")) {
    row.hidden = !row.dataset.words.toLowerCase().includes(wanted) || (hidesRetired && "retired" in row.dataset);
  }
  for (const table of document.querySelectorAll("table#elo")) compareWithRowsBelow(table);
}

/** Update the "Better than next" column after sorting or filtering. Missing probabilities are fetched from the server. */
async function compareWithRowsBelow(table) {
  const cellOf = (row) => row.querySelector("[data-chance]"), rows = [...table.tBodies[0].rows].filter((row) => !row.hidden);
  const pairs = rows.map((row, index) => `${row.dataset.identity} ${rows[index + 1]?.dataset.identity ?? ""}`);
  table.chances ??= new Map([...table.tBodies[0].rows].map((row) => [`${row.dataset.identity} ${cellOf(row)?.dataset.over}`, cellOf(row)?.dataset.chance]));
  rows.forEach((row, index) => {
    const chance = parseFloat(table.chances.get(pairs[index]));
    if (cellOf(row)) Object.assign(cellOf(row), { textContent: isNaN(chance) ? "" : `${(100 * chance).toFixed(0)}%`, className: chance >= 0.95 ? "sure" : "" });
  });
  const missing = pairs.slice(0, -1).filter((pair) => !table.chances.has(pair));
  if (!missing.length || !table.dataset.chances) return;
  for (const pair of missing) table.chances.set(pair, null);
  const response = await ask(`${table.dataset.chances}&${new URLSearchParams(missing.map((pair) => ["pair", pair]))}`);
  if (!response?.ok) return missing.forEach((pair) => table.chances.delete(pair));
  for (const [pair, chance] of Object.entries(await response.json())) table.chances.set(pair, chance);
  compareWithRowsBelow(table);
}

/** Expand an abbreviated name when it is clicked, since a touch screen cannot show its tooltip. */
function showWholeName(event) {
  if (event.target.matches("abbr[title]")) event.target.replaceWith(event.target.title);
}

function sortByHeader(event) {
  const header = event.target.closest("table.sortable th");
  if (!header || header.matches(".unsorted") || (event.type === "keydown" && event.key !== "Enter")) return;
  const { id } = header.closest("table"), column = header.cellIndex, first = header.matches(".name") || column === 0 ? 1 : -1;
  sortedBy[id] = { column, sign: sortedBy[id]?.column === column ? -sortedBy[id].sign : first };
  arrangeTables();
}

document.addEventListener("click", sortByHeader);
document.addEventListener("keydown", sortByHeader);
document.addEventListener("input", arrangeTables);
document.addEventListener("click", showWholeName);
addEventListener("pageshow", arrangeTables); // After Back, the browser has restored the filter's text by the time of `pageshow`.
arrangeTables();
