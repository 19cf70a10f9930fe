// Moving about the waterfall by mouse, touch and keyboard, and reading values off it.

/** Scale the view about a place. Zooming in works first on an axis that hides far more detail than the other. */
function zoom(factor, [x, y] = [0.5, 0.5]) {
  const { pane, view } = state,
    [frequency, row] = pointIn(view, [clamp(x, 0, 1), clamp(y, 0, 1)]);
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

/** Show what lies between two places of a view. */
function showBetween(view, corner, opposite) {
  const [[low, top], [high, bottom]] = [corner, opposite].map(place => pointIn(view, place));
  setView({ low, high, top, bottom });
}

/** The pixel under the pointer, with its box or the nearest within `reach` pixels. */
function pixelUnder(event, reach = 0) {
  const { width, height } = pixels,
    place = waterfallPlot.placeOf(event);
  const [x, y] = [width, height].map((size, i) => clamp(Math.floor(place[i] * size), 0, size - 1));
  let box = -1,
    nearest = Infinity;
  for (let row = Math.max(y - reach, 0); row <= Math.min(y + reach, height - 1); row++) {
    for (let column = Math.max(x - reach, 0); column <= Math.min(x + reach, width - 1); column++) {
      const [found, distance] = [pixels.box[row * width + column], Math.hypot(row - y, column - x)];
      if (found >= 0 && distance < nearest) [box, nearest] = [found, distance];
    }
  }
  return { x, y, box, db: pixels.db[y * width + x] };
}

/** The lines that describe a pixel. Its file is the one that was drawn on its line. */
function describePixel({ x, y, box, db }) {
  const { pane, view } = state,
    [frequency, row] = pointIn(view, [(x + 0.5) / pixels.width, (y + 0.5) / pixels.height]);
  const segment = box < 0 ? pixels.stripes.find(stripe => y < stripe.stop).segment : segmentOf(box);
  const unmeasured = Number.isNaN(db),
    power = unmeasured ? "" : `, ${db.toFixed(1)} dB`;
  return [
    unmeasured ? "not measured" : box >= 0 && titleOf(emitterOf(box).group),
    frequencyText(pane.unit, (view.high - view.low) / pixels.width, frequency) + power,
    timeText(segment, clamp(row - segment.top, 0, segment.rows)),
    pane.sources > 1 && segment.source,
  ].filter(Boolean);
}

tooltip(waterfallPlot.canvas, event => describePixel(pixelUnder(event)).join("\n"));

/** A watch keeps no boxes, so it is the narrowest emitter within `reach` pixels of a column, or null. */
function emitterAt(x, reach) {
  const [low, high] = [x - reach, x + 1 + reach].map(edge => pointIn(state.view, [edge / pixels.width, 0])[0]);
  const near = emitters.filter(one => one.low < high && one.high > low && !one.group.dismissed);
  return near.length ? largest(near, one => one.low - one.high) : null;
}

function tap(event) {
  const reach = event.pointerType === "touch" ? 12 : 3,
    { x, box } = pixelUnder(event, reach);
  byId("readout").textContent = describePixel(pixelUnder(event)).join(" · ");
  if (box < 0) choose(data.live ? emitterAt(x, reach) : null);
  else openBox(box);
}

const pointers = new Map(); // each one's place now, and where it was when the gesture began
let gesture;

function beginGesture(selects, moved) {
  for (const pointer of pointers.values()) pointer.start = pointer.now;
  gesture = { view: state.view, selects, moved };
}

const selectedCorners = ({ start, now }) => [Math.min, Math.max].map(pick => now.map((at, i) => pick(at, start[i])));

/** Keep what lay under each finger under it. Fingers in line along one axis zoom only that one. */
function follow([first, second = first]) {
  const ends = [waterfallPlot.width, waterfallPlot.height].map((size, axis) => {
    const [before, after] = ["start", "now"].map(when => Math.abs(first[when][axis] - second[when][axis]) * size);
    const [from, to] = ["start", "now"].map(when => (first[when][axis] + second[when][axis]) / 2);
    const scale = before > 30 ? before / Math.max(after, 10) : 1;
    return [from - to * scale, from + (1 - to) * scale];
  });
  showBetween(gesture.view, ...[0, 1].map(end => ends.map(axis => axis[end])));
}

Object.assign(waterfallPlot.canvas, {
  tabIndex: 0,
  ariaLabel: "Waterfall. Arrow keys pan, plus and minus zoom, and 0 shows all.",

  onpointerdown(event) {
    this.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, { now: waterfallPlot.placeOf(event) });
    beginGesture(event.shiftKey, pointers.size > 1);
  },
  onpointermove(event) {
    const pointer = pointers.get(event.pointerId);
    if (!pointer) return;
    const [x, y] = (pointer.now = waterfallPlot.placeOf(event));
    gesture.moved ||= Math.hypot((x - pointer.start[0]) * this.width, (y - pointer.start[1]) * this.height) > 4;
    if (gesture.moved && gesture.selects) {
      waterfallPlot.svg.querySelector("[style*=dasharray]")?.remove();
      waterfallPlot.box(...selectedCorners(pointer).flat(), "fill: #fff3; stroke: #fff; stroke-dasharray: 3");
    } else if (gesture.moved) follow([...pointers.values()]);
  },
  onpointerup(event) {
    const pointer = pointers.get(event.pointerId);
    if (pointer && !gesture.moved) tap(event);
    else if (pointer && gesture.selects) showBetween(gesture.view, ...selectedCorners(pointer));
  },
  onlostpointercapture(event) {
    pointers.delete(event.pointerId);
    beginGesture(false, true);
  },
  onkeydown(event) {
    const pan = (x, y) => () => showBetween(state.view, [x, y], [x + 1, y + 1]);
    const action = {
      ArrowLeft: pan(-0.2, 0),
      ArrowRight: pan(0.2, 0),
      ArrowUp: pan(0, -0.2),
      ArrowDown: pan(0, 0.2),
      "+": () => zoom(0.5),
      "=": () => zoom(0.5),
      "-": () => zoom(2),
      0: () => setView(wholeView()),
    }[event.key];
    if (!action || isTyping(event)) return;
    event.preventDefault();
    action();
  },
});

waterfallPlot.node.addEventListener(
  "wheel",
  event => {
    const turned = (event.deltaY || event.deltaX) * (event.deltaMode ? 30 : 1);
    if (turned > 0 && showsAll()) return; // let the page scroll
    event.preventDefault();
    zoom(Math.exp(clamp(turned, -200, 200) / 250), waterfallPlot.placeOf(event));
  },
  { passive: false },
);

// A tap opens a panel, and the click that would follow it could land on one of its buttons.
waterfallPlot.canvas.addEventListener("touchend", event => event.cancelable && event.preventDefault());
byId("zoom-in").onclick = () => zoom(0.5);
byId("zoom-out").onclick = () => zoom(2);
byId("zoom-reset").onclick = () => setView(wholeView());
