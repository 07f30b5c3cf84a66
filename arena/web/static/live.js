"use strict";
// Live updates: the page is fetched again periodically, and each element marked `data-live` is replaced if it has changed.
const REFRESH_MS = 2000;
const received = new Map();
let newestRequest = 0;

/** Return the URL to refresh from. With `keepsDefaults`, add the form's values, so that the server's defaults cannot change them. */
function addressToFollow(keepsDefaults) {
  const address = new URL(location.href), form = document.querySelector("form[data-keep]");
  for (const [name, value] of keepsDefaults && form ? new FormData(form) : []) address.searchParams.set(name, value);
  return address;
}

async function refresh(isAsked = false) {
  const request = ++newestRequest, response = await ask(addressToFollow(!isAsked));
  if (!response) return;
  const text = await response.text().catch(() => null); // The server may stop in the middle of a response.
  if (text === null || request !== newestRequest) return;
  const page = new DOMParser().parseFromString(text, "text/html");
  if (!response.ok) return warn(`This page is no longer up to date. ${page.getElementById("message")?.textContent ?? "The server has failed."}`);
  warn();
  document.title = page.title;
  for (const fresh of page.querySelectorAll("[data-live], [data-shape]")) {
    const old = document.getElementById(fresh.id), content = fresh.dataset.shape ?? fresh.innerHTML;
    // Do not replace an element while it contains a focused drop-down list or search box, or selected text.
    const isBusy = old?.querySelector("select:focus, [type=search]:focus") || (old?.contains(getSelection().anchorNode) && !getSelection().isCollapsed);
    const isSame = content === (received.get(fresh.id) ?? old?.dataset.shape) && !(isAsked && old?.matches("form"));
    if (!old || isSame || (isBusy && !isAsked)) continue;
    received.set(fresh.id, content);
    replacePart(old, fresh);
  }
  arrangeTables();
}

/** Replace an element, preserving its tables' scroll offsets and the focused control. */
function replacePart(old, fresh) {
  const scrolled = [...old.querySelectorAll(".scroll")].map((box) => box.scrollLeft);
  const controls = () => [...document.getElementById(fresh.id).querySelectorAll("a, button, select, input, th")];
  const focused = controls().indexOf(document.activeElement);
  old.replaceWith(document.importNode(fresh, true));
  document.getElementById(fresh.id).querySelectorAll(".scroll").forEach((box, index) => (box.scrollLeft = scrolled[index] ?? 0));
  controls()[focused]?.focus({ preventScroll: true });
}

// Store a form's values in the URL, so that links, reloads and the Back button preserve them.
document.addEventListener("change", (event) => {
  const form = event.target.closest("form[data-submit]"), query = new URLSearchParams(location.search);
  if (!form) return;
  for (const name of ["before", ...[...form.elements].map((control) => control.name)]) query.delete(name);
  for (const [name, value] of new FormData(form)) if (value) query.append(name, value);
  history.pushState(history.state, "", `?${query}`);
  refresh(true);
});
addEventListener("popstate", () => location.reload());

for (const part of document.querySelectorAll("[data-live]")) received.set(part.id, part.innerHTML);
(async function follow() {
  await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
  if (!document.hidden && received.size) await refresh();
  follow();
})();
