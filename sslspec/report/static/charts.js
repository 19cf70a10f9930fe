// The figures that report/figures.py describes.

const CHART_HEIGHT = 250;

function padded([low, high]) {
  const margin = (high - low) * 0.05 || Math.abs(low) * 0.1 || 1;
  return [low - margin, high + margin];
}

function legend(host, series) {
  const entries = series.filter(one => one.name).map(one => element("span", {}, swatch(one.colour), one.name));
  if (series.length > 1) host.append(element("div", { className: "legend" }, ...entries));
}

/** A path through points [x, y], broken where one is missing. */
function pathThrough(points) {
  let joined = false;
  return points
    .map(([x, y]) => {
      const step = Number.isFinite(x + y) ? `${joined ? "L" : "M"}${x.toFixed(1)} ${y.toFixed(1)}` : "";
      joined = Boolean(step);
      return step;
    })
    .join("");
}

/** The item whose place `[item.x, item.y]` is nearest to the pointer, if one is near. */
function nearest(plot, event, items) {
  const [x, y] = plot.placeOf(event);
  let best,
    reach = 20;
  for (const item of items) {
    const distance = Math.hypot((item.x - x) * plot.width, (item.y - y) * plot.height);
    if (distance < reach) [best, reach] = [item, distance];
  }
  return best;
}

function drawLines(host, figure) {
  const plot = new Plot(host),
    series = figure.series.map((one, i) => ({ ...one, colour: categorical(i) }));
  const xs = series.flatMap(one => one.x),
    [left, right] = extent(xs);
  const [low, high] = figure.y_range ?? padded(extent(series.flatMap(one => [...one.y, ...one.low, ...one.high])));
  let marks = [];
  legend(host, series);
  tooltip(plot.canvas, event => nearest(plot, event, marks)?.text);
  responsive(host, width => {
    const names = figure.categories,
      slanted = names && (roomFor(names) + 8) * names.length > width - 80;
    const down = linearAxis(high, low, 5, figure.y_label),
      extra = slanted ? 0.77 * roomFor(names) : 0;
    plot.reset(width, CHART_HEIGHT + extra, {
      left: 26 + roomFor(down.ticks.map(tick => tick.text)),
      bottom: 38 + extra,
    });
    const across = names
      ? categoryAxis(names, figure.x_label, slanted)
      : figure.log_x && right > left
        ? logAxis(left, right, figure.x_label)
        : linearAxis(...padded([left, right]), width / 70, figure.x_label, +xs.every(Number.isInteger));
    plot.axes(across, down, true);
    marks = [];
    for (const one of series) {
      const points = ys => ys.map((y, i) => [plot.x(across.place(one.x[i])), plot.y(down.place(y ?? NaN))]);
      const colour = css(one.colour),
        lows = points(one.low),
        highs = points(one.high);
      if (names || one.x.length === 1) {
        lows.forEach((end, i) => plot.add("path", { d: pathThrough([end, highs[i]]), stroke: colour }));
      } else {
        const outline = [...lows, ...highs.reverse()].filter(([, y]) => Number.isFinite(y));
        plot.add("path", { d: pathThrough(outline), fill: css(one.colour, 0.16) });
      }
      if (!names)
        plot.add("path", { d: pathThrough(points(one.y)), fill: "none", stroke: colour, "stroke-width": 1.7 });
      one.y.forEach((y, i) => {
        if (y === null) return;
        const text = `${one.name}\n${figure.x_label} ${names?.[one.x[i]] ?? one.x[i]}: ${short(y, 4)}`.trim();
        const mark = { x: across.place(one.x[i]), y: down.place(y), text };
        marks.push(mark);
        if (one.y.length <= 40 || names)
          plot.add("circle", { cx: plot.x(mark.x), cy: plot.y(mark.y), r: 2.8, fill: colour });
      });
    }
  });
}

/** Items with coordinates `x` and `y`, moved to places within a plot. */
function spreadOut(items) {
  const [across, down] = ["x", "y"].map(key => linearAxis(...padded(extent(items.map(item => item[key]))), 2));
  return items.map(item => ({ ...item, x: across.place(item.x), y: down.place(item.y) }));
}

