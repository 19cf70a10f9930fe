// The facts under the title, the list of what is on the air, a card for each cluster, and the map.

function drawFacts() {
  const sources = new Set(segments.map(segment => segment.source)).size, dated = segments.filter(segment => segment.clock === "date");
  const rows = counted(sum(segments.map(segment => segment.rows)), "row"), seconds = secondsIn(segments);
  const facts = {
    Span: panes.length > 3 ? `${panes.length} frequency ranges` : panes.map(rangeText).join(", "),
    Length: segments.every(segment => segment.clock !== "rows") && seconds ? `${durationText(seconds)}, ${rows}` : rows,
    From: dated.length && `${timeText(largest(dated, segment => -timeAt(segment, 0)), 0).slice(0, 19)} ${data.timezone}`,
    Files: sources > 1 && sources,
    Tiles: `${tileCount.toLocaleString("en")} in ${counted(ranked.filter(cluster => cluster.id >= 0).length, "cluster")}`,
    Occupied: percent(sum(clusters.map(occupiedTiles)) / tileCount),
  };
  byId("facts").replaceChildren(...definitions(Object.entries(facts).filter(([, text]) => text)).map(pair => element("div", {}, ...pair)));
}

const definitions = facts => facts.map(([label, text]) => [element("dt", {}, label), element("dd", {}, text)]);
const description = cluster => element("dl", { className: "description" }, ...definitions(cluster.facts).flat());
const examplesOf = cluster => data.examples.tiles.filter(tile => clusterOf(tile) === cluster);

function summary({ members, occupied }) {
  const heard = members.filter(cluster => occupied && cluster.occupied && cluster.low !== null);
  const [low, high] = extent(heard.flatMap(cluster => [cluster.low, cluster.high]));
  const levels = extent(heard.map(cluster => cluster.level)).map(Math.round);
  return [
    heard.length && rangeText({ unit: heard[0].unit, low, high }),
    heard.length && `${[...new Set(levels)].join(" to ")} dB above the floor`,
    members.length > 1 && counted(members.length, "cluster"),
  ].filter(Boolean).join(" · ");
}

function groupLine(group) {
  const chosen = group.members.some(isChosen), [main] = group.members;
  const line = element("div", { className: `group ${chosen ? "chosen" : ""} ${group.occupied ? "" : "idle"}` },
    element("button", { ariaPressed: chosen, onclick: () => choose(group.members) },
      swatch(group.colour),
      element("span", { className: "name" }, group.name),
      element("span", { className: "share" }, percent(group.tiles / tileCount)),
      element("span", { className: "hint" }, summary(group))));
  if (chosen) {
    const note = element("p", { className: "hint", hidden: group.members.length === 1 }, `The largest of them, cluster ${main.id}:`);
    const example = element("button", { onclick: () => chooseTile(examplesOf(main)[0]) }, "Show a typical tile");
    line.append(element("div", {}, editor(group.members), note, description(main), example));
  }
  return line;
}

function drawGroups() {
  const focused = document.activeElement.matches(".group > button") && document.activeElement.querySelector(".name").textContent;
  byId("groups").replaceChildren(...state.groups.map(groupLine));
  byId("groups").children[state.groups.findIndex(group => group.name === focused)]?.firstChild.focus({ preventScroll: true });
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
      const tile = segment.firstTile + within, cluster = clusterOf(tile);
      if (cluster.pane !== segment.pane) continue;
      countColumns(cluster.lying, 0, spans, within % segment.across, EVERY_BIN);
      countColumns(cluster.active, 0, spans, within % segment.across, tiles.activeBins[tile]);
    }
  }
}

function drawHistogram(plot, width, { pane, lying, active, group }) {
  const most = extent(lying)[1], context = plot.reset(width, 100, { left: 52, right: 4, bottom: 34 }).context();
  const edge = column => Math.round((column * plot.width) / lying.length);
  plot.axes(frequencyTicks(pane, pane.low, pane.high, plot.width), linearAxis(most, 0, 2, "Tiles", 1));
  for (const [counts, opacity] of [[lying, 0.22], [active, 1]]) {
    context.fillStyle = css(group.colour, opacity);
    counts.forEach((count, i) => context.fillRect(edge(i), plot.height, edge(i + 1) - edge(i), (-plot.height * count) / most));
  }
}

function exampleButton(tile) {
  const canvas = element("canvas"), { width, height, values } = tileImage(tile);
  paintPower(canvas, width, height, values);
  return element("button", { ariaLabel: `Show tile ${tile}`, onclick: () => chooseTile(tile) }, canvas);
}

function card(cluster) {
  const average = element("canvas"), histogram = element("div"), heading = element("h3"), names = editor([cluster]);
  const { levels, value } = cluster.average, values = Float32Array.from(levels, level => value[level]);
  const [low, high] = displayRange(values), plot = new Plot(histogram);
  const scale = paintPower(average, TILE, TILE, values, [low, clamp(Math.ceil(extent(values)[1]), low + 3, high)]);
  const find = () => {
    state.chosen = [];
    choose([cluster]);
    scrollTo({ top: 0 });
  };
  const node = element("figure", { className: "card" },
    element("div", { className: "toolbar" }, heading, element("button", { onclick: find }, "Show where")),
    names,
    element("div", { className: "portrait" },
      element("div", {}, average, element("div", { className: "hint" }, "Average tile"), scale), description(cluster)),
    histogram,
    element("div", { className: "examples" }, ...examplesOf(cluster).map(exampleButton)),
    element("figcaption", {}, "Pale bars: where its tiles lie. Solid: where they are active. Below, its most typical tiles."));
  const redraw = responsive(histogram, width => drawHistogram(plot, width, cluster));
  const refresh = () => {
    const title = cluster.id < 0 ? "Unlike anything in training" : `Cluster ${cluster.id}`;
    heading.replaceChildren(swatch(cluster.group.colour), `${title} · ${counted(cluster.tiles, "tile")} · ${percent(cluster.tiles / tileCount)}`);
    names.refresh();
    redraw();
  };
  refresh();
  listen("names", refresh);
  listen("chosen", () => node.classList.toggle("chosen", isChosen(cluster)));
  return node;
}

const mapPlot = new Plot(byId("map"));
const mapDots = spreadOut(data.map.tiles.map((tile, i) => ({ tile, x: mapPlaces[2 * i], y: mapPlaces[2 * i + 1] })));
const dotColour = ({ tile }) => (isDimmed(clusterOf(tile)) ? css(GREY, 0.15) : css(clusterOf(tile).group.colour, 0.8));
listen("names chosen", responsive(byId("map"), width => drawDots(mapPlot, width, 380, mapDots, dotColour)));
mapPlot.canvas.onclick = event => chooseTile(nearest(mapPlot, event, mapDots)?.tile ?? null);
tooltip(mapPlot.canvas, event => {
  const dot = nearest(mapPlot, event, mapDots);
  return dot && `${clusterOf(dot.tile).name}\ncluster ${clusterOf(dot.tile).id}`;
});

countFrequencies();
byId("cards").append(...state.groups.flatMap(group => group.members).map(card));
drawFacts();
drawGroups();
listen("names", drawFacts);
listen("names chosen", drawGroups);
