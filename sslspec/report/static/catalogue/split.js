// Splitting an emitter in two, at a value of one of its transmissions' measurements.

const MEASURES = {
  centre_hz: ["Frequency", "MHz", 1e6],
  mean_db: ["Level", "dB", 1],
  bandwidth_hz: ["Bandwidth", "kHz", 1e3],
  duration: ["Duration", "s", 1],
  symbol_rate_hz: ["Symbol rate", "Bd", 1],
};
const HISTOGRAM_BARS = 60;
const histogram = new Curves(byId("split-histogram"));
let cuts; // by measure

/** The value that parts sorted values best (Otsu), and the share of their variance that it explains. */
function bestCut(values) {
  const mean = sum(values) / values.length,
    spread = sum(values.map(value => (value - mean) ** 2));
  let best = { explained: -1 };
  for (let count = 1, below = 0; count < values.length; count++) {
    below += values[count - 1] - mean;
    const explained = (below ** 2 * values.length) / (count * (values.length - count)) / spread;
    if (explained > best.explained && values[count] > values[count - 1])
      best = { explained, above: (values[count - 1] + values[count]) / 2 };
  }
  return best;
}

function beginSplit() {
  const valuesOf = measure => Float64Array.from(state.chosen.boxes, box => measured(box, measure));
  const found = Object.keys(MEASURES)
    .map(measure => ({ measure, values: valuesOf(measure).filter(Number.isFinite).sort() }))
    .filter(({ values }) => values.at(-1) > values[0])
    .map(cut => ({ ...cut, ...bestCut(cut.values) }));
  if (!found.length) return say("Its transmissions measure alike, so there is nothing to split it by.", true);
  cuts = Object.fromEntries(found.map(cut => [cut.measure, cut]));
  byId("split-by").replaceChildren(
    ...found.map(({ measure }) => element("option", { value: measure }, MEASURES[measure][0])),
  );
  byId("split-by").value = largest(found, cut => cut.explained).measure;
  Object.assign(byId("splitting"), { hidden: false, about: state.chosen.emitter });
  byId("split-by").focus();
  drawSplit();
}

function drawSplit() {
  const { measure, values, above } = cuts[byId("split-by").value],
    [title, unit, scale] = MEASURES[measure];
  const [low, step] = [values[0], (values.at(-1) - values[0]) / HISTOGRAM_BARS];
  const [stay, go] = range(2).map(() => new Float32Array(HISTOGRAM_BARS + 2));
  for (const value of values) (value > above ? go : stay)[Math.floor((value - low) / step)]++;
  const lines = [
    { name: "Stay", y: stay, colour: GREY, fill: true },
    { name: "Split off", y: go, colour: PALETTE[0], fill: true },
  ];
  const edges = range(stay.length).map(i => (low + i * step) / scale);
  histogram.show(edges, lines, { across: `${title} (${unit})`, down: "Count" });
  byId("split-at").value = (above - low) / (step * HISTOGRAM_BARS);
  const at = (above / scale).toFixed(decimalsFor(step / scale));
  byId("split-do").textContent = `Split off ${sum(go)} of ${values.length} above ${at} ${unit}`;
}

byId("split-by").onchange = drawSplit;
byId("split-at").oninput = ({ target }) => {
  const cut = cuts[byId("split-by").value];
  cut.above = cut.values[0] + target.value * (cut.values.at(-1) - cut.values[0]);
  drawSplit();
};
byId("split-do").onclick = () => {
  const { measure, above } = cuts[byId("split-by").value],
    { emitter, group } = state.chosen;
  const key = Math.max(-1, ...data.names.splits.map(split => split.number)) + 1;
  const name = byId("split-name").value.trim() || `${titleOf(group)}, part ${key + 2}`;
  const cells = { emitter, measure, above: +above.toPrecision(11), name, occupied: true };
  [byId("splitting").hidden, byId("split-name").value] = [true, ""];
  edit(`split “${name}” off ${titleOf(group)}`, [{ table: "split", key, cells }]);
};
byId("split").onclick = () => {
  if (!served) say("To split an emitter, open this run with sslspec view.", true);
  else if (splitOf(state.chosen)) edit(`joined ${titleOf(chosenGroup())} again`, [changeOf(state.chosen, null)]);
  else if (byId("splitting").hidden) beginSplit();
  else byId("splitting").hidden = true;
};
listen("chosen names", () => {
  byId("splitting").hidden ||= byId("splitting").about !== state.chosen?.emitter;
  Object.assign(byId("split"), {
    hidden: holdsTiles() || (data.live ?? false),
    textContent: state.chosen && splitOf(state.chosen) ? "Join again" : "Split…",
  });
});
