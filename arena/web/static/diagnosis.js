"use strict";
// The diagnosis on an entrant's page. It runs at once for a regression, and otherwise when the button is pressed.

async function diagnose(button) {
  const findings = document.getElementById("findings");
  const say = (className, textContent) => findings.replaceChildren(Object.assign(document.createElement("p"), { className, textContent }));
  button.hidden = true;
  delete button.dataset.atOnce;
  say("note", " Measuring. This takes some seconds.");
  findings.firstChild.prepend(document.createElement("progress"));
  try {
    findings.innerHTML = (await post("/api/diagnosis", { name: button.dataset.name })).html;
  } catch (error) {
    say("problem", error.message);
    button.hidden = false;
  }
}

function diagnoseRegression() {
  const button = document.querySelector("#diagnose[data-at-once]");
  if (button) diagnose(button);
}

document.addEventListener("click", (event) => event.target.id === "diagnose" && diagnose(event.target));
// A live update replaces the section once the ratings show that the entrant is a regression.
new MutationObserver(diagnoseRegression).observe(document.querySelector("main"), { childList: true });
diagnoseRegression();
