// The chosen emitter: its name and what can be done with it, its figures, when it was on, and its transmissions.

const LISTED_BOXES = 100;
const MERGE_CHOICES = 300;

const whenText = text => text && String(text).replace("T", " ").slice(0, 19);
const withCommas = number => Number(number).toLocaleString("en");
const pulseText = widths => widths && `${widths.replace(/[\d.]+/g, withCommas).replaceAll(" ", "/")} µs`;

function emitterFacts(one) {
  if (holdsTiles()) return one.facts;
  const hz = one.centre_hz,
    place =
      hz !== null &&
      button(placeText(one), () => copy(String(hz), `${hz} Hz`), { className: "link", title: "Copy in Hz" });
  const split = splitOf(one);
  return [
    ["Frequency", place || placeText(one)],
    ["Bandwidth", one.bandwidth_hz && widthText(one.bandwidth_hz)],
    ["Peak, mean", `${fixed(one.peak_db, 1)}, ${fixed(one.mean_db, 1)} dB`],
    ["SNR", `${fixed(one.snr_db)} dB${one.clipped ? ", clipped" : ""}`],
    ["Signal", one.signal],
    ["Gaps", pulseText(one.gap_widths_us)],
    ["Service", [one.service, one.listed === false && "not listed"].filter(Boolean).join(", ")],
    ["First", typeof one.first_seen === "string" && one.first_seen.includes("T") && whenText(one.first_seen)],
    ["Last", typeof one.last_seen === "string" && one.last_seen.includes("T") && whenText(one.last_seen)],
    ["Split off", split && `emitter ${split.emitter}, where ${split.measure} is above ${split.above}`],
  ];
}

/** A strip from the recording's start to its end, marked wherever one of these boxes lies. */
function drawTimeline(own) {
  const canvas = byId("timeline"),
    { pane } = segmentOf(own[0]);
  const here = own.filter(box => segmentOf(box).pane === pane),
    scale = (canvas.width = canvas.clientWidth) / pane.rows;
  const context = Object.assign(canvas.getContext("2d"), { fillStyle: css(chosenGroup().colour) });
  for (const box of here) context.fillRect(boxes.top[box] * scale, 0, Math.max(boxes.rows[box] * scale, 1.5), 1);
  const nearestTo = event =>
    largest(here, box => -Math.abs((boxes.top[box] + boxes.rows[box] / 2) * scale - event.offsetX));
  canvas.onclick = event => openBox(nearestTo(event));
  const [first, last] = [pane.segments[0], pane.segments.at(-1)];
  const end = (segment, row) =>
    pane.sources > 1 && segment.clock !== "date" ? baseName(segment.source) : timeText(segment, row);
  byId("timeline-ends").replaceChildren(
    ...[end(first, 0), "when it was on", end(last, last.rows)].map(text => element("span", {}, text)),
  );
}

function boxLine(box, withFiles) {
  const segment = segmentOf(box);
  const figures = holdsTiles()
    ? [rangeText({ unit: segment.pane.unit, low: boxes.low[box], high: boxes.high[box] })]
    : [durationOf(box), centreText(box), `${fixed(measured(box, "mean_db"))} dB`];
  const cells = [withFiles && segment.source, timeText(segment, boxes.row[box]), ...figures].filter(Boolean);
  const properties = { ariaSelected: box === state.box, onclick: () => openBox(box) };
  return element("tr", properties, ...cells.map(text => element("td", {}, text)));
}

function drawBoxList(own) {
  const files = Map.groupBy(own, box => segmentOf(box).source),
    withFiles = segments.some(segment => segment.source !== segments[0].source);
  const start = Math.max(own.indexOf(state.box) - LISTED_BOXES / 2, 0),
    { transmissions } = chosenGroup();
  const kept = own.length < transmissions ? `, ${own.length.toLocaleString("en")} of them on this page` : "";
  byId("box-count").parentNode.hidden = !own.length;
  byId("box-count").textContent = counted(transmissions, holdsTiles() ? "tile" : "transmission") + kept;
  byId("box-list").replaceChildren(...own.slice(start, start + LISTED_BOXES).map(box => boxLine(box, withFiles)));
  byId("files").hidden = !withFiles;
  byId("file-count").textContent = counted(files.size, "file");
  byId("file-list").replaceChildren(
    ...[...files].slice(0, 10 * LISTED_BOXES).map(([source, found]) => {
      const cells = [source, `${found.length}×`].map(text => element("td", {}, text));
      return element("tr", { onclick: () => openBox(found[0]) }, ...cells);
    }),
  );
}