function drawDots(plot, width, height, dots, colourOf) {
  const context = plot.reset(width, height, { left: 1, right: 1, top: 1, bottom: 1 }).context();
  for (const dot of dots) {
    context.fillStyle = colourOf(dot);
    context.beginPath();
    context.arc(dot.x * plot.width, dot.y * plot.height, dots.length > 300 ? 2.2 : 3.5, 0, 2 * Math.PI);
    context.fill();
  }
}

function drawScatter(host, figure) {
  const plot = new Plot(host),
    named = figure.series.filter(one => one.name);
  const series = figure.series.map(one => ({ ...one, colour: one.name ? categorical(named.indexOf(one)) : GREY }));
  const dots = spreadOut(series.flatMap(one => one.x.map((x, i) => ({ x, y: one.y[i], one }))));
  legend(host, series);
  tooltip(plot.canvas, event => nearest(plot, event, dots)?.one.name);
  responsive(host, width => drawDots(plot, width, 340, dots, dot => css(dot.one.colour, dot.one.name ? 0.75 : 0.3)));
}

function drawBars(host, { names, values, label }) {
  const plot = new Plot(host),
    down = categoryAxis(names);
  responsive(host, width => {
    const across = linearAxis(0, 1.15 * extent(values)[1] || 1, width / 90, label),
      half = 0.38 / names.length;
    plot.reset(width, 46 + 21 * names.length, { left: 12 + roomFor(names) }).axes(across, down);
    values.forEach((value, i) => {
      if (value === null) return;
      plot.box(0, down.place(i) - half, across.place(value), down.place(i) + half, `fill: ${css(PALETTE[0])}`);
      plot.text(short(value), plot.x(across.place(value)) + 4, plot.y(down.place(i)), "start");
    });
  });
}

async function drawHeatmap(host, figure) {
  const plot = new Plot(host),
    { levels, value } = await unpackImage(figure.image);
  const [rows, columns] = figure.shape,
    { names } = figure,
    colourOf = figure.dark_is_low ? SHADE : SHARE;
  const [low, high] = figure.range ?? extent(Float32Array.from(levels, level => value[level]));
  const share = i => (value[levels[i]] - low) / (high - low);
  host.append(colourScale(colourOf, low, high, figure.label));
  paint(plot.canvas, columns, rows, i => (levels[i] ? colourOf(share(i)) : MISSING));
  tooltip(plot.canvas, event => {
    const [x, y] = plot.placeOf(event),
      column = Math.floor(x * columns),
      row = Math.floor(y * rows);
    const cell = `${figure.y_label} ${names?.[row] ?? row + 1}, ${figure.x_label.toLowerCase()} ${names?.[column] ?? column + 1}`;
    return (
      levels[row * columns + column] && `${cell}: ${short(value[levels[row * columns + column]], 2)} ${figure.label}`
    );
  });
  responsive(host, width => {
    const margins = names
      ? { left: 28 + roomFor(names), bottom: 32 + 0.77 * roomFor(names) }
      : { left: 46, bottom: 38 };
    const side = Math.min(width - margins.left - 14, 420),
      height = rows === columns ? side : CHART_HEIGHT - 46;
    plot.reset(rows === columns ? margins.left + side + 14 : width, height + margins.bottom + 8, margins);
    if (names) plot.axes(categoryAxis(names, figure.x_label, true), categoryAxis(names, figure.y_label));
    else
      plot.axes(
        linearAxis(0.5, columns + 0.5, 8, figure.x_label, 1),
        linearAxis(0.5, rows + 0.5, 8, figure.y_label, 1),
      );
    for (const i of names && side / rows >= 20 ? range(rows * columns) : []) {
      const [x, y] = [((i % columns) + 0.5) / columns, (Math.floor(i / columns) + 0.5) / rows];
      const cell = Math.round(value[levels[i]]),
        style = `fill: ${share(i) > 0.55 ? "#fff" : "var(--ink)"}`;
      if (cell) plot.text(cell, plot.x(x), plot.y(y), "middle", 0, style);
    }
  });
}

function drawFigure(host) {
  const figure = JSON.parse(host.firstElementChild.textContent);
  return { lines: drawLines, scatter: drawScatter, bars: drawBars, heatmap: drawHeatmap }[figure.type](host, figure);
}
