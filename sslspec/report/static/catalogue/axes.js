// Frequencies and times as text and as axes.

const CLOCK_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, DAY];

function frequencyTicks(pane, low, high, width) {
  if (pane.unit === "bin") return linearAxis(low, high, width / 70, "Bin", 1);
  const [scale, unit] = hertz(Math.max(-pane.low, pane.high));
  return linearAxis(low / scale, high / scale, width / 70, `Frequency (${unit})`);
}

const rangeText = ({ unit, low, high }) => frequencyText(unit, (high - low) / 20, low, high);

// Dated times are already on the recording's clock, so they are written as if they were UTC.
const dateText = seconds => new Date(Math.round(seconds * 1000)).toISOString().slice(0, 10);

function clockText(seconds, step) {
  const decimals = decimalsFor(step),
    rounded = +seconds.toFixed(decimals),
    whole = Math.floor(rounded);
  return (
    new Date(whole * 1000).toISOString().slice(11, step >= 60 ? 16 : 19) + (rounded - whole).toFixed(decimals).slice(1)
  );
}

function timeText(segment, row) {
  const time = timeAt(segment, row),
    step = Math.min(1, timeAt(segment, row + 1) - time || 1);
  if (segment.clock === "date") return `${dateText(time)} ${clockText(time, step)}`;
  return segment.clock === "rows" ? `row ${Math.floor(time)}` : `${time.toFixed(decimalsFor(step))} s`;
}

/** The row of a segment at which a time lies, or the nearest. */
const rowAt = (segment, time) => lastAtMost(segment.rows, row => timeAt(segment, row), time);

const baseName = source => source.split(/[\\/]/).pop();

/** The segments between two rows of a pane, each with the rows of it that are in view. */
function segmentsBetween(pane, top, bottom) {
  const [first, last] = [top, bottom].map(row => lastAtMost(pane.segments.length, i => pane.segments[i].top, row));
  return pane.segments
    .slice(first, last + 1)
    .map(segment => ({
      segment,
      from: Math.max(top - segment.top, 0),
      to: Math.min(bottom - segment.top, segment.rows),
    }))
    .filter(({ from, to }) => to > from);
}

/** An axis of time without what the plot has no room for. */
function fitted({ label, ticks }, plot) {
  const roomy = plot.left >= 90 && label?.length * LETTER_WIDTH < plot.height + 20,
    letters = Math.floor((plot.left - 7) / LETTER_WIDTH);
  return {
    label: roomy && label,
    ticks: ticks.map(tick => ({ ...tick, text: tick.file ? clipped(tick.text, letters - 1) : tick.text })),
  };
}

/** Round times down a pane; file names instead where many files without dates are in view. */
function timeTicks(pane, top, bottom, height) {
  const shown = segmentsBetween(pane, top, bottom),
    place = row => (row - top) / (bottom - top);
  const { clock } = shown[0].segment,
    wanted = Math.max(3, height / 45),
    ticks = [];
  const add = (at, text) => (at - (ticks.at(-1)?.at ?? -1)) * height >= 22 && ticks.push({ at, text });
  if (
    shown.some(({ segment }) => segment.clock !== clock) ||
    (clock !== "date" && pane.sources > 1 && shown.length > wanted / 2)
  ) {
    for (const { segment, from, to } of shown) add(place(segment.top + (from + to) / 2), baseName(segment.source));
    return { ticks: ticks.map(tick => ({ ...tick, file: true })) };
  }
  const least = sum(shown.map(({ segment, from, to }) => timeAt(segment, to) - timeAt(segment, from))) / wanted;
  const step =
    clock === "rows"
      ? Math.max(1, roundStep(least || 1))
      : clock === "seconds" || (least > 0 && least < 1)
        ? roundStep(least || 1)
        : (CLOCK_STEPS.find(seconds => seconds >= least) ?? DAY * roundStep(least / DAY));
  let day = dateText(timeAt(shown[0].segment, shown[0].from));
  const label = { rows: "Row", seconds: "Time (s)", date: `Time (${data.timezone}) from ${day}` }[clock];
  const text = time => {
    if (clock !== "date") return time.toFixed(decimalsFor(step));
    if (dateText(time) === day && step < DAY) return clockText(time, step);
    day = dateText(time);
    return time % DAY ? `${day.slice(5)} ${clockText(time, 60)}` : day;
  };
  // Walking down the pixels finds round times across pauses and changes of the clock alike.
  for (const { segment, from, to } of shown) {
    const stride = (bottom - top) / height,
      count = ticks.length;
    for (let row = from; row < to; row += stride) {
      const round = Math.ceil(timeAt(segment, row) / step - 1e-6) * step,
        at = place(segment.top + row);
      const room = (at - (ticks.at(-1)?.at ?? -1)) * height >= 22;
      if (room && round < timeAt(segment, Math.min(row + stride, to))) add(at, text(round));
    }
    if (count === ticks.length && clock === "date")
      add(place(segment.top + from), clockText(timeAt(segment, from), Math.min(step, 1)));
  }
  return { label, ticks };
}
