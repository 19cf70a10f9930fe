// One signal, as report/page_signals.py packed it: small in a list, or large with its axes.

function channelsOf(values, count) {
  const length = values.length / count;
  return range(count).map(channel => values.subarray(channel * length, (channel + 1) * length));
}

async function paintSpectrogram(canvas, { spectrogram, bins }) {
  const values = valuesOf(await unpackImage(spectrogram));
  paintPower(canvas, values.length / bins, bins, values);
}

async function thumbnail(signal) {
  const canvas = element("canvas", { className: "thumbnail", width: 256, height: 96 });
  if (signal?.spectrogram) await paintSpectrogram(canvas, signal);
  if (!signal?.lines) return canvas;
  const values = valuesOf(await unpackImage(signal.lines)),
    [low, high] = padded(extent(values)),
    context = canvas.getContext("2d");
  channelsOf(values, signal.channels).forEach((line, channel) => {
    Object.assign(context, { strokeStyle: css(categorical(channel)), lineWidth: 1.5 }).beginPath();
    line.forEach((y, i) =>
      context.lineTo((i * canvas.width) / line.length, (canvas.height * (high - y)) / (high - low)),
    );
    context.stroke();
  });
  return canvas;
}

/** How many of an axis' units a sample lasts, and the axis' label. */
function timeUnit({ samples, rate_hz }) {
  if (!rate_hz) return [1, "Sample"];
  return samples < 2 * rate_hz ? [1e3 / rate_hz, "Time (ms)"] : [1 / rate_hz, "Time (s)"];
}

/** The lowest and highest frequency in an axis' unit, and the axis' label. */
function bandOf({ rate_hz, center_hz }) {
  if (!rate_hz) return [-0.5, 0.5, "Cycles a sample"];
  const [scale, unit] = hertz(center_hz + rate_hz / 2);
  return [
    (center_hz - rate_hz / 2) / scale,
    (center_hz + rate_hz / 2) / scale,
    `${center_hz ? "Frequency" : "Offset"} (${unit})`,
  ];
}

class SignalView {
  constructor(host) {
    const parts = range(3).map(() => element("div"));
    host.classList.add("signal");
    host.append(...parts);
    Object.assign(this, { parts, plot: new Plot(parts[0]), first: new Curves(parts[1]), second: new Curves(parts[2]) });
    this.redraw = responsive(parts[0], (width, height) => this.signal && this.drawPlot(width, height));
  }

  async show(signal) {
    this.signal = signal;
    this.parts[0].hidden = this.parts[2].hidden = !signal.spectrogram && !signal.spectrum;
    this.parts[0].parentNode.classList.toggle("frame", Boolean(signal.spectrum));
    this.redraw();
    if (signal.traces) return showTraces(signal.traces, this.first, this.second);
    const channels = channelsOf(valuesOf(await unpackImage(signal.lines)), signal.channels),
      [tick, across] = timeUnit(signal);
    const lines = channels.map((y, i) => ({
      y,
      colour: categorical(i),
      name: signal.spectrum ? "IQ"[i] : `Channel ${i + 1}`,
    }));
    const times = range(channels[0].length).map(i => i * signal.step * tick);
    this.first.show(times, lines, { across, down: signal.spectrum ? "I and Q" : "Value" });
    if (!signal.spectrum) return;
    const y = valuesOf(await unpackImage(signal.spectrum)),
      [low, high, label] = bandOf(signal);
    const frequencies = range(y.length).map(i => low + ((high - low) * i) / y.length);
    this.second.show(frequencies, [{ y }], { across: label, down: "Power (dB)" });
  }

  /** A burst's waterfall, or a frame's Q against its I. */
  async drawPlot(width, height) {
    const { signal, plot } = this;
    if (signal.spectrogram) {
      const [tick, across] = timeUnit(signal),
        [low, high, down] = bandOf(signal);
      plot.reset(width, height, { left: 62, right: 12, bottom: 36 });
      plot.axes(linearAxis(0, signal.samples * tick, width / 90, across), linearAxis(high, low, 4, down));
      return paintSpectrogram(plot.canvas, signal);
    }
    const values = valuesOf(await unpackImage(signal.lines)),
      [i, q] = channelsOf(values, 2),
      reach = 2.1 * extent(values.map(Math.abs))[1];
    const dots = Array.from(i, (x, at) => ({ x: 0.5 + x / reach, y: 0.5 - q[at] / reach }));
    drawDots(plot, Math.min(width, height), Math.min(width, height), dots, () => css(PALETTE[0], 0.6));
  }
}

const signalName = ({ source, index, whole }) => (whole || index === null ? source : `${source}, index ${index}`);
const lastParts = (path, count = 2) => path.split(/[\\/]/).slice(-count).join("/");
