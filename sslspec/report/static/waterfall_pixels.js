// Resample the embedded waterfall to the screen.

const LINEAR_POWER = Float64Array.from(waterfall.value, db => 10 ** (db / 10) || 0);
const CHOSEN_BONUS = 256; // above every level

/** For each of `width` pixels across a view, the first and the stop column of a segment's image. */
function imageColumns(segment, view, width) {
  const spans = new Int32Array(2 * width),
    { binStep } = data.waterfall;
  const columnAt = x => segment.axis.binAt(view.low + (x / width) * (view.high - view.low)) / binStep;
  for (let x = 0; x < width; x++) {
    const from = columnAt(x),
      to = columnAt(x + 1),
      first = Math.min(Math.round(from), Math.floor((from + to) / 2));
    if (to > from)
      spans.set([first, Math.max(first + 1, to >= segment.bins / binStep ? segment.width : Math.round(to))], 2 * x);
  }
  return spans;
}

/**
 * Each pixel's average and peak power in dB, NaN where nothing was measured, and the tile of its strongest point.
 * A tile of a chosen cluster wins over any other, so that a rare cluster shows however far out the view is.
 * With `quick`, a pixel looks at one row only.
 */
function resample(pane, view, width, height, quick) {
  const { rowStep, binStep } = data.waterfall,
    { levels } = waterfall,
    count = width * height;
  const total = new Float64Array(count),
    points = new Uint32Array(count),
    peak = new Uint8Array(count);
  const strongest = new Uint16Array(count),
    tile = new Int32Array(count).fill(-1);
  const bonus = Uint16Array.from(clusters, cluster => CHOSEN_BONUS * isChosen(cluster)),
    clusterOfTile = tiles.cluster;
  const shift = Math.log2(TILE / binStep),
    scale = height / (view.bottom - view.top),
    spansOf = new Map();

  const addRow = (segment, spans, row, y) => {
    const start = segment.firstPixel + row * segment.width;
    const firstTile = segment.firstTile + Math.floor((row * rowStep) / TILE) * segment.across;
    for (let x = 0, pixel = y * width; x < width; x++, pixel++) {
      for (let column = spans[2 * x]; column < spans[2 * x + 1]; column++) {
        const level = levels[start + column];
        if (!level) continue;
        const own = firstTile + (column >> shift),
          id = clusterOfTile[own],
          rank = level + bonus[id < 0 ? k : id];
        total[pixel] += LINEAR_POWER[level];
        points[pixel]++;
        if (level > peak[pixel]) peak[pixel] = level;
        if (rank > strongest[pixel]) {
          strongest[pixel] = rank;
          tile[pixel] = own;
        }
      }
    }
  };

  for (const { segment, from, to } of segmentsBetween(pane, view.top, view.bottom)) {
    if (!spansOf.has(segment.axis)) spansOf.set(segment.axis, imageColumns(segment, view, width));
    const yOf = row => (segment.top + Math.min(row * rowStep, segment.rows) - view.top) * scale;
    for (let row = Math.floor(from / rowStep), done = -1; row * rowStep < to; row++) {
      const top = Math.min(Math.round(yOf(row)), Math.floor((yOf(row) + yOf(row + 1)) / 2));
      const bottom = Math.min(Math.max(Math.round(yOf(row + 1)), top + 1), height);
      for (let y = Math.max(top, quick ? done + 1 : 0, 0); y < bottom; y++)
        addRow(segment, spansOf.get(segment.axis), row, (done = y));
    }
  }
  return {
    width,
    height,
    tile,
    average: Float32Array.from(total, (power, pixel) => 10 * Math.log10(power / points[pixel])),
    peak: Float32Array.from(peak, level => waterfall.value[level]),
  };
}

/** The range of dB to spread the colours over: from within the noise to the strongest signals, and at least 10 dB. */
function displayRange(values) {
  const stride = Math.floor(values.length / 40000) | 1,
    sample = [];
  for (let i = 0; i < values.length; i += stride) if (Number.isFinite(values[i])) sample.push(values[i]);
  const sorted = Float32Array.from(sample).sort(),
    at = share => sorted[Math.floor(share * (sorted.length - 1))] ?? 0;
  return [Math.floor(at(0.2)), Math.ceil(Math.max(at(0.998), at(0.2) + 10))];
}

/** Show values in dB, NaN where missing. Returns their colour scale. */
function paintPower(canvas, width, height, values, [low, high] = displayRange(values)) {
  paint(canvas, width, height, i => (Number.isNaN(values[i]) ? MISSING : POWER((values[i] - low) / (high - low))));
  return colourScale(POWER, low, high, "dB");
}

/** 256 shades of a cluster's colour, from a faint tint for noise to full colour for its signals. */
function shadesOf(cluster) {
  const [colour, faintest, strongest] = isDimmed(cluster)
    ? [GREY, 0.1, 0.75]
    : isChosen(cluster)
      ? [cluster.group.colour, 0.4, 1.25]
      : [cluster.group?.colour ?? GREY, 0.13, 1.25];
  return range(256).map(i => {
    const light = faintest + (strongest - faintest) * (i / 255) ** 0.65;
    return colour.map(part => (light <= 1 ? part * light : part + (255 - part) * (light - 1)));
  });
}

function paintClusters(canvas, { width, height, tile }, values, [low, high]) {
  const shades = clusters.map(shadesOf);
  const shadeAt = i =>
    shades[slotOf(tiles.cluster[tile[i]])][clamp(Math.round((255 * (values[i] - low)) / (high - low)), 0, 255)];
  paint(canvas, width, height, i => (tile[i] < 0 ? MISSING : shadeAt(i)));
  return colourScale(SHADE, low, high, "dB");
}