function drawMembers({ members }) {
  const member = one => {
    const text = `${one.emitter}: ${placeText(one) || kindName(one)}`;
    const show = button(text, () => choose(one), { className: "link", disabled: one === state.chosen });
    return element(
      "span",
      { className: "chip" },
      show,
      button("×", () => unmerge(one), { ariaLabel: `Take out ${text}` }),
    );
  };
  byId("members").replaceChildren(...(members.length > 1 ? members.map(member) : []));
}

function drawMergeChoices(group) {
  const distance = other => Math.abs(other.main.low - group.main.low);
  const others = groups
    .filter(other => other !== group && other.dismissed === group.dismissed && other.main.emitter >= 0)
    .sort((a, b) => distance(a) - distance(b))
    .slice(0, MERGE_CHOICES);
  const choices = ["Merge with…", ...others.map(other => `${other.main.emitter}: ${clipped(titleOf(other), 40)}`)];
  byId("merge").replaceChildren(...choices.map(text => element("option", {}, text)));
  byId("merge").onchange = ({ target }) => {
    if (target.selectedIndex) merge(group, others[target.selectedIndex - 1]);
    byId("emitters").tBodies[0].focus({ preventScroll: true });
  };
}

/** A field that is being typed in keeps its text when the page updates itself, and saves it when another is chosen. */
function showName(field, name, about) {
  if (isBeingTyped(field) && field.about === about) return;
  if (isBeingTyped(field)) field.onchange();
  Object.assign(field, { about, value: name, defaultValue: name });
}

function drawEmitter() {
  const one = state.chosen,
    group = chosenGroup();
  byId("emitter").hidden = !one;
  if (!one) return;
  const own = boxesOf(group),
    siblings = emitters.filter(other => other.cluster === one.cluster).length;
  byId("emitter-title").replaceChildren(swatch(group.colour), one.emitter < 0 ? "Unknown" : `#${one.emitter}`);
  showName(byId("name"), group.named ? group.name : "", one.emitter);
  showName(byId("kind-name"), kindName(one), one.emitter);
  byId("kind").hidden = holdsTiles() || one.cluster < 0;
  byId("kind-size").textContent = `Kind ${one.cluster}, ${counted(siblings, "emitter")}`;
  for (const id of ["name", "merge", "dismiss"]) byId(id).disabled = one.emitter < 0;
  byId("dismiss").textContent = group.dismissed ? "Restore" : "Dismiss";
  byId("timeline").hidden = !own.length;
  byId("emitter-facts").replaceChildren(...definitions(emitterFacts(one)));
  drawMembers(group);
  drawMergeChoices(group);
  drawBoxList(own);
  if (own.length) drawTimeline(own);
}

/** Call `take(text, emitter)` when a field's text is entered, and give the keys back to the table. */
function onName(field, take) {
  field.onchange = () => {
    if (!isBeingTyped(field)) return;
    field.defaultValue = field.value;
    take(field.value.trim(), emitterByNumber[field.about + 1]);
  };
  field.onkeydown = event => {
    if (event.key === "Escape") field.value = field.defaultValue;
    if (["Enter", "Escape"].includes(event.key)) byId("emitters").tBodies[0].focus({ preventScroll: true });
  };
}

onName(byId("name"), (name, one) => rename(one.group, name || (holdsTiles() ? data.foundNames[one.cluster] : "")));
onName(byId("kind-name"), (text, { cluster }) => {
  const name = text || data.foundNames[cluster],
    [label, cells] = meansIdle(name)
      ? [`dismissed kind ${cluster}`, { occupied: false }]
      : [`named kind ${cluster} “${name}”`, { name }];
  edit(label, [{ table: "cluster", key: cluster, cells }]);
});
byId("dismiss").onclick = () => dismiss(chosenGroup(), !chosenGroup().dismissed);
byId("zoom-to").onclick = () => zoomTo(state.chosen);
byId("emitter-close").onclick = () => choose(null);
listen("chosen names", drawEmitter);
// On a phone the panels lie beneath the waterfall, and perhaps out of sight.
listen("chosen", () => {
  const panel = byId(state.box === null ? "emitter" : "box");
  if (state.chosen && innerWidth <= 900) requestAnimationFrame(() => panel.scrollIntoView());
});
