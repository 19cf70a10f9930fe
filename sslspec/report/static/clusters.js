// The facts under the title, the list of what is on the air, a card for each cluster, and the map.

function drawFacts() {
  const sources = new Set(segments.map(segment => segment.source)).size,
    dated = segments.filter(segment => segment.clock === "date");
  const rows = counted(sum(segments.map(segment => segment.rows)), "row"),
    seconds = secondsIn(segments);
  const facts = {
    Span: panes.length > 3 ? `${panes.length} frequency ranges` : panes.map(rangeText).join(", "),
    Length: segments.every(segment => segment.clock !== "rows") && seconds ? `${durationText(seconds)}, ${rows}` : rows,
    From:
      dated.length &&
      `${timeText(
        largest(dated, segment => -timeAt(segment, 0)),
        0,
      ).slice(0, 19)} ${data.timezone}`,
    Files: sources > 1 && sources,
    Tiles: `${tileCount.toLocaleString("en")} in ${counted(ranked.filter(cluster => cluster.id >= 0).length, "cluster")}`,
    Occupied: `${percent(sum(clusters.map(occupiedTiles)) / tileCount)} of tiles, ${percent(airtimeShare())} of time × frequency`,
  };
  byId("facts").replaceChildren(
    ...definitions(Object.entries(facts).filter(([, text]) => text)).map(pair => element("div", {}, ...pair)),
  );
}

const definitions = facts => facts.map(([label, text]) => [element("dt", {}, label), element("dd", {}, text)]);
const description = cluster => element("dl", { className: "description" }, ...definitions(cluster.facts).flat());
const examplesOf = cluster => data.examples.tiles.filter(tile => clusterOf(tile) === cluster);

function summary({ members, occupied }) {
  const busy = sum(members.map(cluster => cluster.detected));
  const heard = members.filter(cluster => occupied && cluster.occupied && cluster.low !== null);
  const [low, high] = extent(heard.flatMap(cluster => [cluster.low, cluster.high]));
  const levels = extent(heard.map(cluster => cluster.level)).map(Math.round);
  return [
    heard.length && rangeText({ unit: heard[0].unit, low, high }),
    heard.length && `${[...new Set(levels)].join(" to ")} dB above the floor`,
    members.length > 1 && counted(members.length, "cluster"),
    !occupied && busy && `the detector found activity in ${counted(busy, "tile")}`,
  ]
    .filter(Boolean)
    .join(" · ");
}

function groupLine(members) {
  const [main] = members,
    names = editor(members),
    heading = element("button", { onclick: () => choose(members) });
  const details = element(
    "div",
    {},
    names,
    element("p", { className: "hint", hidden: members.length === 1 }, `The largest of them, cluster ${main.id}:`),
    description(main),
    element("button", { onclick: () => chooseTile(examplesOf(main)[0]) }, "Show a typical tile"),
  );
  const line = element("div", { className: "group" }, heading, details);
  line.refresh = () => {
    const { group } = main,
      chosen = members.some(isChosen);
    heading.replaceChildren(
      swatch(group.colour),
      element("span", { className: "name" }, group.name),
      element("span", { className: "share" }, percent(group.tiles / tileCount)),
      element("span", { className: "hint" }, summary(group)),
    );
    heading.ariaExpanded = chosen;
    details.hidden = !chosen;
    line.classList.toggle("chosen", chosen);
    line.classList.toggle("idle", !group.occupied);
    names.refresh();
  };
  return line;
}

const groupLines = new Map();

/** Lines stay in place where they can: the click that ends an edit would be lost on one that is built anew. */
function drawGroups() {
  const list = byId("groups");
  const lines = state.groups.map(({ members }) => {
    const key = members.map(cluster => cluster.id).join();
    if (!groupLines.has(key)) groupLines.set(key, groupLine(members));
    return groupLines.get(key);
  });
  for (const old of [...list.children]) if (!lines.includes(old)) old.remove();
  lines.forEach((line, place) => {
    if (list.children[place] !== line) list.insertBefore(line, list.children[place] ?? null);
    line.refresh();
  });
}

