// What `sslspec view` adds: asking its server, and saying how that went. Addresses are relative, so they hold its token.

const served = document.body.classList.contains("served");

function say(text, failed = false) {
  Object.assign(byId("status"), { textContent: text, className: failed ? "failed" : "" });
}

/** The server's answer. It throws the reason if there is none. */
async function ask(what, body = {}) {
  const request = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(what, request).catch(() => {
    throw new Error("sslspec view has stopped; start it again, and open the address that it prints");
  });
  const answer = await response.json();
  if (answer.error) throw new Error(answer.error);
  return answer;
}

let turn = Promise.resolve(),
  unsavedCount = 0,
  hasUnsaved = () => unsavedCount > 0;

/** Do `work` after all that was asked before it, so that no answer overtakes another. */
function inTurn(work, failure = "") {
  return (turn = turn.then(work).catch(error => say(failure + error.message, true)));
}

function save(work) {
  unsavedCount++;
  return inTurn(work, "Not saved: ").then(() => unsavedCount--);
}

addEventListener("beforeunload", event => hasUnsaved() && event.preventDefault());

/** Ctrl+Z and the button, which names the edit that it would undo. */
function offerUndo(undo) {
  byId("undo").onclick = undo;
  addEventListener("keydown", event => {
    if (event.key === "z" && (event.ctrlKey || event.metaKey) && !event.target.matches("input")) byId("undo").click();
  });
  return label => Object.assign(byId("undo"), { disabled: !label, title: label ?? "" });
}
