// A view of a pane as pixels: their power, the box that each lies in, and their colours.

const QUICK_TRACE_LINES = 16;

/** The finest picture that holds these rows and bins of a segment. */
function bestPatch(segment, from, to, left, right) {
  const holds = ({ row, rows, bin, bins }) => row <= from && to <= row + rows && bin <= left && right <= bin + bins;
  return largest([...segment.patches.filter(holds), segment.overview], patch => -patch.rowStep * patch.binStep);
}

/** The segments in a view, each with its rows, its bins and its own lines of the screen. No two share a line. */
function stripesOf(pane, view, height) {
  const scale = height / (view.bottom - view.top),
    lineOf = row => clamp(Math.round((row - view.top) * scale), 0, height);
  return segmentsBetween(pane, view.top, view.bottom).flatMap(({ segment, from, to }) => {
    const [left, right] = [view.low, view.high].map(edge => +segment.axis.binAt(edge).toFixed(6));
    const lines = { first: lineOf(segment.top), stop: lineOf(segment.top + segment.rows) };
    const patch = bestPatch(segment, from, to, left, right);
    return lines.stop > lines.first ? [{ segment, from, to, left, right, patch, ...lines }] : [];
  });
}

/** For each of `width` pixels across a view, the first and the stop column of a patch. */
function patchColumns({ axis }, patch, view, width) {
  const spans = new Int32Array(2 * width);
  const columnAt = x => (axis.binAt(view.low + (x / width) * (view.high - view.low)) - patch.bin) / patch.binStep;
  for (let x = 0, from = columnAt(0), to; x < width; x++, from = to) {
    to = columnAt(x + 1);
    if (to <= from) continue;
    spans[2 * x] = clamp(Math.min(Math.round(from), Math.floor((from + to) / 2)), 0, patch.width - 1);
    spans[2 * x + 1] = clamp(Math.round(to), spans[2 * x] + 1, patch.width);
  }
  return spans;
}

const linearPowers = new WeakMap();

function linearPower({ value }) {
  if (!linearPowers.has(value))
    linearPowers.set(
      value,
      Float64Array.from(value, db => 10 ** (db / 10) || 0),
    );
  return linearPowers.get(value);
}

/**
 * Each pixel's average or `peak` power in dB, NaN where nothing was measured, and each column's average and peak.
 * With `quick`, a pixel looks at one point only, and a column at a few of its lines.
 */
function resample(pane, view, width, height, { quick = false, peak = false } = {}) {
  const db = new Float32Array(width * height).fill(NaN),
    stripes = stripesOf(pane, view, height);
  const [total, points] = [new Float64Array(width), new Float64Array(width)],
    highest = new Float32Array(width).fill(-Infinity);
  const rowsPerLine = (view.bottom - view.top) / height;
  let spans, spansFor;
  for (const { segment, patch, first, stop } of stripes) {
    if (spansFor?.axis !== segment.axis || spansFor.bin !== patch.bin || spansFor.binStep !== patch.binStep)
      [spans, spansFor] = [patchColumns(segment, patch, view, width), { ...patch, axis: segment.axis }];
    const { levels } = patch,
      [value, linear] = [Float32Array.from(patch.value), linearPower(patch)];
    const patchRow = y => (view.top + y * rowsPerLine - segment.top - patch.row) / patch.rowStep;
    for (let y = first; y < stop; y++) {
      const top = clamp(Math.min(Math.round(patchRow(y)), Math.floor(patchRow(y + 0.5))), 0, patch.height - 1),
        bottom = clamp(Math.round(patchRow(y + 1)), top + 1, patch.height);
      if (quick) {
        for (let x = 0, start = top * patch.width, pixel = y * width; x < width; x++, pixel++)
          if (spans[2 * x + 1]) db[pixel] = value[levels[start + spans[2 * x]]];
        if ((y - first) % QUICK_TRACE_LINES) continue;
      }
      for (let x = 0, pixel = y * width; x < width; x++, pixel++) {
        const left = spans[2 * x],
          across = spans[2 * x + 1] - left;
        let power = 0,
          count = 0,
          most = 0;
        for (let row = top, at = top * patch.width + left; row < bottom; row++, at += patch.width) {
          for (let column = 0; column < across; column++) {
            const level = levels[at + column];
            power += linear[level];
            if (level) count++;
            if (level > most) most = level;
          }
        }
        if (!count) continue;
        if (!quick) db[pixel] = peak || count === 1 ? value[most] : 10 * Math.log10(power / count);
        total[x] += power;
        points[x] += count;
        if (value[most] > highest[x]) highest[x] = value[most];
      }
    }
  }
  const average = total.map((power, x) => 10 * Math.log10(power / points[x]));
  return { width, height, db, stripes, average, highest: highest.map((top, x) => (points[x] ? top : NaN)) };
}