/** Each cluster's tiles by frequency, in the pane that holds most of them: where they lie, and where they are active. */
function countFrequencies() {
  for (const cluster of ranked) {
    cluster.pane = homePane([cluster]);
    [cluster.lying, cluster.active] = [0, 1].map(() => new Uint32Array(chartColumns(cluster.pane)));
  }
  for (const segment of segments) {
    const spans = maskColumns(segment, chartColumns(segment.pane));
    for (let within = 0; within < segment.across * segment.down; within++) {
      const tile = segment.firstTile + within,
        cluster = clusterOf(tile);
      if (cluster.pane !== segment.pane) continue;
      countColumns(cluster.lying, 0, spans, within % segment.across, EVERY_BIN);
      countColumns(cluster.active, 0, spans, within % segment.across, tiles.activeBins[tile]);
    }
  }
}

function drawHistogram(plot, width, { pane, lying, active, group }) {
  const most = extent(lying)[1],
    context = plot.reset(width, 100, { left: 52, right: 4, bottom: 34 }).context();
  const edge = column => Math.round((column * plot.width) / lying.length);
  plot.axes(frequencyTicks(pane, pane.low, pane.high, plot.width), linearAxis(most, 0, 2, "Tiles", 1));
  for (const [counts, opacity] of [
    [lying, 0.22],
    [active, 1],
  ]) {
    context.fillStyle = css(group.colour, opacity);
    counts.forEach((count, i) =>
      context.fillRect(edge(i), plot.height, edge(i + 1) - edge(i), (-plot.height * count) / most),
    );
  }
}

function exampleButton(tile) {
  const canvas = element("canvas"),
    { width, height, values } = tileImage(tile);
  paintPower(canvas, width, height, values);
  return element("button", { ariaLabel: `Show tile ${tile}`, onclick: () => chooseTile(tile) }, canvas);
}

function card(cluster) {
  const average = element("canvas"),
    histogram = element("div"),
    heading = element("h3"),
    names = editor([cluster]);
  const { levels, value } = cluster.average,
    values = Float32Array.from(levels, level => value[level]);
  const [low, high] = displayRange(values),
    plot = new Plot(histogram);
  const scale = paintPower(average, TILE, TILE, values, [low, clamp(Math.ceil(extent(values)[1]), low + 3, high)]);
  const find = () => {
    state.chosen = [];
    choose([cluster]);
    scrollTo({ top: 0 });
  };
  const node = element(
    "figure",
    { className: "card" },
    element("div", { className: "toolbar" }, heading, element("button", { onclick: find }, "Show where")),
    names,
    element(
      "div",
      { className: "portrait" },
      element("div", {}, average, element("div", { className: "hint" }, "Average tile"), scale),
      description(cluster),
    ),
    histogram,
    element("div", { className: "examples" }, ...examplesOf(cluster).map(exampleButton)),
    element(
      "figcaption",
      {},
      "Pale bars: where its tiles lie. Solid: where they are active. Below, its most typical tiles.",
    ),
  );
  const redraw = responsive(histogram, width => drawHistogram(plot, width, cluster));
  const refresh = () => {
    const title = cluster.id < 0 ? "Unlike anything in training" : `Cluster ${cluster.id}`;
    heading.replaceChildren(swatch(cluster.group.colour), `${title} · ${percent(cluster.tiles / tileCount)}`);
    names.refresh();
    redraw();
  };
  refresh();
  listen("names", refresh);
  listen("chosen", () => node.classList.toggle("chosen", isChosen(cluster)));
  return node;
}

const CARDS_AT_ONCE = 47;
const withoutCard = state.groups.flatMap(group => group.members);

function addCards() {
  byId("cards").append(...withoutCard.splice(0, CARDS_AT_ONCE).map(card));
  byId("more-cards").hidden = !withoutCard.length;
}

const mapPlot = new Plot(byId("map"));
const mapDots = spreadOut(data.map.tiles.map((tile, i) => ({ tile, x: mapPlaces[2 * i], y: mapPlaces[2 * i + 1] })));
const dotColour = ({ tile }) => (isDimmed(clusterOf(tile)) ? css(GREY, 0.15) : css(clusterOf(tile).group.colour, 0.8));
listen(
  "names chosen",
  responsive(byId("map"), width => drawDots(mapPlot, width, 380, mapDots, dotColour)),
);
mapPlot.canvas.onclick = event => chooseTile(nearest(mapPlot, event, mapDots)?.tile ?? null);
tooltip(mapPlot.canvas, event => {
  const dot = nearest(mapPlot, event, mapDots);
  return dot && `${clusterOf(dot.tile).name}\ncluster ${clusterOf(dot.tile).id}`;
});

countFrequencies();
byId("more-cards").onclick = addCards;
addCards();
drawFacts();
drawGroups();
listen("names", drawFacts);
listen("names chosen", drawGroups);
