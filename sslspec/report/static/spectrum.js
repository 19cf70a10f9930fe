// The average and peak spectrum of the waterfall's view, with the frequencies of its most prominent signals.

const MARGINS = { left: 92, right: 8 };
const LEAST_PROMINENCE_DB = 2.5;
const spectrumPlot = new Plot(byId("spectrum"));

/** For each column of `pixels`, the average and the peak in dB, and the tile in which the peak lies. */
function traces({ width, height, average, peak, tile }) {
  const total = new Float64Array(width),
    count = new Uint32Array(width);
  const highest = new Array(width).fill(NaN),
    tiles = new Array(width).fill(-1);
  for (let pixel = 0; pixel < width * height; pixel++) {
    const x = pixel % width;
    if (tile[pixel] < 0) continue;
    total[x] += Math.exp((average[pixel] * Math.LN10) / 10);
    count[x]++;
    if (!(highest[x] >= peak[pixel])) [highest[x], tiles[x]] = [peak[pixel], tile[pixel]];
  }
  return { average: Array.from(total, (power, x) => 10 * Math.log10(power / count[x])), peak: highest, tiles };
}

/** The summits of a trace, most prominent first. `centre` is the middle of the stretch within 1 dB of the top. */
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
  return found.filter(summit => summit.prominence >= LEAST_PROMINENCE_DB).sort((a, b) => b.prominence - a.prominence);
}

/** Whether a tile is occupied, with activity at a frequency. The receiver's own centre spike is not. */
function isActiveAt(tile, frequency) {
  const { segment, bin } = placeOfTile(tile),
    bit = Math.floor(((segment.axis.binAt(frequency) - bin) * MASK_BITS) / TILE);
  return isOccupied(tile) && Boolean((tiles.activeBins[tile] >>> clamp(bit, 0, MASK_BITS - 1)) & 1);
}

function drawSpectrum(width, height, view, pixels) {
  const plot = spectrumPlot.reset(width, height, { ...MARGINS, top: 6, bottom: 2 }),
    { average, peak, tiles } = traces(pixels);
  const [low, high] = padded(extent([...average, ...peak])),
    headroom = ((high - low) * 12) / plot.height;
  const down = linearAxis(high + headroom, low, Math.max(4, height / 50), "Power (dB)");
  plot.axes(null, down, true);
  for (const [trace, stroke] of [
    [peak, "#b9bfca"],
    [average, "#1c2330"],
  ]) {
    plot.add("path", {
      d: pathThrough(trace.map((db, x) => [plot.left + x + 0.5, plot.y(down.place(db))])),
      fill: "none",
      stroke,
    });
  }
  const perPixel = (view.high - view.low) / pixels.width,
    labels = [];
  for (const { x, top, centre } of summits(average)) {
    const text = frequencyText(state.pane.unit, 3 * perPixel, view.low + centre * perPixel).replace(/^bin | \w+$/, "");
    const half = (text.length * LETTER_WIDTH) / 2 + 2,
      at = clamp(centre, half, plot.width - half),
      y = plot.y(down.place(top)) - 8;
    const crowded = labels.some(
      other => Math.abs(other.at - at) < other.half + half + (Math.abs(other.y - y) < 12 ? 0 : -half),
    );
    if (crowded || labels.length >= 24 || !isActiveAt(tiles[x], view.low + (x + 0.5) * perPixel)) continue;
    labels.push({ at, y, half });
    plot.text(
      text,
      plot.left + at,
      y,
      "middle",
      0,
      "fill: var(--accent); stroke: #fff; stroke-width: 3; paint-order: stroke",
    );
  }
}
