// The waterfall. A view is `low` to `high` across and rows `top` to `bottom` of a pane.

const MOST_RINGS = 200;
const waterfallPlot = new Plot(byId("waterfall"));
const margins = () => ({ left: innerWidth < 600 ? 62 : 92, right: 8 });
const wholeView = ({ low, high, rows } = state.pane) => ({ low, high, top: 0, bottom: rows });
let pixels, shownRange, refinement, frameRequest;

function showsAll() {
  const { pane, view } = state;
  return view.bottom - view.top >= pane.rows && view.high - view.low >= (pane.high - pane.low) * 0.9999;
}

const placeIn = (view, frequency, row) => [
  (frequency - view.low) / (view.high - view.low),
  (row - view.top) / (view.bottom - view.top),
];
const pointIn = (view, [x, y]) => [view.low + x * (view.high - view.low), view.top + y * (view.bottom - view.top)];

function outline(plot, view, box, style) {
  const [left, top] = placeIn(view, boxes.low[box], boxes.top[box]),
    [right, bottom] = placeIn(view, boxes.high[box], boxes.top[box] + boxes.rows[box]);
  const [x, y] = [3 / plot.width, 3 / plot.height];
  plot.box(left - x, top - y, right + x, bottom + y, `fill: none; stroke: #fff; ${style}`);
}

function drawWaterfall(quick = false) {
  const { pane, view } = state,
    host = byId("waterfall");
  const plot = waterfallPlot.reset(host.clientWidth, host.clientHeight, { ...margins(), top: 6, bottom: 34 });
  pixels = resample(pane, view, plot.width, plot.height, { quick, peak: byId("detector").value === "peak" });
  pixels.box = boxesByPixel(pane, view, plot.width, plot.height);
  if (!quick || !shownRange) shownRange = displayRange(pixels.db);
  byId("power-scale").replaceChildren(paintBoxes(plot.canvas, pixels, shownRange, byId("colouring").value === "power"));
  const times = timeTicks(pane, view.top, view.bottom, plot.height);
  plot.axes(frequencyTicks(pane, view.low, view.high, plot.width), fitted(times, plot));
  drawSeams(plot);
  ringChosenBoxes(plot);
  if (state.box !== null && segmentOf(state.box).pane === pane) outline(plot, view, state.box, "stroke-width: 1.5");
  for (const one of chosenGroup()?.members.filter(member => member.pane === pane) ?? []) {
    const [left, right] = [one.low, one.high].map(edge => placeIn(view, edge, 0)[0]);
    plot.box(left - 2 / plot.width, 0, right + 2 / plot.width, 4 / plot.height, `fill: ${css(one.group.colour)}`);
    if (data.live) plot.box(left - 3 / plot.width, 0, right + 3 / plot.width, 1, "fill: none; stroke: #fff");
  }
  drawSpectrum(view, pixels);
  if (!quick) showResolution();
}

/** A box of a few pixels would be lost among the others, whatever its colour. */
function ringChosenBoxes(plot) {
  const { pane, view } = state,
    members = holdsTiles() ? [] : (chosenGroup()?.members ?? []);
  if (sum(members.map(one => one.boxes.length)) > MOST_RINGS) return;
  const isThin = box => (boxes.rows[box] * plot.height) / (view.bottom - view.top) < 6;
  for (const box of members.flatMap(one => one.boxes))
    if (segmentOf(box).pane === pane && isThin(box)) outline(plot, view, box, `stroke: ${css(chosenGroup().colour)}`);
}

/** Where a file or a pause begins. */
function drawSeams(plot) {
  const { pane } = state;
  for (const { segment, from, first, stop } of pixels.stripes) {
    const seam = { d: `M${plot.left} ${plot.top + first}h${plot.width}`, stroke: "#fff6", "stroke-dasharray": "4 3" };
    if (first && stop - first > 12) plot.add("path", seam);
    const caption = [
      pane.sources > 1 && segment.source,
      segment.clock === "date" && pane.segments.length > 1 && timeText(segment, from),
    ];
    const place = { class: "source", x: plot.left + 5, y: plot.top + first + 14 };
    if (stop - first > 40) plot.add("text", place, caption.filter(Boolean).join(" · "));
  }
}

