// Curves over one axis, drawn by uPlot. Drag across one to zoom, and click twice to see all of it again.

const INK = rgb("1c2330");
const AXIS = {
  stroke: "#5b6577",
  font: "11px system-ui, sans-serif",
  labelFont: "11px system-ui, sans-serif",
  labelSize: 14,
  gap: 2,
  grid: { stroke: "#eceef2", width: 1 },
  ticks: { stroke: "#aab1be", width: 1, size: 4 },
};
const plainTicks = (_, ticks) => ticks.map(tick => (tick === null ? "" : short(tick, 10)));

/** Fills its host, which has a height of its own. */
class Curves {
  constructor(host) {
    this.host = host;
    host.classList.add("curves");
    responsive(host, (width, height) => this.plot?.setSize({ width, height }));
    tooltip(host, event => this.plot && this.readout(event));
  }

  /**
   * Each line is {y, colour, name, width, dots, fill, band: [low, high]}. Options are the labels `across` and `down`,
   * the `range` of y, `log` for x, the `names` of x = 0, 1, ..., and `margins` to line up with a picture beneath.
   */
  show(xs, lines, options = {}) {
    const banded = lines.filter(line => line.band),
      { across, down, range, log, names, margins } = options;
    const finite = ys => Array.from(ys, y => (Number.isNaN(y) ? null : y));
    const columns = [xs, ...lines.map(line => line.y), ...banded.flatMap(line => line.band)].map(finite);
    const look = JSON.stringify([options, lines.map(({ colour, name }) => [colour, name])]);
    Object.assign(this, { lines, options });
    if (look === this.look) return this.plot.setData(columns);
    this.look = look;
    this.plot?.destroy();
    const series = ({ colour = INK, width = 1, dots = false, fill }) => ({
      stroke: css(colour),
      width,
      points: { show: dots, size: 6, fill: css(colour) },
      ...(fill && { fill: css(colour, 0.75), paths: uPlot.paths.stepped({ align: 1 }) }),
    });
    const bandAt = i => lines.length + 2 * i + 1;
    const categories = names && {
      splits: () => names.map((_, i) => i),
      values: () => names.map(name => clipped(name, 16)),
      ...(names.length > 3 && { rotate: -45, size: 80 }),
    };
    const settings = {
      width: this.host.clientWidth || 300,
      height: this.host.clientHeight || 100,
      legend: { show: false },
      cursor: { y: false, points: { show: false }, drag: { x: !margins } },
      padding: [6, margins?.right ?? 12, margins ? 4 : 0, 0],
      scales: {
        x: { time: false, distr: log && xs[0] > 0 ? 3 : 1, ...(names && { range: [-0.5, names.length - 0.5] }) },
        y: range ? { range } : {},
      },
      axes: [
        { ...AXIS, show: !margins, label: across || null, size: 22, space: 60, values: plainTicks, ...categories },
        { ...AXIS, label: down || null, size: margins ? margins.left - 14 : 42, space: 22, values: plainTicks },
      ],
      series: [{}, ...lines.map(series), ...banded.flatMap(() => [0, 1].map(() => series({ width: 0 })))],
      bands: banded.map((line, i) => ({ series: [bandAt(i) + 1, bandAt(i)], fill: css(line.colour, 0.16) })),
    };
    this.plot = new uPlot({ ...settings, hooks: { setScale: [() => this.onZoom?.()] } }, columns, this.host);
  }

  readout(event) {
    const at = this.plot.posToIdx(event.clientX - this.plot.over.getBoundingClientRect().left);
    const x = this.plot.data[0][at],
      { across = "", down = "", names } = this.options;
    const values = this.lines.filter(line => Number.isFinite(line.y[at]));
    return [
      `${across}: ${names?.[x] ?? short(x, 7)}`,
      ...values.map(line => `${line.name || down}: ${short(line.y[at], 4)}`),
    ].join("\n");
  }
}
