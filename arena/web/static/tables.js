"use strict";
// Sorting tables, and searching and paging the Elo table.
const PAGE_ROWS = 50;
/** The reader's choices. They outlast a live update, and are stored in the history entry so that Back and a reload keep them. */
const tableView = history.state?.tableView ?? { sortedBy: {}, search: "", hidesRetired: false, page: 0 };

function changeTableView(changes = {}) {
  history.replaceState({ tableView: Object.assign(tableView, changes) }, "");
  arrangeTables();
}

function arrangeTables() {
  for (const table of document.querySelectorAll("table.sortable")) sortRows(table);
  for (const table of document.querySelectorAll("table#elo")) showPage(table);
}

function sortRows(table) {
  const { title, sign } = tableView.sortedBy[table.id] ?? {}, headers = [...table.tHead.rows[0].cells];
  const column = headers.findIndex((header) => header.textContent === title);
  headers.forEach((header, index) => {
    header.tabIndex = 0;
    header.setAttribute("aria-sort", index !== column ? "none" : sign > 0 ? "ascending" : "descending");
  });
  if (column < 0) return;
  const text = (row) => row.cells[column].textContent.trim(), number = (row) => parseFloat(text(row).replace(/[,±≥≤]/g, ""));
  const collator = new Intl.Collator("en", { numeric: true });
  const compare = headers[column].matches(".name") ? (a, b) => collator.compare(text(a), text(b)) : (a, b) => number(a) - number(b);
  const rows = [...table.tBodies[0].rows], sorted = [...rows].sort((a, b) => !text(a) - !text(b) || sign * compare(a, b));
  if (sorted.some((row, index) => row !== rows[index])) table.tBodies[0].append(...sorted);
}

/** Show one page of the rows that have every word of the search, and say how many there are. */
function showPage(table) {
  const part = (id) => document.getElementById(id), { search, hidesRetired } = tableView;
  const rows = [...table.tBodies[0].rows], words = search.toLowerCase().split(/\s+/);
  const matches = (row) => words.every((word) => row.dataset.words.toLowerCase().includes(word));
  const found = rows.filter((row) => matches(row) && !(hidesRetired && "retired" in row.dataset));
  const last = Math.max(0, Math.ceil(found.length / PAGE_ROWS) - 1), page = Math.min(tableView.page, last), start = page * PAGE_ROWS;
  const shown = found.slice(start, start + PAGE_ROWS);
  for (const row of rows) row.hidden = !shown.includes(row);

  if (part("filter").value !== search) part("filter").value = search;
  part("hide-retired").checked = hidesRetired;
  const count = found.length === rows.length ? `${rows.length} entrants` : `${found.length} found among ${rows.length} entrants`;
  const status = last ? `${start + 1} to ${start + shown.length} of ${count}` : count;
  if (part("shown-rows").textContent !== status) part("shown-rows").textContent = status;
  part("pages").hidden = !last;
  const targets = { First: 0, Previous: Math.max(0, page - 1), Next: Math.min(last, page + 1), Last: last };
  for (const button of part("pages").children) {
    button.disabled = targets[button.dataset.page] === page;
    button.onclick = () => {
      changeTableView({ page: targets[button.dataset.page] });
      part("filter").scrollIntoView({ block: "nearest" });
    };
  }
  compareWithRowsBelow(table, shown, found[start + PAGE_ROWS]);
}

/** Update the "Better than next" column of `rows`, which `next` follows. Missing probabilities are fetched from the server. */
async function compareWithRowsBelow(table, rows, next) {
  const cellOf = (row) => row.querySelector("[data-chance]");
  const pairs = rows.map((row, index) => `${row.dataset.identity} ${(rows[index + 1] ?? next)?.dataset.identity ?? ""}`);
  table.chances ??= new Map([...table.tBodies[0].rows].map((row) => [`${row.dataset.identity} ${cellOf(row)?.dataset.over}`, cellOf(row)?.dataset.chance]));
  rows.forEach((row, index) => {
    const chance = parseFloat(table.chances.get(pairs[index]));
    if (cellOf(row)) Object.assign(cellOf(row), { textContent: isNaN(chance) ? "" : `${(100 * chance).toFixed(0)}%`, className: chance >= 0.95 ? "sure" : "" });
  });
  const missing = pairs.slice(0, next ? undefined : -1).filter((pair) => !table.chances.has(pair));
  if (!missing.length || !table.dataset.chances) return;
  for (const pair of missing) table.chances.set(pair, null);
  const response = await ask(`${table.dataset.chances}&${new URLSearchParams(missing.map((pair) => ["pair", pair]))}`);
  if (!response?.ok) return missing.forEach((pair) => table.chances.delete(pair));
  for (const [pair, chance] of Object.entries(await response.json())) table.chances.set(pair, chance);
  arrangeTables();
}

/** Expand an abbreviated name when it is clicked, since a touch screen cannot show its tooltip. */
function showWholeName(event) {
  if (event.target.matches("abbr[title]")) event.target.replaceWith(event.target.title);
}

function sortByHeader(event) {
  const header = event.target.closest("table.sortable th");
  if (!header || header.matches(".unsorted") || (event.type === "keydown" && event.key !== "Enter")) return;
  const { id } = header.closest("table"), title = header.textContent, before = tableView.sortedBy[id];
  const sign = before?.title === title ? -before.sign : header.matches(".name") || header.cellIndex === 0 ? 1 : -1;
  changeTableView({ sortedBy: { ...tableView.sortedBy, [id]: { title, sign } }, page: 0 });
}

document.addEventListener("click", sortByHeader);
document.addEventListener("keydown", sortByHeader);
document.addEventListener("input", ({ target }) => {
  if (target.id === "filter") changeTableView({ search: target.value, page: 0 });
  if (target.id === "hide-retired") changeTableView({ hidesRetired: target.checked, page: 0 });
});
document.addEventListener("click", showWholeName);
addEventListener("hashchange", () => changeTableView()); // A link within the page starts a history entry with no state.
arrangeTables();
