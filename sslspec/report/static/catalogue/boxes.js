// The boxes on the waterfall, as columns: a run's transmissions or, where it holds none, its tiles.

let boxes;
const holdsTiles = () => !data.emitters;

async function unpackColumns(packed) {
  return Object.fromEntries(await Promise.all(Object.entries(packed).map(async ([k, v]) => [k, await unpack(v)])));
}

function tileBoxes(tiles) {
  const [segment, row, rows, bin, bins] = range(5).map(() => new Uint32Array(tiles.cluster.length));
  let tile = 0;
  for (const one of segments) {
    for (let top = 0; top < one.rows; top += TILE) {
      for (let left = 0; left < one.bins; left += TILE, tile++) {
        [segment[tile], row[tile], bin[tile]] = [one.number, top, left];
        [rows[tile], bins[tile]] = [Math.min(TILE, one.rows - top), Math.min(TILE, one.bins - left)];
      }
    }
  }
  return { ...tiles, segment, row, rows, bin, bins, owner: tiles.cluster };
}

/** `boxes.owner` is the number of the emitter or the cluster. `low`, `high` and `top` are places in the box's pane. */
function placeBoxes(columns) {
  boxes = holdsTiles() ? tileBoxes(columns) : columns;
  boxes.count = boxes.row.length;
  [boxes.low, boxes.high, boxes.top] = range(3).map(() => new Float64Array(boxes.count));
  for (const pane of panes) pane.boxes = [];
  for (let box = 0; box < boxes.count; box++) {
    const segment = segmentOf(box);
    [boxes.low[box], boxes.high[box]] = segment.axis.between(boxes.bin[box], boxes.bin[box] + boxes.bins[box]);
    boxes.top[box] = segment.top + boxes.row[box];
    segment.pane.boxes.push(box);
  }
  // Small boxes are drawn last, so that they can be seen and clicked within large ones. Sorting by no more than the
  // order of size keeps them in the order of their memory, which is several times quicker to draw.
  const size = Uint8Array.from(boxes.rows, (rows, box) => Math.log2(rows * boxes.bins[box]));
  for (const pane of panes) pane.boxes = Uint32Array.from(pane.boxes.sort((a, b) => size[b] - size[a]));
}

const segmentOf = box => segments[boxes.segment[box]];

/** A box's measurement, as report/page_boxes.py packed it. NaN if it was not measured. */
function measured(box, name) {
  if (name === "centre_hz") return (emitterOf(box).centre_hz ?? NaN) + boxes.offset_hz[box];
  return name.endsWith("_db") ? boxes[name][box] / 10 : boxes[name][box];
}

const durationOf = box =>
  segmentOf(box).clock === "rows" ? counted(boxes.rows[box], "row") : durationText(measured(box, "duration"));

/** A view of a box and some room around it, within its segment. Its skirts need more room than its ends. */
function viewAround(box, room) {
  const { top, rows, bins, axis } = segmentOf(box);
  const around = (start, size, end, times) => {
    const spare = times * Math.max(4, Math.round(room * size));
    return [Math.max(start - spare, 0), Math.min(start + size + spare, end)];
  };
  const [first, last] = around(boxes.row[box], boxes.rows[box], rows, 1),
    [low, high] = axis.between(...around(boxes.bin[box], boxes.bins[box], bins, 4));
  return { low, high, top: top + first, bottom: top + last };
}
