// The emitters with their names, and what the reader has chosen. In a run of tiles, each cluster stands for one.
// Emitters that share a name make a group, which is a line of the table. Views listen for changes and draw again.

const UNKNOWN_COLOUR = rgb("ff3b3b");
const changes = new EventTarget();
const announce = what => changes.dispatchEvent(new Event(what));
const listen = (whats, draw) => whats.split(" ").forEach(what => changes.addEventListener(what, () => draw()));

let emitters, emitterByNumber, groups;
const state = { pane: null, view: null, chosen: null, box: null }; // `chosen` is an emitter
const emitterOf = box => emitterByNumber[boxes.owner[box] + 1]; // unknown tiles have the number -1

function clusterAsEmitter({ id, tiles, facts, unit, low, high, level, average }) {
  const hz = unit === "Hz" && low !== null ? { centre_hz: (low + high) / 2, freq_low_hz: low, freq_high_hz: high } : {};
  return { emitter: id, cluster: id, transmissions: tiles, snr_db: level, facts, average, ...hz };
}

function listEmitters() {
  const columns = Object.entries(data.emitters ?? {});
  emitters = holdsTiles()
    ? data.clusters.filter(cluster => cluster.tiles).map(clusterAsEmitter)
    : data.emitters.emitter.map((_, row) => Object.fromEntries(columns.map(([key, values]) => [key, values[row]])));
  emitterByNumber = [];
  for (const one of emitters) emitterByNumber[one.emitter + 1] = Object.assign(one, { boxes: [] });
  for (let box = 0; box < boxes.count; box++) emitterOf(box).boxes.push(box);
  for (const one of emitters) Object.assign(one, one.boxes.length ? extentOfBoxes(one) : extentOfChannel(one));
  for (const one of holdsTiles() ? emitters : []) one.duty_cycle = one.transmissions / boxes.count;
}

function extentOfBoxes(one) {
  const { pane } = segmentOf(one.boxes[0]),
    here = one.boxes.filter(box => segmentOf(box).pane === pane);
  return { pane, low: extent(here.map(box => boxes.low[box]))[0], high: extent(here.map(box => boxes.high[box]))[1] };
}

/** A watch keeps no boxes. */
function extentOfChannel({ place, core_width }) {
  return { pane: panes[0], low: place - core_width / 2, high: place + core_width / 2 };
}

// These three follow results/names.py.
const kindName = ({ cluster }) => data.names.name[cluster] ?? data.unknownName;
const ownName = one => (holdsTiles() ? kindName(one) : data.names.emitter_name[one.emitter]);

function isDismissed({ emitter, cluster }) {
  const { occupied, found_occupied, emitter_occupied } = data.names;
  if (holdsTiles()) return occupied[cluster] === false;
  return occupied[cluster] < found_occupied[cluster] || !emitter_occupied[emitter];
}

/** Whether a box counts as airtime. */
function isOnAir(box) {
  const one = emitterOf(box);
  if (!holdsTiles()) return !one.group.dismissed;
  const unedited = data.names.occupied[one.cluster] === data.names.found_occupied[one.cluster];
  return one.cluster < 0 || (data.occupancyPerTile && unedited) ? Boolean(boxes.detected[box]) : !one.group.dismissed;
}

/** A colour follows from the model's numbers alone, so that it is the same in a run and in its predictions. */
function colourOf(one) {
  if (one.cluster < 0 && !(ownName(one) && !holdsTiles())) return UNKNOWN_COLOUR;
  const names = holdsTiles() ? data.names.name : data.names.emitter_name,
    first = ownName(one) ? names.indexOf(ownName(one)) : one.emitter;
  const split = data.names.splits[first - (names.length - data.names.splits.length)];
  return categorical(split ? split.emitter + 11 + split.number : first);
}

function regroup() {
  const keyOf = one => `${isDismissed(one)} ${ownName(one) ? `name ${ownName(one)}` : one.emitter}`;
  groups = [...Map.groupBy(emitters, keyOf).values()].map(members => {
    const main = largest(members, one => one.duty_cycle),
      dismissed = isDismissed(main);
    const all = key => members.map(one => one[key]).filter(Number.isFinite);
    const most = key => (all(key).length ? extent(all(key))[1] : null);
    const group = {
      members,
      main,
      dismissed,
      name: ownName(main) || kindName(main),
      named: Boolean(ownName(main)),
      colour: dismissed ? GREY : colourOf(main),
      peak_db: most("peak_db"),
      snr_db: most("snr_db"),
      duty_cycle: Math.min(sum(all("duty_cycle")), 1),
      transmissions: sum(all("transmissions")),
    };
    for (const one of members) one.group = group;
    return group;
  });
}

const chosenGroup = () => state.chosen?.group;
const boxesOf = group => group.members.flatMap(one => one.boxes).sort((a, b) => a - b);

const moves = ({ freq_low_hz, freq_high_hz, bandwidth_hz }) => !(freq_high_hz - freq_low_hz <= 4 * bandwidth_hz);
const channelText = ({ centre_hz, bandwidth_hz }) =>
  frequencyText("Hz", Math.min(bandwidth_hz / 5 || 1, 1e3), centre_hz);

/** Such as "433.920 MHz", or a range for an emitter that moves. */
function placeText(one) {
  const { centre_hz, bandwidth_hz, freq_low_hz, freq_high_hz, pane, low, high } = one;
  if (!Number.isFinite(centre_hz)) return !holdsTiles() ? rangeText({ unit: pane.unit, low, high }) : "";
  if (!moves(one)) return channelText(one);
  return rangeText({ unit: "Hz", low: freq_low_hz, high: freq_high_hz }).replace(" to ", "–");
}

const titleOf = group => (group.named ? group.name : placeText(group.main) || `Emitter ${group.main.emitter}`);

/** Choose an emitter, or none, and perhaps open one of its boxes. */
function choose(emitter, box = null) {
  Object.assign(state, { chosen: emitter, box });
  announce("chosen");
}

const openBox = box => choose(emitterOf(box), box);
