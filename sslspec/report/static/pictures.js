// Power in dB as colours.

/** The range of dB to spread the colours over: from within the noise to the strongest signals, and at least 10 dB. */
function displayRange(values) {
  const stride = Math.floor(values.length / 40000) | 1,
    sample = [];
  for (let i = 0; i < values.length; i += stride) if (Number.isFinite(values[i])) sample.push(values[i]);
  const sorted = Float32Array.from(sample).sort(),
    at = share => sorted[Math.floor(share * (sorted.length - 1))] ?? 0;
  return [Math.floor(at(0.2)), Math.ceil(Math.max(at(0.998), at(0.2) + 10))];
}

/** Show values in dB, NaN where missing. Returns their colour scale. */
function paintPower(canvas, width, height, values, [low, high] = displayRange(values)) {
  paint(canvas, width, height, i => (Number.isNaN(values[i]) ? MISSING : POWER((values[i] - low) / (high - low))));
  return colourScale(POWER, low, high, "dB");
}
