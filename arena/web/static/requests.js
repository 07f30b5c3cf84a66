"use strict";
// Requests to the server, with a warning to the user when the server does not answer.
const NO_ANSWER = "The server does not answer, so this page may be out of date. Is `arena serve` still running?";
const NEEDS_TOKEN = "The server has been restarted with a new token. Open the address that it printed, in any tab.";
const PATIENCE_MS = 2000;

/** Show a warning at the bottom of the window, or hide the warning if `text` is empty. */
function warn(text = "") {
  Object.assign(document.getElementById("warning"), { textContent: text, hidden: !text });
}

const isDisconnected = () => [NO_ANSWER, NEEDS_TOKEN].includes(document.getElementById("warning").textContent);
const probe = () => fetch("/static/requests.js", { method: "HEAD", cache: "no-store", signal: AbortSignal.timeout(PATIENCE_MS) }).catch(() => null);

/** Update the warning, given a response or null for none. When the server answers again, fire `reconnect` on the window. */
function noteAnswer(response) {
  if (!response) warn(NO_ANSWER);
  else if (response.headers.has("WWW-Authenticate")) warn(NEEDS_TOKEN);
  else if (isDisconnected()) {
    warn();
    dispatchEvent(new Event("reconnect"));
  }
}

setInterval(() => isDisconnected() && probe().then((response) => response && noteAnswer(response)), PATIENCE_MS);

/**
 * Call `fetch`, but return null if the server cannot be reached or needs a new token. The warning then says so.
 * A search can take long, so the request has no timeout. Periodic HEAD requests check that the server is still alive.
 */
async function ask(path, options = {}) {
  let isWaiting = true;
  const watchdog = setInterval(() => probe().then((response) => isWaiting && noteAnswer(response)), PATIENCE_MS);
  const response = await fetch(path, options).catch(() => null);
  isWaiting = false;
  clearInterval(watchdog);
  noteAnswer(response);
  return isDisconnected() ? null : response;
}

/** POST JSON and return the parsed reply. On failure, throw an error with a message for the user and any HTTP `status`. */
async function post(path, body = {}) {
  const response = await ask(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });
  if (!response) throw new Error(""); // Only the warning says why, because only it is removed when the server is back.
  const isJson = response.headers.get("Content-Type")?.includes("json");
  const answer = isJson ? await response.json() : { error: await response.text() };
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  return answer;
}

let isLeaving = false;
addEventListener("pageshow", () => (isLeaving = false));

/** Send a command that opens a game, and navigate to that game. Further calls are ignored unless this one fails. */
async function openGame(path, body, onError) {
  if (isLeaving) return;
  isLeaving = true;
  try {
    location.assign((await post(path, body)).address);
  } catch (error) {
    isLeaving = false;
    onError(error.message);
  }
}