/** The box in which each pixel lies, or -1. The chosen emitter's lie on top, and a dismissed one's are left out. */
function boxesByPixel(pane, view, width, height) {
  const found = new Int32Array(width * height).fill(-1),
    { low, high, top, rows, owner } = boxes;
  const [across, down] = [width / (view.high - view.low), height / (view.bottom - view.top)];
  const lineOf = row => Math.round((row - view.top) * down);
  const layerOf = new Uint8Array(emitterByNumber.length),
    rim = +(!holdsTiles() && (pane.boxes.length * (view.bottom - view.top)) / pane.rows < 5000);
  for (const { emitter, group } of emitters)
    layerOf[emitter + 1] = group === chosenGroup() ? 2 : +(holdsTiles() || !group.dismissed);
  for (const layer of state.chosen ? [1, 2] : [1]) {
    for (let i = 0; i < pane.boxes.length; i++) {
      const box = pane.boxes[i];
      if (top[box] >= view.bottom || top[box] + rows[box] <= view.top || layerOf[owner[box] + 1] !== layer) continue;
      if (low[box] >= view.high || high[box] <= view.low) continue;
      const segment = segments[boxes.segment[box]],
        [first, last] = [lineOf(segment.top), lineOf(segment.top + segment.rows) - 1];
      const x0 = clamp(Math.round((low[box] - view.low) * across) - rim, 0, width - 1),
        x1 = clamp(Math.round((high[box] - view.low) * across) + rim, x0 + 1, width);
      const y0 = clamp(clamp(lineOf(top[box]) - rim, first, last), 0, height - 1),
        y1 = clamp(Math.min(lineOf(top[box] + rows[box]) + rim, last + 1), y0 + 1, height);
      for (let y = y0; y < y1; y++) for (let at = y * width + x0, end = at + x1 - x0; at < end; at++) found[at] = box;
    }
  }
  return found;
}

const packedColour = ([red, green, blue]) => (255 << 24) | (blue << 16) | (green << 8) | red;
const shadeTables = new Map();

/** 256 shades of a colour, from a faint tint for noise to nearly white for the strongest signals. */
function shadesOf(colour, faintest, strongest) {
  const key = [colour, faintest, strongest].join();
  const shade = i => {
    const light = faintest + (strongest - faintest) * (i / 255) ** 0.75;
    return packedColour(colour.map(part => (light <= 1 ? part * light : part + (255 - part) * (light - 1))));
  };
  if (!shadeTables.has(key)) shadeTables.set(key, Int32Array.from(range(256), shade));
  return shadeTables.get(key);
}

const POWER_SHADES = Int32Array.from(range(256), i => packedColour(POWER(i / 255)));

/** Boxes are tinted and outlined in their emitters' colours; `byPower`, only the chosen one's are outlined. */
function paintBoxes(canvas, { width, height, db, box }, [low, high], byPower) {
  const ground = byPower ? POWER_SHADES : shadesOf(GREY, 0.09, 1.3),
    missing = packedColour(MISSING);
  const [shades, edges] = [[], new Int32Array(emitterByNumber.length)];
  for (const { emitter, group } of emitters) {
    const chosen = group === chosenGroup(),
      dimmed = state.chosen ? !chosen : group.dismissed;
    shades[emitter + 1] = byPower || dimmed ? ground : shadesOf(group.colour, chosen ? 0.35 : 0.2, 1.45);
    const edge = byPower ? chosen && [255, 255, 255] : group.colour.map(part => part * (dimmed ? 0.4 : 0.85));
    edges[emitter + 1] = edge && !holdsTiles() ? packedColour(edge) : 0;
  }
  const image = new ImageData(width, height),
    colours = new Int32Array(image.data.buffer);
  const scale = 255 / (high - low),
    { owner } = boxes;
  for (let y = 0, i = 0; y < height; y++) {
    const [up, below] = [y ? width : 0, y < height - 1 ? width : 0];
    for (let x = 0; x < width; x++, i++) {
      const own = box[i],
        shade = clamp((db[i] - low) * scale, 0, 255) | 0;
      if (own < 0) {
        colours[i] = Number.isNaN(db[i]) ? missing : ground[shade];
        continue;
      }
      const number = owner[own] + 1;
      const onEdge =
        box[i - up] !== own ||
        box[i + below] !== own ||
        (x && box[i - 1] !== own) ||
        (x < width - 1 && box[i + 1] !== own);
      colours[i] = (onEdge && edges[number]) || (Number.isNaN(db[i]) ? missing : shades[number][shade]);
    }
  }
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return colourScale(byPower ? POWER : SHADE, low, high, "dB");
}
