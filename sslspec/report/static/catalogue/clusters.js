// For a run of tiles, the clustering paper's figures: a card for each cluster, and the map of the embeddings.

let examples;

/** An example tile as it was recorded, in the form of a closeup. */
async function exampleOf(tile) {
  const at = data.examples.tiles.indexOf(tile);
  if (at < 0) return {};
  const { levels, value } = await (examples ??= unpackImage(data.examples));
  const place = { row: boxes.row[tile], rows: TILE, bin: boxes.bin[tile], bins: TILE, rowStep: 1, binStep: 1 };
  const patch = patchOf({ levels: levels.subarray(at * TILE * TILE, (at + 1) * TILE * TILE), value }, place);
  segmentOf(tile).patches.unshift(patch);
  return { example: patch };
}

function tilePicture(image) {
  const canvas = element("canvas");
  paintPower(canvas, TILE, TILE, valuesOf(image));
  return canvas;
}

function showOnWaterfall(tile) {
  openBox(tile);
  byId("air").scrollIntoView({ block: "nearest" });
}

/** How many of a cluster's tiles lie at each frequency of its pane. */
function drawHistogram(host, { pane, boxes: tiles, group }) {
  const columns = Math.min(256, Math.ceil(pane.bins / 4)),
    y = new Float32Array(columns);
  const columnAt = frequency => Math.round(((frequency - pane.low) / (pane.high - pane.low)) * columns);
  for (const tile of tiles.filter(one => segmentOf(one).pane === pane))
    for (let at = columnAt(boxes.low[tile]), end = Math.max(columnAt(boxes.high[tile]), at + 1); at < end; at++)
      y[at]++;
  const [xs, across] = columnFrequencies(pane, pane, columns);
  new Curves(host).show(xs, [{ y, colour: group.colour, fill: true }], { across, down: "Tiles" });
}

async function card(cluster) {
  const [heading, frequencies] = [element("h3"), element("div", { style: "height: 110px" })];
  const typical = data.examples.tiles
    .filter(tile => emitterOf(tile) === cluster)
    .map(async tile => {
      const picture = tilePicture((await exampleOf(tile)).example);
      return button(picture, () => showOnWaterfall(tile), { ariaLabel: `Show tile ${tile}` });
    });
  const facts = element("dl", { className: "description" }, ...definitions(cluster.facts));
  const name = () => heading.replaceChildren(swatch(cluster.group.colour), cluster.group.name);
  name();
  listen("names", name);
  drawHistogram(frequencies, cluster);
  return element(
    "figure",
    { className: "card" },
    heading,
    element("div", { className: "portrait" }, tilePicture(await unpackImage(cluster.average)), facts),
    frequencies,
    element("div", { className: "examples" }, ...(await Promise.all(typical))),
    element("figcaption", {}, "Its average tile, where its tiles lie, and its most typical ones."),
  );
}

async function drawMap() {
  const plot = new Plot(byId("map")),
    places = await unpack(data.map.places);
  const dots = spreadOut(data.map.tiles.map((tile, i) => ({ tile, x: places[2 * i], y: places[2 * i + 1] })));
  const dotColour = ({ tile }) => {
    const { group } = emitterOf(tile);
    return state.chosen && group !== chosenGroup() ? css(GREY, 0.15) : css(group.colour, 0.8);
  };
  listen(
    "names chosen",
    responsive(byId("map"), width => drawDots(plot, width, 380, dots, dotColour)),
  );
  const tileAt = event => nearest(plot, event, dots)?.tile;
  plot.canvas.onclick = event => tileAt(event) >= 0 && showOnWaterfall(tileAt(event));
  tooltip(plot.canvas, event => tileAt(event) >= 0 && emitterOf(tileAt(event)).group.name);
}

const drawCards = async () => byId("cards").append(...(await Promise.all(emitters.map(card))));
byId("clusters")?.addEventListener("toggle", () => Promise.all([drawMap(), drawCards()]), { once: true });
