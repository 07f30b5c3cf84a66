"use strict";
// Sorting and filtering tables. The choices are kept here, so they outlast a table that is replaced by a newer one.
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
}

function sortByHeader(event) {
  const header = event.target.closest("table.sortable th");
  if (!header || (event.type === "keydown" && event.key !== "Enter")) return;
  const { id } = header.closest("table"), column = header.cellIndex, first = header.matches(".name") || column === 0 ? 1 : -1;
  sortedBy[id] = { column, sign: sortedBy[id]?.column === column ? -sortedBy[id].sign : first };
  arrangeTables();
}

document.addEventListener("click", sortByHeader);
document.addEventListener("keydown", sortByHeader);
document.addEventListener("input", arrangeTables);
arrangeTables();
