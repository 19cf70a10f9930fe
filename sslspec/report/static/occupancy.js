// Occupancy of the pane in view, by frequency and by time.

const TIME_SLOTS = 48;
const OCCUPANCY_HEIGHT = 290;
const airtimePlot = new Plot(byId("airtime")),
  timetablePlot = new Plot(byId("timetable"));
byId("timetable").append(colourScale(SHARE, 0, 100, "%"));

const airtimeColumns = () => state.pane.airtime.length / (k + 1);
const airtimeAt = (cluster, column) => state.pane.airtime[slotOf(cluster.id) * airtimeColumns() + column];
const onAirClusters = () =>
  state.groups.flatMap(group => group.members).filter(cluster => occupiedTiles(cluster) && !isDimmed(cluster));

/** The share of all the recording's time and frequency that carries a transmission. */
function airtimeShare() {
  return sum(
    panes.map(({ airtime, tiles: weight }) => {
      const columns = airtime.length / (k + 1),
        of = cluster => airtime.subarray(slotOf(cluster.id) * columns).subarray(0, columns);
      const measured = of(clusters[0]).filter(Number.isFinite).length || 1;
      return (
        (weight / tileCount / measured) *
        sum(clusters.filter(occupiedTiles).map(cluster => sum(of(cluster).filter(Number.isFinite))))
      );
    }),
  );
}

function drawAirtime(width) {
  const { pane } = state,
    columns = airtimeColumns(),
    shown = onAirClusters();
  const totals = range(columns).map(column => sum(shown.map(cluster => airtimeAt(cluster, column))));
  const most = Math.min(1, 1.1 * extent(totals)[1]) || 1,
    plot = airtimePlot.reset(width, OCCUPANCY_HEIGHT),
    context = plot.context();
  plot.axes(frequencyTicks(pane, pane.low, pane.high, plot.width), linearAxis(100 * most, 0, 5, "Time on the air (%)"));
  const edge = column => Math.floor((column * plot.width) / columns);
  // Where several columns share a pixel, the tallest is drawn last.
  for (const column of range(columns)
    .filter(i => totals[i] > 0)
    .sort((a, b) => totals[a] - totals[b])) {
    let y = plot.height;
    for (const cluster of shown) {
      const height = (airtimeAt(cluster, column) / most) * plot.height;
      context.fillStyle = css(cluster.group.colour);
      if (height) context.fillRect(edge(column), (y -= height), Math.max(1, edge(column + 1) - edge(column)), height);
    }
  }
}

tooltip(airtimePlot.canvas, event => {
  const { low, high, unit } = state.pane,
    [x] = airtimePlot.placeOf(event),
    column = Math.floor(x * airtimeColumns());
  const total = sum(onAirClusters().map(cluster => airtimeAt(cluster, column)));
  return (
    total >= 0 && `${frequencyText(unit, (high - low) / airtimeColumns(), low + x * (high - low))}: ${percent(total)}`
  );
});

const secondsIn = members => sum(members.map(segment => timeAt(segment, segment.rows) - timeAt(segment, 0)));

/** Days are laid over one another once a pane spans more than one. */
function foldsDays(pane) {
  const [first, last] = extent(pane.segments.flatMap(segment => [timeAt(segment, 0), timeAt(segment, segment.rows)]));
  return pane.segments.every(segment => segment.clock === "date") && last - first > DAY;
}

/** The share of tiles with activity, for each slot of time and each column; NaN where there is no tile. */
function timetable(pane, columns, folded) {
  const seen = new Float32Array(TIME_SLOTS * columns),
    active = new Float32Array(TIME_SLOTS * columns);
  for (const segment of pane.segments) {
    const spans = maskColumns(segment, columns),
      slotAt = row => TIME_SLOTS * (folded ? timeAt(segment, row) / DAY : (segment.top + row) / pane.rows);
    for (let down = 0; down < segment.down; down++) {
      const from = slotAt(down * TILE),
        to = slotAt(Math.min((down + 1) * TILE, segment.rows));
      const first = Math.min(Math.round(from), Math.floor((from + to) / 2)),
        stop = clamp(Math.round(to), first + 1, first + TIME_SLOTS);
      for (let slot = first; slot < stop; slot++) {
        for (
          let across = 0, tile = segment.firstTile + down * segment.across;
          across < segment.across;
          across++, tile++
        ) {
          const offset = (slot % TIME_SLOTS) * columns;
          countColumns(seen, offset, spans, across, EVERY_BIN);
          if (isOccupied(tile) && !isDimmed(clusterOf(tile)))
            countColumns(active, offset, spans, across, tiles.activeBins[tile]);
        }
      }
    }
  }
  return active.map((count, i) => count / seen[i]);
}

function drawTimetable(width) {
  const { pane } = state,
    columns = chartColumns(pane),
    folded = foldsDays(pane),
    shares = timetable(pane, columns, folded);
  const plot = timetablePlot.reset(width, OCCUPANCY_HEIGHT - 20, { left: MARGINS.left });
  const hours = {
    label: `Time of day (${data.timezone})`,
    ticks: range(9).map(i => ({ at: i / 8, text: `${3 * i}:00`.padStart(5, "0") })),
  };
  plot.axes(
    frequencyTicks(pane, pane.low, pane.high, plot.width),
    folded ? hours : timeTicks(pane, 0, pane.rows, plot.height),
  );
  paint(plot.canvas, columns, TIME_SLOTS, i => (Number.isNaN(shares[i]) ? MISSING : SHARE(shares[i])));
  byId("timetable-title").textContent =
    `By frequency and ${pane.segments[0].clock === "date" ? "time of day" : "time"}`;
}

listen("names chosen pane", responsive(byId("airtime"), drawAirtime));
listen("names chosen pane", responsive(byId("timetable"), drawTimetable));
