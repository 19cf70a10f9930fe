// The table of emitters, to sort, filter and copy. It is one stop for the Tab key, and the arrow keys move within it.

const LINES_AT_ONCE = 200;
const fixed = (value, decimals = 0) =>
  Number.isFinite(value) ? value.toFixed(decimals).replace(/^-(?=[0.]+$)/, "") : "";

/**
 * A column is sorted and copied by its value, and shown as its text. One that `falls` is sorted from the largest,
 * and one that is `minor` is left out on a phone.
 */
function tableColumns() {
  const tiles = holdsTiles(),
    [falls, minor] = [true, true];
  const own = key => group => group.main[key],
    shared = key => group => group[key];
  const column = (key, title, value, format, properties) => {
    const text = group => (value(group) === null || value(group) === undefined ? "" : format(value(group), group));
    return { key, title, value, text, ...properties };
  };
  const number = (emitter, { members }) =>
    `${emitter < 0 ? "–" : emitter}${members.length > 1 ? ` +${members.length - 1}` : ""}`;
  const place = ({ main }) => main.centre_hz ?? (tiles ? null : main.low),
    count = value => value.toLocaleString("en"),
    level = value => fixed(value);
  return [
    column(tiles ? "cluster" : "emitter", "#", own("emitter"), number),
    column("centre_hz", "Frequency", place, (_, { main }) => placeText(main)),
    column("bandwidth_hz", "Width", own("bandwidth_hz"), widthText, { minor }),
    column("peak_db", "Peak dB", shared("peak_db"), level, { falls, minor }),
    column("snr_db", tiles ? "Level dB" : "SNR", shared("snr_db"), level, { falls }),
    column(tiles ? "share" : "duty_cycle", tiles ? "Share" : "On", shared("duty_cycle"), percent, { falls }),
    column(tiles ? "tiles" : "transmissions", tiles ? "Tiles" : "Count", shared("transmissions"), count, {
      falls,
      minor,
    }),
    column("signal", "Signal", own("signal"), String, { unseen: true }),
    column("name", "Name", shared("name"), String),
  ].filter(({ key, text }) => key === "name" || groups.some(text));
}

const order = { key: null, falling: false };
let listed = [],
  lineCount = LINES_AT_ONCE;

/** Whether a group has every word of the filter. A word such as 433.8-434.1 is a range of frequencies in MHz. */
function passes(group, columns, words) {
  const about = [...columns.map(({ text }) => text(group)), ...group.members.map(one => one.service)];
  const text = [...about, group.dismissed && "dismissed", group.main.listed === false && "unlisted"].filter(Boolean);
  return words.every(word => {
    const [, low, high] = word.match(/^([\d.]+)[-–]([\d.]+)$/) ?? [];
    const within = one => one.centre_hz >= low * 1e6 && one.centre_hz <= high * 1e6;
    return group.members.some(within) || text.join(" ").toLowerCase().includes(word);
  });
}

function sortedGroups(columns) {
  const words = byId("filter").value.toLowerCase().split(/\s+/).filter(Boolean);
  const { value } = columns.find(({ key }) => key === order.key) ?? columns[0];
  const compare = (a, b) => (typeof a === "string" ? a.localeCompare(b) : (a ?? -1e99) - (b ?? -1e99));
  return groups
    .filter(group => !words.length || passes(group, columns, words))
    .sort((a, b) => a.dismissed - b.dismissed || compare(value(a), value(b)) * (order.falling ? -1 : 1));
}

const cellClass = ({ key, minor }) => (minor ? `${key} minor` : key);

/** The name if it was given, and then what the signal is. An automatic name would first say its place again. */
function nameParts({ name, named, main }) {
  const [place] = name.match(/^(-?[\d.]+(–[\d.]+| to [\d.]+)? [kMG]?Hz|bins? [\d–]+), [^,]+(, |$)/) ?? [];
  const automatic = place && (holdsTiles() || !named),
    about = main.signal || (automatic ? name.slice(place.length) : "");
  return [!automatic && element("strong", {}, name), about].filter(Boolean);
}

