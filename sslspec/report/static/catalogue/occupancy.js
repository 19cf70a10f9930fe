// Occupancy of the pane in view, by frequency and by time: of the chosen emitter, or of all that are not dismissed.

const TIME_SLOTS = 48;
const FEW_BOXES = 2000;
const airtime = new Curves(byId("airtime")),
  timetablePlot = new Plot(byId("timetable"));

const counts = box => (state.chosen ? emitterOf(box).group === chosenGroup() : true) && isOnAir(box);

/** Days are laid over one another once a pane spans more than one. */
function foldsDays(pane) {
  const [first, last] = extent(pane.segments.flatMap(segment => [timeAt(segment, 0), timeAt(segment, segment.rows)]));
  return pane.segments.every(segment => segment.clock === "date") && last - first > DAY;
}

/** For each slot of time and each column: how much of it was `seen`, and how much of it was `on`. */
function timetable(pane, columns, folded) {
  const [seen, on] = range(2).map(() => new Float32Array(TIME_SLOTS * columns));
  const columnAt = frequency => ((frequency - pane.low) / (pane.high - pane.low)) * columns;
  const add = (grid, segment, row, rows, low, high, weight) => {
    const slotAt = at => TIME_SLOTS * (folded ? timeAt(segment, at) / DAY : (segment.top + at) / pane.rows);
    const [from, to, left, right] = [slotAt(row), slotAt(row + rows), columnAt(low), columnAt(high)];
    for (let slot = Math.floor(from); slot < to; slot++) {
      const time = weight * (Math.min(slot + 1, to) - Math.max(slot, from));
      for (let column = Math.max(Math.floor(left), 0); column < Math.min(right, columns); column++)
        grid[(slot % TIME_SLOTS) * columns + column] += time * (Math.min(column + 1, right) - Math.max(column, left));
    }
  };
  for (const segment of pane.segments)
    for (const { low, high } of segment.axis.runs) add(seen, segment, 0, segment.rows, low, high, 1);
  for (const box of pane.boxes.filter(counts)) {
    const [segment, one] = [segmentOf(box), emitterOf(box)],
      span = (low, high, weight) => add(on, segment, boxes.row[box], boxes.rows[box], low, high, weight);
    // Where the page holds only some of an emitter's transmissions, each stands for several.
    if (!holdsTiles())
      span(boxes.low[box], boxes.high[box], (boxes.on_share[box] / 255) * (one.transmissions / one.boxes.length));
    for (let mask = boxes.activeBins?.[box], bin = boxes.bin[box]; mask; mask >>>= 1, bin += 4)
      if (mask & 1) span(...segment.axis.between(bin, Math.min(bin + 4, segment.bins)), 1);
  }
  return { seen, on };
}

/** A run of tiles brings each cluster's airtime with it, as tiles are too coarse to tell it. */
async function airtimeOfClusters(pane) {
  const shares = await unpack(pane.airtime),
    slots = data.names.name.length + 1,
    columns = shares.length / slots;
  const shown = emitters.filter(one => one.boxes.some(counts)).map(one => (one.cluster + slots) % slots);
  return range(columns).map(column => sum(shown.map(slot => shares[slot * columns + column])));
}

async function drawOccupancy() {
  const { pane } = state,
    columns = Math.min(pane.bins, 512),
    folded = foldsDays(pane);
  const { seen, on } = timetable(pane, columns, folded),
    shares = on.map((time, i) => Math.min(time / seen[i], 1));
  const most = Math.min(roundStep(extent(shares)[1] || 1), 1);
  const plot = timetablePlot.reset(byId("timetable").clientWidth, 240, margins());
  const hours = {
    label: `Time of day (${data.timezone})`,
    ticks: range(9).map(i => ({ at: i / 8, text: `${3 * i}:00`.padStart(5, "0") })),
  };
  const times = folded ? hours : timeTicks(pane, 0, pane.rows, plot.height);
  plot.axes(frequencyTicks(pane, pane.low, pane.high, plot.width), fitted(times, plot));
  paint(plot.canvas, columns, TIME_SLOTS, i => (seen[i] ? SHARE(shares[i] / most) : MISSING));
  byId("timetable-scale").replaceChildren(
    colourScale(SHARE, 0, 100 * most, holdsTiles() ? "% of the tiles, however briefly" : "% of the time"),
  );
  const total = (grid, column) => sum(range(TIME_SLOTS).map(slot => grid[slot * columns + column]));
  const y = holdsTiles() ? await airtimeOfClusters(pane) : range(columns).map(i => total(on, i) / total(seen, i));
  const [xs, across] = columnFrequencies(pane, pane, y.length);
  const curve = {
    y: y.map(share => 100 * Math.min(share, 1)),
    colour: chosenGroup()?.colour ?? PALETTE[0],
    fill: true,
  };
  airtime.show(xs, [curve], { across, down: "Time on the air (%)" });
  byId("occupancy-of").textContent = state.chosen ? ` of ${titleOf(chosenGroup())}` : "";
}

// With many boxes it is drawn only while it can be seen, so that it never slows the work above it.
let occupancyShows = false;
addEventListener("beforeprint", () => drawOccupancy());
const refreshOccupancy = () => state.pane && (occupancyShows || boxes.count <= FEW_BOXES) && drawOccupancy();
new IntersectionObserver(entries => refreshOccupancy((occupancyShows = entries.at(-1).isIntersecting))).observe(
  byId("timetable"),
);
responsive(byId("timetable"), refreshOccupancy);
listen("names chosen pane", refreshOccupancy);
