// Loading the page's data, at first and whenever the run's folder changes, and the facts under the title.

const POLL_MS = 1500;

function drawFacts() {
  const sources = new Set(segments.map(segment => segment.source)).size,
    dated = segments.filter(segment => segment.clock === "date");
  const heard = groups.filter(group => !group.dismissed),
    seconds = segments.every(segment => segment.clock !== "rows") && secondsIn(segments);
  const earliest = dated.length && largest(dated, segment => -timeAt(segment, 0));
  const occupied = holdsTiles() && percent(sum(range(boxes.count).map(isOnAir)) / boxes.count);
  const facts = [
    ["Span", panes.length > 3 ? `${panes.length} frequency ranges` : panes.map(rangeText).join(", ")],
    [
      data.live ? "Showing the last" : "Length",
      seconds ? durationText(seconds) : counted(sum(segments.map(segment => segment.rows)), "row"),
    ],
    ["From", earliest && `${timeText(earliest, 0).slice(0, 19)} ${data.timezone}`],
    ["Files", sources > 1 && sources.toLocaleString("en")],
    ["Tiles", holdsTiles() && `${boxes.count.toLocaleString("en")}, ${occupied} occupied`],
    ["Emitters", !holdsTiles() && heard.length.toLocaleString("en")],
    ["Transmissions", !holdsTiles() && sum(heard.map(group => group.transmissions)).toLocaleString("en")],
    ["Model", data.model],
  ];
  byId("facts").replaceChildren(...definitions(facts));
}

/** The view, the chosen emitter and the open transmission stay as they were. */
async function load(content) {
  const [putInPlace, columns] = await Promise.all([
    loadRecording(content),
    unpackColumns(content.boxes ?? content.tiles),
  ]);
  const before = data && { ...state, pane: panes.indexOf(state.pane), id: boxes.id?.[state.box], all: showsAll() };
  putInPlace();
  placeBoxes(columns);
  listEmitters();
  regroup();
  const busiest = largest(panes, pane => sum(pane.segments.map(segment => segment.rows * segment.bins)));
  const pane = panes[before?.pane] ?? busiest,
    box = boxes.id?.indexOf(before?.id) ?? -1;
  state.box = box < 0 ? null : box;
  state.chosen = box < 0 ? (emitterByNumber[before?.chosen?.emitter + 1] ?? null) : emitterOf(box);
  lastAsked = null;
  setView(before && !before.all ? before.view : wholeView(pane), pane);
  announce("names");
}

let namesVersion;

/** Every answer of the server says how its folder stands. */
async function takeAnswer(answer, message) {
  if (answer.version !== data.version) await load(await ask("data"));
  else if (answer.namesVersion !== namesVersion) takeNames(answer.names);
  namesVersion = answer.namesVersion;
  showUndo(answer.undo);
  if (message) say(message);
}

let pollFailed = false;

async function poll() {
  const update = async () => {
    const failed = pollFailed;
    pollFailed = true;
    await takeAnswer(await ask("state"), failed && "Up to date again.");
    pollFailed = false;
  };
  // An update would end a gesture, close a list of choices or drop a selection.
  const inUse = pointers.size || document.activeElement === byId("merge") || !getSelection().isCollapsed;
  if (!document.hidden && !inUse) await inTurn(update);
  setTimeout(poll, POLL_MS);
}

listen("names", drawFacts);
await load(JSON.parse(byId("data").textContent));
if (served) await poll();