function heading(column) {
  const sort = () => {
    Object.assign(order, { key: column.key, falling: order.key === column.key ? !order.falling : column.falls });
    drawTable();
    byId("emitters").querySelector(`th.${column.key} button`).focus();
  };
  const ariaSort = order.key === column.key ? (order.falling ? "descending" : "ascending") : null;
  return element("th", { className: cellClass(column), ariaSort }, button(column.title, sort));
}

function line(group, columns) {
  const cells = columns.map(column => element("td", { className: cellClass(column) }, column.text(group)));
  cells[0].prepend(swatch(group.colour));
  cells.at(-1).replaceChildren(element("div", { title: group.name }, ...nameParts(group)));
  return element("tr", { className: group.dismissed ? "dismissed" : "", group }, ...cells);
}

function drawTable() {
  const columns = tableColumns().filter(column => !column.unseen),
    { tHead, tBodies } = byId("emitters");
  if (!order.key)
    Object.assign(order, holdsTiles() ? { key: "share", falling: true } : { key: "snr_db", falling: true });
  listed = sortedGroups(tableColumns());
  lineCount = Math.max(lineCount, listed.indexOf(chosenGroup()) + 1);
  byId("emitters").classList.toggle("keyed", Boolean(data.emitters?.signal.some(Boolean)));
  tHead.replaceChildren(element("tr", {}, ...columns.map(heading)));
  tBodies[0].replaceChildren(...listed.slice(0, lineCount).map(group => line(group, columns)));
  byId("more-lines").hidden = listed.length <= lineCount;
  byId("no-lines").hidden = listed.length > 0;
  byId("list-title").textContent = holdsTiles() ? "Clusters" : "Emitters";
  markChosenLine();
}

function markChosenLine() {
  for (const row of byId("emitters").tBodies[0].rows) row.ariaSelected = row.group === chosenGroup();
}

/** Scrolls the table alone, never the page. */
function scrollToChosenLine() {
  const list = byId("list"),
    row = list.querySelector("[aria-selected=true]");
  if (!row) return;
  const [top, bottom] = [row.offsetTop - byId("emitters").tHead.offsetHeight, row.offsetTop + row.offsetHeight];
  list.scrollTop = clamp(list.scrollTop, bottom - list.clientHeight, top);
}

function copy(text, what) {
  navigator.clipboard.writeText(text).then(
    () => say(`Copied ${what}.`),
    () => say("The browser allows no copying here. Select the text instead.", true),
  );
}

byId("copy").onclick = () => {
  const columns = tableColumns(),
    cell = value =>
      inert(String(value ?? "").replace(/\s+/g, " ")).replace(/^".*/, text => `"${text.replaceAll('"', '""')}"`);
  const rows = [columns.map(({ key }) => key), ...listed.map(group => columns.map(({ value }) => cell(value(group))))];
  copy(rows.map(cells => cells.join("\t")).join("\n"), counted(listed.length, "line"));
};
byId("filter").oninput = drawTable;
byId("more-lines").onclick = () => drawTable((lineCount += LINES_AT_ONCE));
// Pressing a line may end an edit, which builds the lines anew, and a line that is gone gets no click.
byId("emitters").tBodies[0].onmousedown = ({ target, currentTarget }) => {
  const { main } = target.closest("tr").group;
  currentTarget.onmouseup = event => {
    currentTarget.onmouseup = null;
    if (!event.button && getSelection().isCollapsed)
      choose(main.group === chosenGroup() ? null : emitterByNumber[main.emitter + 1]);
  };
};
byId("emitters").tBodies[0].onkeydown = event => {
  const step = { ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10 }[event.key];
  if (step && listed.length) choose(listed[clamp(listed.indexOf(chosenGroup()) + step, 0, listed.length - 1)].main);
  else if (event.key === "Enter" && state.chosen) byId("name").select();
  else return;
  event.preventDefault();
};
listen("names", drawTable);
listen("chosen", () => {
  if (listed.indexOf(chosenGroup()) >= lineCount) drawTable();
  markChosenLine();
  requestAnimationFrame(scrollToChosenLine); // once its panel has taken its room
});