/** The stripes whose picture is coarser than both the screen and the recording, as the server wants them asked for. */
function coarseStripes() {
  return pixels.stripes.flatMap(({ segment, patch, from, to, left, right, first, stop }) => {
    const [rowStep, binStep] = [(to - from) / (stop - first), (right - left) / pixels.width].map(Math.ceil);
    if (right <= left || (patch.rowStep <= rowStep && patch.binStep <= binStep)) return [];
    const [row, bin] = [from, left].map(Math.floor);
    const place = { row, rows: Math.ceil(to) - row, bin, bins: Math.ceil(right) - bin, rowStep, binStep };
    return [{ segment: segment.number, ...place }];
  });
}

let lastAsked;

async function showResolution() {
  const wanted = coarseStripes(),
    { rowStep, binStep } = pixels.stripes[0]?.patch ?? {};
  const averaged = `Averaged over ${rowStep} × ${binStep} rows and bins`;
  byId("resolution").textContent = !wanted.length ? "" : served ? averaged : `${averaged}; sslspec view shows all`;
  if (!served || !wanted.length || lastAsked === (lastAsked = JSON.stringify(wanted))) return;
  const { version } = data,
    answer = await ask("patches", { wanted }).catch(error => ({ patches: [], reason: error.message }));
  if (version !== data.version) return;
  await Promise.all(answer.patches.map(addPatch));
  if (answer.patches.length) redrawWaterfall();
  else byId("resolution").textContent = `${averaged}: ${answer.reason}`;
}

/** Draw once in the next frame, however many changes ask for it. While it moves, roughly. */
function redrawWaterfall(moving = false) {
  cancelAnimationFrame(frameRequest);
  clearTimeout(refinement);
  frameRequest = requestAnimationFrame(() => {
    drawWaterfall(moving);
    if (moving) refinement = setTimeout(redrawWaterfall, 200);
  });
}

/** Move to a view, kept within its pane. */
function setView({ low, high, top, bottom }, pane = state.pane) {
  const fit = (from, to, start, end, least) => {
    const size = clamp(to - from, Math.min(least, end - start), end - start),
      first = clamp((from + to - size) / 2, start, end - size);
    return [first, first + size];
  };
  [low, high] = fit(low, high, pane.low, pane.high, (8 * (pane.high - pane.low)) / pane.bins);
  [top, bottom] = fit(top, bottom, 0, pane.rows, 8);
  const moved = pane === state.pane;
  Object.assign(state, { pane, view: { low, high, top, bottom } });
  if (!moved) announce("pane");
  redrawWaterfall(moved);
}

/** Bring the open box, or the nearest of the chosen emitter, into view. The zoom stays as it is. */
function reveal() {
  const { view, pane } = state,
    wanted = state.box === null ? boxesOf(chosenGroup()) : [state.box];
  const here = wanted.filter(box => segmentOf(box).pane === pane);
  if (!wanted.length) return (state.chosen.high < view.low || state.chosen.low > view.high) && zoomTo(state.chosen);
  if (!here.length) return setView(wholeView(segmentOf(wanted[0]).pane), segmentOf(wanted[0]).pane);
  const offset = (start, stop, from, to) => (stop <= from || start >= to ? (start + stop - from - to) / 2 : 0);
  const across = box => offset(boxes.low[box], boxes.high[box], view.low, view.high),
    down = box => offset(boxes.top[box], boxes.top[box] + boxes.rows[box], view.top, view.bottom);
  const box = largest(here, one => -Math.hypot(...placeIn(view, view.low + across(one), view.top + down(one))));
  const [x, y] = [across(box), down(box)];
  if (x || y) setView({ low: view.low + x, high: view.high + x, top: view.top + y, bottom: view.bottom + y });
}

function zoomTo({ pane, low, high }) {
  setView({ low: low - (high - low), high: high + (high - low), top: 0, bottom: pane.rows }, pane);
}

function listPanes() {
  byId("pane").replaceChildren(...panes.map(pane => element("option", {}, rangeText(pane))));
  Object.assign(byId("pane"), { hidden: panes.length === 1, selectedIndex: panes.indexOf(state.pane) });
  // A few sweeps tell more as a spectrum than as a waterfall.
  byId("air").classList.toggle("few-rows", state.pane.rows < 16);
}

responsive(byId("waterfall"), () => state.view && redrawWaterfall());
byId("pane").onchange = ({ target }) => setView(wholeView(panes[target.selectedIndex]), panes[target.selectedIndex]);
byId("colouring").onchange = byId("detector").onchange = () => redrawWaterfall();
listen("pane", listPanes);
listen("names", redrawWaterfall);
listen("chosen", () => {
  redrawWaterfall();
  if (state.chosen) reveal();
});
