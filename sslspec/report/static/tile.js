// One tile, large.

const tilePlot = new Plot(byId("tile-plot"));

/** A tile's power in dB: as recorded if it is one of the examples, else as the embedded waterfall has it. */
function tileImage(tile) {
  const { segment, row, bin, rows, bins } = placeOfTile(tile),
    example = data.examples.tiles.indexOf(tile);
  const { rowStep, binStep } = example < 0 ? data.waterfall : { rowStep: 1, binStep: 1 };
  const [image, start, stride] =
    example < 0
      ? [waterfall, segment.firstPixel + (row / rowStep) * segment.width + bin / binStep, segment.width]
      : [examples, example * TILE * TILE, TILE];
  const width = Math.ceil(bins / binStep),
    height = Math.ceil(rows / rowStep);
  const values = new Float32Array(width * height).map(
    (_, i) => image.value[image.levels[start + Math.floor(i / width) * stride + (i % width)]],
  );
  return { width, height, values, rowStep, binStep, step: image.step };
}

function drawTile() {
  const { tile } = state;
  byId("tile").hidden = tile === null;
  if (tile === null) return;
  const { segment, row, bin, rows, bins, low, high, top } = placeOfTile(tile),
    cluster = clusterOf(tile);
  const { width, height, values, rowStep, binStep, step } = tileImage(tile),
    first = segment.firstRow + row;
  const plot = tilePlot.reset(byId("tile-plot").clientWidth, Math.min(400, innerHeight - 200), { left: 88 });
  plot.axes(frequencyTicks(segment.pane, low, high, plot.width), timeTicks(segment.pane, top, top + rows, plot.height));
  byId("tile-scale").replaceChildren(paintPower(plot.canvas, width, height, values));
  byId("tile-name").replaceChildren(swatch(cluster.group.colour), cluster.name);
  byId("tile-place").textContent = [
    `${segment.source}, rows ${first} to ${first + rows}, bins ${bin} to ${bin + bins}.`,
    `Cluster ${cluster.id}, ${isOccupied(tile) ? "occupied" : "idle"}${tiles.level[tile] ? `, ${tiles.level[tile]} dB above the floor` : ""}.`,
    rowStep * binStep > 1 ? `A pixel is the average of ${counted(rowStep, "row")} × ${counted(binStep, "bin")}.` : "",
    `Power is shown in steps of ${short(step, 2)} dB.`,
  ].join(" ");
}

listen("tile names", drawTile);
byId("tile-close").onclick = () => chooseTile(null);
byId("tile-locate").onclick = () => locate(state.tile);
addEventListener("keydown", event => event.key === "Escape" && (state.tile === null ? choose([]) : chooseTile(null)));
