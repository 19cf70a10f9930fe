// The predictions that most need a look, each with its picture.

const leastSure = JSON.parse(byId("data").textContent).least_sure;

function verdictText({ label, confidence, unfamiliar }) {
  if (!label) return "no signal";
  return `${unfamiliar ? "unfamiliar: " : ""}${label}, ${Math.round(100 * confidence)}%`;
}

async function drawLeastSure() {
  const large = new SignalView(byId("shown-signal"));
  const card = async line => {
    const show = () => {
      byId("shown-title").textContent = `${signalName(line)}: ${verdictText(line)}`;
      byId("shown").showModal();
      large.show(line.signal);
    };
    return element(
      "button",
      { className: "prediction", onclick: show, disabled: !line.signal, title: signalName(line) },
      await thumbnail(line.signal),
      element("strong", { className: line.unfamiliar ? "unfamiliar" : "" }, verdictText(line)),
      element("span", { className: "hint" }, lastParts(signalName(line))),
    );
  };
  byId("least-sure").append(...(await Promise.all(leastSure.map(card))));
  byId("shown-close").onclick = () => byId("shown").close();
}

if (leastSure.length) await drawLeastSure();
