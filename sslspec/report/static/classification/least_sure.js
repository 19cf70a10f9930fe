// The predictions that most need a look, each with its picture.

const leastSure = JSON.parse(byId("data").textContent).least_sure;

function verdictText({ label, confidence, unfamiliar }) {
  if (!label) return "no signal";
  return unfamiliar ? `unfamiliar, nearest ${label}` : `${Math.round(100 * confidence)}% ${label}`;
}

async function drawLeastSure() {
  const large = new SignalView(byId("shown-signal"));
  const folders = new Set(leastSure.map(({ source }) => source.replace(/[^\\/]*$/, "")));
  const card = async line => {
    const show = () => {
      byId("shown-title").textContent = `${lastParts(signalName(line))}: ${verdictText(line)}`;
      byId("shown").showModal();
      large.show(line.signal);
    };
    return element(
      "button",
      { className: "prediction", onclick: show, disabled: !line.signal, title: signalName(line) },
      await thumbnail(line.signal),
      element("strong", { className: line.unfamiliar ? "unfamiliar" : "" }, verdictText(line)),
      element("span", { className: "hint" }, lastParts(signalName(line), folders.size > 1 ? 2 : 1)),
    );
  };
  byId("least-sure").append(...(await Promise.all(leastSure.map(card))));
  byId("shown-close").onclick = () => byId("shown").close();
}

if (leastSure.length) await drawLeastSure();
