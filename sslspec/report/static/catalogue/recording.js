// The recording as report/clustering_page.py packed it: its segments, and the panes that show them.

const TILE = 128;
let data, segments, panes, timeStart, timeSpan;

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

/** A part of a segment's waterfall, with the power of `rowStep` × `binStep` points in each of its pixels. */
function patchOf({ levels, value }, { row, rows, bin, bins, rowStep, binStep }) {
  const [width, height] = [Math.ceil(bins / binStep), Math.ceil(rows / rowStep)];
  return { levels, value, row, rows, bin, bins, rowStep, binStep, width, height };
}

const MOST_PATCHES = 8; // a segment

async function addPatch(packed) {
  const { patches } = segments[packed.segment],
    patch = patchOf(await unpackImage(packed.image), packed);
  patches.splice(MOST_PATCHES);
  patches.unshift(patch);
}

/** Unpacks it, and returns a function that puts it in the place of the one before. */
async function loadRecording(content) {
  const [image, starts, spans, ...axes] = await Promise.all([
    unpackImage(content.waterfall),
    unpack(content.timeStart),
    unpack(content.timeSpan),
    ...content.axes.map(async runs => new FrequencyAxis(await unpack(runs))),
  ]);
  let tileRows = 0,
    pixels = 0;
  const loaded = content.segments.map(([source, firstRow, rows, bins, axis, clock], number) => {
    const place = { ...content.waterfall, row: 0, rows, bin: 0, bins },
      overview = patchOf({ ...image, levels: image.levels.subarray(pixels) }, place);
    const tiles = { across: Math.ceil(bins / TILE), down: Math.ceil(rows / TILE), firstTileRow: tileRows };
    tileRows += tiles.down;
    pixels += overview.width * overview.height;
    return { number, source, firstRow, rows, bins, clock, axis: axes[axis], overview, patches: [], ...tiles };
  });
  // A pane stacks its segments; `segment.top` is the pane's row at which one begins.
  const stacked = content.panes.map(packed => {
    const pane = { ...packed, segments: packed.segments.map(i => loaded[i]), rows: 0 };
    for (const segment of pane.segments) {
      Object.assign(segment, { pane, top: pane.rows });
      pane.rows += segment.rows;
    }
    pane.sources = new Set(pane.segments.map(segment => segment.source)).size;
    pane.bins = extent(pane.segments.map(segment => segment.bins))[1];
    return pane;
  });
  return () => ([data, segments, panes, timeStart, timeSpan] = [content, loaded, stacked, starts, spans]);
}

/** Seconds on the recording's own clock, or the row within the source where there is no clock. */
function timeAt(segment, row) {
  const down = clamp(Math.floor(row / TILE), 0, segment.down - 1),
    rows = Math.min(TILE, segment.rows - down * TILE);
  return timeStart[segment.firstTileRow + down] + (timeSpan[segment.firstTileRow + down] * (row - down * TILE)) / rows;
}

const secondsIn = members => sum(members.map(segment => timeAt(segment, segment.rows) - timeAt(segment, 0)));
