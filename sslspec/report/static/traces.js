// The envelope and the frequency of IQ samples over time, as report/traces.py packed them.

const FEWEST_POINTS = 60;

/** Both show the same time. A click zooms in, as a finger cannot drag, and at the finest it shows all again. */
function zoomTogether(...pair) {
  for (const [one, other] of [pair, pair.toReversed()]) {
    one.onZoom = () => {
      const [{ min, max }, follower] = [one.plot.scales.x, other.plot];
      const sameTrace = follower?.data[0].at(-1) === one.plot.data[0].at(-1);
      if (sameTrace && (follower.scales.x.min !== min || follower.scales.x.max !== max))
        follower.setScale("x", { min, max });
    };
    one.host.onclick = event => {
      const { plot } = one,
        [times, { min, max }] = [plot.data[0], plot.scales.x];
      const at = clamp(plot.posToVal(event.clientX - plot.over.getBoundingClientRect().left, "x"), min, max);
      const [from, to] =
        max - min > FEWEST_POINTS * times[1] ? [min, max].map(edge => at + (edge - at) / 5) : [0, times.at(-1)];
      plot.setScale("x", { min: from, max: to });
    };
  }
}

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
  zoomTogether(envelope, frequency);
}
