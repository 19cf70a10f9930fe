// Frequencies and durations as text.

const DAY = 86400;

const hertz = high =>
  high >= 3e9 ? [1e9, "GHz"] : high >= 1e6 ? [1e6, "MHz"] : high >= 1e3 ? [1e3, "kHz"] : [1, "Hz"];
const decimalsFor = step => clamp(-Math.floor(Math.log10(step) + 1e-9), 0, 9);

/** One frequency or a range, with as many digits as tell `resolution` apart. */
function frequencyText(unit, resolution, ...values) {
  if (unit === "bin") return `${values.length > 1 ? "bins" : "bin"} ${values.map(Math.floor).join(" to ")}`;
  const [scale, name] = hertz(Math.max(...values.map(Math.abs)));
  return `${values.map(value => (value / scale).toFixed(decimalsFor(resolution / scale))).join(" to ")} ${name}`;
}

function widthText(hz) {
  const [scale, name] = hertz(hz);
  return `${short(hz / scale, hz / scale < 100 ? 2 : 3)} ${name}`;
}

function durationText(seconds) {
  const units = [
    [2 * DAY, DAY, "days"],
    [7200, 3600, "h"],
    [120, 60, "min"],
    [1, 1, "s"],
    [0, 1e-3, "ms"],
  ];
  const [, scale, unit] = units.find(([from]) => seconds >= from);
  return `${short(seconds / scale)} ${unit}`;
}
