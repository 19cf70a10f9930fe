// The waterfall, with zoom and pan. A view is `low` to `high` across and rows `top` to `bottom`.

const waterfallPlot = new Plot(byId("waterfall"));
const wholeView = () => ({ low: state.pane.low, high: state.pane.high, top: 0, bottom: state.pane.rows });
let view = wholeView(),
  pixels,
  shownRange,
  refinement,
  frameRequest;

const placeInView = (frequency, row) => [
  (frequency - view.low) / (view.high - view.low),
  (row - view.top) / (view.bottom - view.top),
];
const pointInView = ([x, y], from = view) => [
  from.low + x * (from.high - from.low),
  from.top + y * (from.bottom - from.top),
];

function drawWaterfall(width, quick = false) {
  // A few sweeps tell more as a spectrum than as a waterfall.
  const { pane } = state,
    height = clamp(innerHeight - 180, 400, 1000),
    spectrumHeight = pane.rows < 16 ? Math.round(0.6 * height) : 110;
  const plot = waterfallPlot.reset(width, height - spectrumHeight, { ...MARGINS, top: 6 });
  pixels = resample(pane, view, plot.width, plot.height, quick);
  const values = pixels[byId("detector").value];
  if (!quick || !shownRange) shownRange = displayRange(values);
  byId("power-scale").replaceChildren(
    byId("colouring").value === "power"
      ? paintPower(plot.canvas, plot.width, plot.height, values, shownRange)
      : paintClusters(plot.canvas, pixels, values, shownRange),
  );
  plot.axes(frequencyTicks(pane, view.low, view.high, plot.width), timeTicks(pane, view.top, view.bottom, plot.height));
  drawSeams(plot);
  drawSpectrum(width, spectrumHeight, view, pixels);
}

/** Where a file or a pause begins, and the chosen tile. */
function drawSeams(plot) {
  for (const { segment, from, to } of segmentsBetween(state.pane, view.top, view.bottom)) {
    const [top, bottom] = [from, to].map(row => plot.y(placeInView(0, segment.top + row)[1]));
    const seam = { d: `M${plot.left} ${top}h${plot.width}`, stroke: "#fff9", "stroke-dasharray": "4 3" };
    if (segment.top > view.top && bottom - top > 12) plot.add("path", seam);
    const caption = [
      state.pane.sources > 1 && segment.source,
      segment.clock === "date" && state.pane.segments.length > 1 && timeText(segment, from),
    ];
    if (bottom - top > 40)
      plot.add("text", { class: "source", x: plot.left + 5, y: top + 14 }, caption.filter(Boolean).join(" · "));
  }
  const place = state.tile !== null && placeOfTile(state.tile);
  if (place && place.segment.pane === state.pane) {
    const [left, top] = placeInView(place.low, place.top),
      [right, bottom] = placeInView(place.high, place.top + place.rows);
    plot.box(left, top, right, bottom, "fill: none; stroke: #fff; stroke-width: 1.5");
  }
}

const redrawWaterfall = responsive(byId("waterfall"), drawWaterfall);

/** Move to a view, kept within the pane. It is drawn roughly at once, and in full when it has come to rest. */
function setView({ low, high, top, bottom }) {
  const { pane } = state;
  const fit = (from, to, start, end, least) => {
    const size = clamp(to - from, Math.min(least, end - start), end - start),
      first = clamp((from + to - size) / 2, start, end - size);
    return [first, first + size];
  };
  [low, high] = fit(low, high, pane.low, pane.high, (8 * (pane.high - pane.low)) / pane.bins);
  [top, bottom] = fit(top, bottom, 0, pane.rows, 8);
  view = { low, high, top, bottom };
  cancelAnimationFrame(frameRequest);
  clearTimeout(refinement);
  frameRequest = requestAnimationFrame(() => {
    drawWaterfall(byId("waterfall").clientWidth, true);
    refinement = setTimeout(redrawWaterfall, 120);
  });
}

/** Scale the view about a place. Zooming in works first on an axis that hides far more detail than the other. */
function zoom(factor, [x, y] = [0.5, 0.5]) {
  const { pane } = state,
    [frequency, row] = pointInView([clamp(x, 0, 1), clamp(y, 0, 1)]);
  const binsPerPixel = (pane.bins * (view.high - view.low)) / (pane.high - pane.low) / waterfallPlot.width;
  const rowsPerPixel = (view.bottom - view.top) / waterfallPlot.height;
  const holdFrequency = x < 0 || (y <= 1 && factor < 1 && rowsPerPixel > 2 * binsPerPixel);
  const holdTime = y > 1 || (x >= 0 && factor < 1 && binsPerPixel > 2 * rowsPerPixel);
  const about = (centre, edge, hold) => (hold ? edge : centre + (edge - centre) * factor);
  setView({
    low: about(frequency, view.low, holdFrequency),
    high: about(frequency, view.high, holdFrequency),
    top: about(row, view.top, holdTime),
    bottom: about(row, view.bottom, holdTime),
  });
}

