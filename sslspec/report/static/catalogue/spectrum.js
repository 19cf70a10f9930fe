// The average and peak spectrum of the waterfall's view, under the frequencies of its strongest emitters.

const LEAST_PROMINENCE_DB = 2.5;
const LABEL_LANES = 2;
const spectrum = new Curves(byId("spectrum"));

/** The summits of a trace, highest first. `centre` is the middle of the stretch within 1 dB of the top. */
function summits(trace) {
  const found = [];
  trace.forEach((top, x) => {
    if (!(top > trace[x - 1] && top >= trace[x + 1])) return;
    const [left, right] = [-1, 1].map(step => {
      let valley = top,
        shoulder = x;
      for (let at = x + step; step < 0 ? trace[at] < top : trace[at] <= top; at += step) {
        valley = Math.min(valley, trace[at]);
        if (valley > top - 1) shoulder = at;
      }
      return { valley, shoulder };
    });
    found.push({
      x,
      top,
      centre: (left.shoulder + right.shoulder + 1) / 2,
      prominence: top - Math.max(left.valley, right.valley),
    });
  });
  return found.filter(summit => summit.prominence >= LEAST_PROMINENCE_DB).sort((a, b) => b.top - a.top);
}

/** What deserves a label, strongest first: its place in pixels, its text and its emitter. */
function labelled(view, { width, height, average, box, db }) {
  const perPixel = (view.high - view.low) / width;
  const number = (frequency, resolution) =>
    frequencyText(state.pane.unit, resolution, frequency).replace(/^bin | \w+$/, "");
  if (holdsTiles()) {
    return summits(average).flatMap(({ x, centre }) => {
      const tile = range(height)
        .map(y => y * width + x)
        .sort((a, b) => db[b] - db[a] || 0)
        .map(pixel => box[pixel])
        .find(one => one >= 0 && isOnAir(one) && isActiveAt(one, view.low + centre * perPixel));
      const text = number(view.low + centre * perPixel, 3 * perPixel);
      return tile === undefined ? [] : [{ at: centre, text, emitter: emitterOf(tile) }];
    });
  }
  const rank = one => (one.group === chosenGroup() ? Infinity : one.mean_db);
  return emitters
    .filter(
      one =>
        one.pane === state.pane && !one.group.dismissed && (one.group.named || one.centre_hz === null || !moves(one)),
    )
    .sort((a, b) => rank(b) - rank(a))
    .map(emitter => {
      const centre = emitter.centre_hz ?? (emitter.low + emitter.high) / 2,
        { named, name } = emitter.group;
      const text = named ? clipped(name, 16) : number(centre, Math.max(3 * perPixel, emitter.bandwidth_hz / 20 || 1));
      return { at: (centre - view.low) / perPixel, text, emitter };
    })
    .filter(({ at }) => at >= 0 && at <= width);
}

/** Whether a tile has activity at a frequency, by its mask of a bit for every four bins. */
function isActiveAt(tile, frequency) {
  const bit = clamp((segmentOf(tile).axis.binAt(frequency) - boxes.bin[tile]) >> 2, 0, 31);
  return Boolean((boxes.activeBins[tile] >>> bit) & 1);
}

/** Labels stand in lanes above the trace. A faint emitter never takes room that a stronger one needed. */
function drawLabels(view, pixels) {
  const lanes = range(LABEL_LANES).map(() => []),
    crowdedOut = [],
    written = new Set();
  const nodes = labelled(view, pixels).flatMap(({ at, text, emitter }) => {
    if (!emitter.group.named && written.size === written.add(text).size) return [];
    const half = (text.length * LETTER_WIDTH) / 2 + 5,
      middle = clamp(at, half - 5, pixels.width - half + 5);
    const isFree = taken => taken.every(other => Math.abs(other.middle - middle) >= other.half + half);
    const lane = crowdedOut.some(other => Math.abs(other - at) < half) ? -1 : lanes.findIndex(isFree);
    (lanes[lane] ?? crowdedOut).push(lane < 0 ? at : { middle, half });
    const style = `left: ${waterfallPlot.left + middle}px; bottom: ${15 * lane}px; --colour: ${css(emitter.group.colour)}`;
    return lane < 0 ? [] : [element("span", { style, onclick: () => choose(emitter) }, text)];
  });
  byId("labels").replaceChildren(...nodes);
}

/** The frequency of each column of pixels, in the unit of the axis' label. */
function columnFrequencies(pane, { low, high }, width) {
  const scale = pane.unit === "bin" ? 1 : hertz(Math.max(-pane.low, pane.high))[0];
  const xs = range(width).map(x => (low + ((x + 0.5) * (high - low)) / width) / scale);
  return [xs, frequencyTicks(pane, low, high, width).label];
}

function drawSpectrum(view, pixels) {
  const [xs, across] = columnFrequencies(state.pane, view, pixels.width);
  const lines = [
    { name: "Peak", y: pixels.highest, colour: rgb("b9bfca") },
    { name: "Average", y: pixels.average },
  ];
  spectrum.show(xs, lines, { across, down: "dB", margins: margins() });
  drawLabels(view, pixels);
}
