"use strict";
// Asking the server, and saying so when it does not answer.
const NO_ANSWER = "The server does not answer, so this page may be out of date. Is `arena serve` still running?";
const NEEDS_TOKEN = "The server has been restarted with a new token. Open the address that it printed, in any tab.";
const PATIENCE_MS = 2000;

/** Show a warning at the foot of the window, or with no text take it away. */
function warn(text = "") {
  Object.assign(document.getElementById("warning"), { textContent: text, hidden: !text });
}

/** `fetch`, which gives null for no answer. A search may rightly take long, so a quick request tells if the server lives. */
async function ask(path, options = {}) {
  let isWaiting = true;
  const probe = () => fetch("/static/requests.js", { method: "HEAD", cache: "no-store", signal: AbortSignal.timeout(PATIENCE_MS) });
  const watchdog = setInterval(() => probe().catch(() => isWaiting && warn(NO_ANSWER)), PATIENCE_MS);
  const response = await fetch(path, options).catch(() => null);
  isWaiting = false;
  clearInterval(watchdog);
  if (!response) warn(NO_ANSWER);
  else if (response.headers.has("WWW-Authenticate")) warn(NEEDS_TOKEN);
  else if ([NO_ANSWER, NEEDS_TOKEN].includes(document.getElementById("warning").textContent)) warn();
  return response;
}

/** Send a command to the server. A failure is thrown as an error with a message that can be shown, and any `status`. */
async function post(path, body = {}) {
  const response = await ask(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });
  if (!response) throw new Error("The server does not answer.");
  const isJson = response.headers.get("Content-Type")?.includes("json");
  const answer = isJson ? await response.json() : { error: await response.text() };
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  return answer;
}

let isLeaving = false;
addEventListener("pageshow", () => (isLeaving = false));

/** Send a command that opens a game, and go there. Until it has failed, no second one is sent. */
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