function locate(tile) {
  const { segment, low, high, top, rows } = placeOfTile(tile);
  showPane(segment.pane);
  setView({
    low: low - 1.5 * (high - low),
    high: high + 1.5 * (high - low),
    top: top - TILE,
    bottom: top + rows + TILE,
  });
  scrollTo({ top: 0 });
}

function pixelUnder(event) {
  const [x, y] = waterfallPlot.placeOf(event).map(place => clamp(place, 0, 0.99999));
  return Math.floor(y * pixels.height) * pixels.width + Math.floor(x * pixels.width);
}

waterfallPlot.node.addEventListener(
  "wheel",
  event => {
    const whole = wholeView(),
      turn = (event.deltaY || event.deltaX) * (event.deltaMode ? 30 : 1);
    const showsAll =
      view.bottom - view.top >= whole.bottom && view.high - view.low >= (whole.high - whole.low) * 0.9999;
    if (turn > 0 && showsAll) return; // let the page scroll
    event.preventDefault();
    zoom(Math.exp(clamp(turn, -200, 200) / 250), waterfallPlot.placeOf(event));
  },
  { passive: false },
);

waterfallPlot.canvas.onpointerdown = down => {
  const { canvas } = waterfallPlot,
    start = waterfallPlot.placeOf(down),
    from = view;
  const corners = event =>
    [Math.min, Math.max].map(pick => waterfallPlot.placeOf(event).map((place, i) => pick(place, start[i])));
  let moved = false;
  canvas.setPointerCapture(down.pointerId);
  canvas.onpointermove = event => {
    moved ||= Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) > 3;
    if (moved && down.shiftKey) {
      waterfallPlot.svg.querySelector("[style*=dasharray]")?.remove();
      waterfallPlot.box(...corners(event).flat(), "fill: #fff3; stroke: #fff; stroke-dasharray: 3");
    } else if (moved) {
      const shift = waterfallPlot.placeOf(event).map((place, i) => start[i] - place);
      const [low, top] = pointInView(shift, from),
        [high, bottom] = pointInView(
          shift.map(place => place + 1),
          from,
        );
      setView({ low, high, top, bottom });
    }
  };
  canvas.onpointerup = event => {
    const [[low, top], [high, bottom]] = corners(event).map(corner => pointInView(corner)),
      tile = pixels.tile[pixelUnder(event)];
    if (!moved) chooseTile(tile < 0 ? null : tile);
    else if (down.shiftKey) setView({ low, high, top, bottom });
  };
  canvas.onlostpointercapture = () => (canvas.onpointermove = canvas.onpointerup = null);
};

tooltip(waterfallPlot.canvas, event => {
  const pixel = pixelUnder(event),
    tile = pixels.tile[pixel],
    [frequency, row] = pointInView(waterfallPlot.placeOf(event));
  const segment = segmentAt(state.pane, row),
    power = pixels[byId("detector").value][pixel];
  return [
    tile < 0 ? "not measured" : clusterOf(tile).name,
    frequencyText(state.pane.unit, (view.high - view.low) / pixels.width, frequency) +
      (tile < 0 ? "" : `, ${power.toFixed(1)} dB`),
    timeText(segment, row - segment.top),
    state.pane.sources > 1 ? segment.source : "",
  ]
    .join("\n")
    .trim();
});

byId("pane").append(...panes.map(pane => element("option", {}, `${rangeText(pane)} (${counted(pane.tiles, "tile")})`)));
Object.assign(byId("pane"), { hidden: panes.length === 1, selectedIndex: panes.indexOf(state.pane) });
byId("pane").onchange = event => showPane(panes[event.target.selectedIndex]);
byId("colouring").value = state.groups.length > 1 ? "clusters" : "power";
byId("colouring").onchange = byId("detector").onchange = redrawWaterfall;
byId("zoom-in").onclick = () => zoom(0.5);
byId("zoom-out").onclick = () => zoom(2);
byId("zoom-reset").onclick = () => setView(wholeView());
listen("chosen", () => state.chosen.length && (byId("colouring").value = "clusters"));
listen("names chosen tile", redrawWaterfall);
listen("pane", () => {
  byId("pane").selectedIndex = panes.indexOf(state.pane);
  view = wholeView();
  redrawWaterfall();
});
