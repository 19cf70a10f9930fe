// One transmission or tile, whole: its picture, spectrum and measurements and, for IQ, its envelope and frequency.

const ROOM = 0.25; // around a transmission, as a share of its size; report/closeups.py leaves as much
const boxPlot = new Plot(byId("box-picture"));
const [boxSpectrum, boxEnvelope, boxFrequency] = ["spectrum", "envelope", "frequency"].map(
  name => new Curves(byId(`box-${name}`)),
);
let closeup = {}; // of the open box, once it has come

function centreText(box) {
  const centre = measured(box, "centre_hz");
  if (Number.isNaN(centre)) return frequencyText("bin", 1, (boxes.low[box] + boxes.high[box]) / 2);
  return frequencyText("Hz", measured(box, "bandwidth_hz") / 50 || 1, centre);
}

function boxFacts(box) {
  const segment = segmentOf(box),
    [row, bin] = [segment.firstRow + boxes.row[box], boxes.bin[box]];
  const start = ["Start", timeText(segment, boxes.row[box])],
    file = ["File", segment.source];
  if (holdsTiles()) {
    const place = `rows ${row} to ${row + boxes.rows[box]}, bins ${bin} to ${bin + boxes.bins[box]}`;
    const level = boxes.level[box] && `${boxes.level[box]} dB above the floor`;
    return [start, ["Tile", place], ["State", isOnAir(box) ? "occupied" : "idle"], ["Level", level], file];
  }
  const value = name => measured(box, name);
  return [
    start,
    ["Lasts", durationOf(box) + (value("packets") > 1 ? `, ${counted(value("packets"), "packet")}` : "")],
    ["Centre", centreText(box)],
    ["Bandwidth", value("bandwidth_hz") && widthText(value("bandwidth_hz"))],
    ["Peak, mean", `${fixed(value("peak_db"), 1)}, ${fixed(value("mean_db"), 1)} dB`],
    ["SNR", `${fixed(value("snr_db"), 1)} dB${boxes.clipped[box] ? ", clipped" : ""}`],
    ["Signal", closeup.signal || data.modulations[boxes.modulation[box]]],
    ["Gaps", pulseText(closeup.gap_widths_us)],
    file,
    ["Id", String(boxes.id[box])],
  ];
}

function drawBoxPicture() {
  const { box } = state,
    host = byId("box-picture");
  if (box === null) return;
  const { pane, clock } = segmentOf(box),
    own = { top: boxes.top[box], bottom: boxes.top[box] + boxes.rows[box] };
  const view = holdsTiles() ? { ...own, low: boxes.low[box], high: boxes.high[box] } : viewAround(box, ROOM);
  const plot = boxPlot.reset(host.clientWidth, host.clientHeight, { left: 76, right: 8, top: 6, bottom: 36 });
  const { db, width, height, stripes } = resample(pane, view, plot.width, plot.height);
  paintPower(plot.canvas, width, height, db);
  const { label, ticks } = timeTicks(pane, view.top, view.bottom, height);
  plot.axes(frequencyTicks(pane, view.low, view.high, width), { label: clock !== "date" && label, ticks });
  if (!holdsTiles()) outline(plot, view, box, "stroke-opacity: 0.5; stroke-dasharray: 3");
  const columns = clamp(Math.round(stripes[0].right - stripes[0].left), 2, 512),
    [xs, across] = columnFrequencies(pane, view, columns);
  boxSpectrum.show(xs, [{ y: resample(pane, { ...view, ...own }, columns, 1).average }], {
    across,
    down: "Power (dB)",
  });
  const { patch } = stripesOf(pane, view, 1)[0],
    coarse = patch.rowStep * patch.binStep > 1 && !closeup.patch;
  const lacking = !served && (coarse || (data.hasSamples && !closeup.traces));
  const notes = [
    closeup.traces && "Click or drag in a trace to see its pulses; double-click for all.",
    closeup.note ?? (lacking && "This file holds less of it than sslspec view shows."),
  ];
  byId("box-note").textContent = notes.filter(Boolean).join(" ");
}

/** What there is to know of a box beyond its row: from the server, or from the few that the file holds. */
async function closeupOf(box) {
  if (holdsTiles()) return exampleOf(box);
  const held = data.closeups?.[boxes.id[box]] ?? {};
  return served ? ask("closeup", { id: boxes.id[box] }).catch(error => ({ ...held, note: error.message })) : held;
}

async function drawBox() {
  const { box } = state;
  byId("box").hidden = box === null;
  if (box === null) return;
  const own = boxesOf(chosenGroup()),
    place = own.indexOf(box);
  byId("box-title").replaceChildren(
    swatch(chosenGroup().colour),
    element("span", { id: "box-noun" }, holdsTiles() ? "Tile " : "Transmission "),
    `${place + 1} of ${own.length.toLocaleString("en")} · ${titleOf(chosenGroup())}`,
  );
  const found = await closeupOf(box);
  if (found.patch) await addPatch(found.patch);
  if (box !== state.box) return;
  closeup = found;
  byId("box-facts").replaceChildren(...definitions(boxFacts(box)));
  byId("box-envelope").hidden = byId("box-frequency").hidden = !closeup.traces;
  byId("box").classList.toggle("traced", Boolean(closeup.traces));
  drawBoxPicture();
  if (closeup.traces) await showTraces(closeup.traces, boxEnvelope, boxFrequency);
}

function stepBox(step) {
  const own = state.chosen ? boxesOf(chosenGroup()) : [];
  if (own.length) openBox(own.at((state.box === null ? 0 : own.indexOf(state.box) + step) % own.length));
}

responsive(byId("box-picture"), drawBoxPicture);
byId("box-previous").onclick = () => stepBox(-1);
byId("box-next").onclick = () => stepBox(1);
byId("box-zoom").onclick = () => setView(viewAround(state.box, 2), segmentOf(state.box).pane);
byId("box-close").onclick = () => choose(state.chosen);
listen("chosen names", drawBox);
addEventListener("keydown", event => {
  const close = () => choose(state.box === null ? null : state.chosen);
  if (!isTyping(event)) ({ n: () => stepBox(1), p: () => stepBox(-1), Escape: close })[event.key]?.();
});
