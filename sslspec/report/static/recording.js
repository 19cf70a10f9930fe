// The recording as report/clustering_page.py packed it: segments, their tiles, and the panes that show them.

const TILE = 128;
const MASK_BITS = 32; // of `tiles.activeBins`
const data = JSON.parse(byId("data").textContent);
const [waterfall, examples, timeStart, timeSpan, mapPlaces] = await Promise.all([
  unpackImage(data.waterfall),
  unpackImage(data.examples),
  unpack(data.timeStart),
  unpack(data.timeSpan),
  unpack(data.map.places),
]);
const tiles = {};
for (const [column, packed] of Object.entries(data.tiles)) tiles[column] = await unpack(packed);
const tileCount = tiles.cluster.length;

/** The last index below `count` for which `valueOf(index)` is at most `value`, or 0. */
function lastAtMost(count, valueOf, value) {
  let low = 0;
  for (let high = count - 1; low < high;) {
    const middle = (low + high + 1) >> 1;
    if (valueOf(middle) <= value) low = middle;
    else high = middle - 1;
  }
  return low;
}

/** Bins against frequencies. Both may be fractional, and between runs of bins nothing was measured. */
class FrequencyAxis {
  constructor(runs) {
    this.runs = range(runs.length / 4).map(i => ({
      first: runs[4 * i],
      stop: runs[4 * i + 1],
      low: runs[4 * i + 2],
      high: runs[4 * i + 3],
    }));
  }

  binAt(frequency) {
    const { first, stop, low, high } = this.runs[lastAtMost(this.runs.length, i => this.runs[i].low, frequency)];
    return first + clamp((frequency - low) / (high - low), 0, 1) * (stop - first);
  }

  /** The frequencies from the start of one bin to the start of a later one. */
  between(start, end) {
    return [
      [start, start],
      [end, end - 0.5],
    ].map(([bin, inside]) => {
      const { first, stop, low, high } = this.runs[lastAtMost(this.runs.length, i => this.runs[i].first, inside)];
      return low + ((bin - first) / (stop - first)) * (high - low);
    });
  }
}

const frequencyAxes = await Promise.all(data.axes.map(async runs => new FrequencyAxis(await unpack(runs))));
const before = { tiles: 0, tileRows: 0, pixels: 0 };
const segments = data.segments.map(([source, firstRow, rows, bins, axis, clock]) => {
  const [across, down] = [Math.ceil(bins / TILE), Math.ceil(rows / TILE)];
  const [width, height] = [Math.ceil(bins / data.waterfall.binStep), Math.ceil(rows / data.waterfall.rowStep)];
  const starts = { firstTile: before.tiles, firstTileRow: before.tileRows, firstPixel: before.pixels };
  before.tiles += across * down;
  before.tileRows += down;
  before.pixels += width * height;
  return { source, firstRow, rows, bins, clock, axis: frequencyAxes[axis], across, down, width, height, ...starts };
});

// A pane stacks its segments; `segment.top` is the pane's row at which one begins.
const panes = await Promise.all(
  data.panes.map(async packed => {
    const pane = {
      ...packed,
      airtime: await unpack(packed.airtime),
      segments: packed.segments.map(i => segments[i]),
      rows: 0,
    };
    for (const segment of pane.segments) {
      Object.assign(segment, { pane, top: pane.rows });
      pane.rows += segment.rows;
    }
    pane.sources = new Set(pane.segments.map(segment => segment.source)).size;
    pane.bins = extent(pane.segments.map(segment => segment.bins))[1];
    pane.tiles = sum(pane.segments.map(segment => segment.across * segment.down));
    return pane;
  }),
);

const segmentAt = (pane, row) => pane.segments[lastAtMost(pane.segments.length, i => pane.segments[i].top, row)];

/** Seconds on the recording's own clock, or the row within the source where there is no clock. */
function timeAt(segment, row) {
  const down = clamp(Math.floor(row / TILE), 0, segment.down - 1),
    rows = Math.min(TILE, segment.rows - down * TILE);
  return timeStart[segment.firstTileRow + down] + (timeSpan[segment.firstTileRow + down] * (row - down * TILE)) / rows;
}

/** Where a tile lies; `row` and `bin` count within its segment. */
function placeOfTile(tile) {
  const segment = segments[lastAtMost(segments.length, i => segments[i].firstTile, tile)],
    within = tile - segment.firstTile;
  const row = Math.floor(within / segment.across) * TILE,
    bin = (within % segment.across) * TILE;
  const rows = Math.min(TILE, segment.rows - row),
    bins = Math.min(TILE, segment.bins - bin);
  const [low, high] = segment.axis.between(bin, bin + bins);
  return { segment, row, bin, rows, bins, low, high, top: segment.top + row };
}

const spansByAxis = new Map();

/** For each tile across a segment and each bit of its mask, the first and the stop column among `columns` of its pane. */
function maskColumns(segment, columns) {
  if (spansByAxis.get(segment.axis)?.columns !== columns) {
    const { low, high } = segment.pane,
      binsPerBit = TILE / MASK_BITS,
      spans = new Int32Array(2 * MASK_BITS * segment.across);
    for (let bin = 0; bin < segment.bins; bin += binsPerBit) {
      const edges = segment.axis.between(bin, Math.min(bin + binsPerBit, segment.bins));
      const [from, to] = edges.map(edge => ((edge - low) / (high - low)) * columns);
      const first = Math.min(Math.round(from), Math.floor((from + to) / 2));
      spans.set([first, Math.max(Math.round(to), first + 1)], (2 * bin) / binsPerBit);
    }
    spansByAxis.set(segment.axis, { columns, spans });
  }
  return spansByAxis.get(segment.axis).spans;
}

const EVERY_BIN = 0xffffffff;

/** Add 1 to `counts[offset + column]` for each column that the tile's `mask` touches. */
function countColumns(counts, offset, spans, across, mask) {
  for (let bit = 0, done = 0; mask; bit++, mask >>>= 1) {
    const at = 2 * (across * MASK_BITS + bit);
    if (!(mask & 1)) continue;
    for (done = Math.max(done, spans[at]); done < spans[at + 1]; done++) counts[offset + done]++;
  }
}

const chartColumns = pane => Math.min(256, Math.ceil((pane.bins * MASK_BITS) / TILE));
