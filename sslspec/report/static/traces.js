// The envelope and the frequency of IQ samples over time, as report/traces.py packed them.

/** Draw them into two `Curves`. */
async function showTraces(traces, envelope, frequency) {
  const [power, offset] = await Promise.all([traces.envelope, traces.frequency].map(unpackImage));
  const length = traces.step * power.levels.length;
  const [tick, across] = !traces.timed ? [1, "Sample"] : length < 2 ? [1e-3, "Time (ms)"] : [1, "Time (s)"];
  const [scale, unit] = traces.timed ? hertz(extent(offset.value.map(Math.abs))[1]) : [1, "cycles a sample"];
  const times = Float64Array.from(power.levels, (_, i) => (i * traces.step) / tick);
  // A steady envelope must look steady, and not like its own noise magnified.
  const [faintest, strongest] = extent(valuesOf(power)),
    offsets = valuesOf(offset).map(hz => hz / scale);
  const range = [Math.min(faintest, strongest - 20), strongest + 2];
  envelope.show(times, [{ y: valuesOf(power), colour: PALETTE[0] }], { across, down: "Level (dB)", range });
  frequency.show(times, [{ y: offsets, colour: PALETTE[1] }], { across, down: `Offset (${unit})` });
}
