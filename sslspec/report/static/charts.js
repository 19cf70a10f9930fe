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
  const series = figure.series.map((one, i) => ({ ...one, colour: categorical(i) })),
    names = figure.categories;
  const xs = [...new Set(series.flatMap(one => one.x))].sort((a, b) => a - b);
  const aligned = (one, key) => {
    const at = new Map(one.x.map((x, i) => [x, one[key][i]]));
    return xs.map(x => at.get(x));
  };
  const lines = series.map(one => ({
    name: one.name,
    colour: one.colour,
    y: aligned(one, "y"),
    band: one.low.length && [aligned(one, "low"), aligned(one, "high")],
    dots: xs.length <= 40 || Boolean(names),
    width: names ? 0 : 1.7,
  }));
  const options = { across: figure.x_label, down: figure.y_label, range: figure.y_range, log: figure.log_x, names };
  new Curves(host.appendChild(element("div", { style: `height: ${CHART_HEIGHT}px` }))).show(xs, lines, options);
  legend(host, series);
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

const tableOf = (rows, className) => element("table", { className }, ...rows.map(cells => element("tr", {}, ...cells)));

function drawBars(host, { names, values, label }) {
  const most = extent(values)[1] || 1;
  const row = (name, i) => {
    const bar = element("i", { style: `width: ${(80 * values[i]) / most}%` });
    return [element("td", {}, name), element("td", {}, ...(values[i] === null ? [] : [bar, short(values[i])]))];
  };
  host.append(tableOf(names.map(row), "bars"), element("p", { className: "hint" }, label));
}

/** A table, which keeps its numbers however many classes there are. */
function drawMatrix(host, { names, x_label, y_label, label, rows }) {
  const cell = (value, row, column) => {
    const style = `background: ${css(SHARE(value / 100))}; color: ${value > 55 ? "#fff" : "inherit"}`;
    const title = `${y_label} ${names[row]}, ${x_label.toLowerCase()} ${names[column]}`;
    return element("td", { style, title }, value > 0 && (value < 0.5 ? "<1" : value.toFixed(0)));
  };
  const heading = [element("td"), ...names.map(name => element("th", { scope: "col" }, element("span", {}, name)))];
  const body = rows.map((values, row) => [
    element("th", { scope: "row" }, names[row]),
    ...values.map((value, column) => cell(value, row, column)),
  ]);
  host.closest("figure").classList.toggle("wide", names.length > 9);
  host.append(
    element("div", { className: "scroll" }, tableOf([heading, ...body], "matrix")),
    element("p", { className: "hint" }, `Rows: ${y_label}. Columns: ${x_label}. In ${label}.`),
  );
}

async function drawHeatmap(host, figure) {
  const plot = new Plot(host),
    { levels, value } = await unpackImage(figure.image);
  const [rows, columns] = figure.shape,
    colourOf = figure.dark_is_low ? SHADE : SHARE;
  const [low, high] = extent(valuesOf({ levels, value }));
  host.append(colourScale(colourOf, low, high, figure.label));
  paint(plot.canvas, columns, rows, i => (levels[i] ? colourOf((value[levels[i]] - low) / (high - low)) : MISSING));
  tooltip(plot.canvas, event => {
    const [x, y] = plot.placeOf(event),
      [column, row] = [x * columns, y * rows].map(Math.floor),
      level = levels[row * columns + column];
    const cell = `${figure.y_label} ${row + 1}, ${figure.x_label.toLowerCase()} ${column + 1}`;
    return level && `${cell}: ${short(value[level], 2)} ${figure.label}`;
  });
  responsive(host, width => {
    const side = Math.min(width - 60, 420);
    plot.reset(rows === columns ? side + 60 : width, rows === columns ? side + 46 : CHART_HEIGHT, { left: 46 });
    plot.axes(linearAxis(0.5, columns + 0.5, 8, figure.x_label, 1), linearAxis(0.5, rows + 0.5, 8, figure.y_label, 1));
  });
}

function drawFigure(host) {
  const figure = JSON.parse(host.firstElementChild.textContent);
  const drawers = { lines: drawLines, scatter: drawScatter, bars: drawBars, heatmap: drawHeatmap, matrix: drawMatrix };
  return drawers[figure.type](host, figure);
}
