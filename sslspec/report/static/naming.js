// The clusters' names and what the reader has chosen. Views listen for changes and draw themselves again.

const UNKNOWN_COLOUR = rgb("ff2b2b");
const changes = new EventTarget();
const announce = what => changes.dispatchEvent(new Event(what));
const listen = (whats, draw) => whats.split(" ").forEach(what => changes.addEventListener(what, () => draw()));

const k = data.names.name.length;
const slotOf = id => (id < 0 ? k : id); // unknown tiles come last
const clusters = await Promise.all(
  data.clusters.map(async cluster => ({
    ...cluster,
    name: data.names.name[cluster.id] ?? data.unknownName,
    occupied: data.names.occupied[cluster.id] ?? true,
    average: await unpackImage(cluster.average),
    detected: 0,
    tilesByPane: new Map(),
  })),
);
const clusterOf = tile => clusters[slotOf(tiles.cluster[tile])];

for (const { pane, firstTile, across, down } of segments) {
  for (let tile = firstTile; tile < firstTile + across * down; tile++) {
    const cluster = clusterOf(tile);
    cluster.detected += tiles.detected[tile];
    cluster.tilesByPane.set(pane, (cluster.tilesByPane.get(pane) ?? 0) + 1);
  }
}

const largest = (items, sizeOf) => items.reduce((best, item) => (sizeOf(item) > sizeOf(best) ? item : best));
const tilesIn = (members, pane) => sum(members.map(cluster => cluster.tilesByPane.get(pane) ?? 0));
const homePane = members => largest(panes, pane => tilesIn(members, pane));

// As Names.tile_occupancy in io/names.py.
const followsDetector = ({ id, occupied }) =>
  id < 0 || (data.occupancyPerTile && occupied === data.names.found_occupied[id]);
const occupiedTiles = cluster => (followsDetector(cluster) ? cluster.detected : cluster.occupied * cluster.tiles);

function isOccupied(tile) {
  const cluster = clusterOf(tile);
  return followsDetector(cluster) ? Boolean(tiles.detected[tile]) : cluster.occupied;
}

// The largest occupied clusters get the most distinct colours, and keep them whatever is renamed.
const ranked = clusters
  .filter(cluster => cluster.tiles)
  .sort((a, b) => (b.id < 0) - (a.id < 0) || b.occupied - a.occupied || b.tiles - a.tiles || b.level - a.level);
ranked.filter(cluster => cluster.id >= 0).forEach((cluster, rank) => (cluster.ownColour = categorical(rank)));

const state = { groups: [], chosen: [], tile: null, pane: largest(panes, pane => pane.tiles) };

/** Merge the clusters that share a name. */
function regroup() {
  const byName = new Map();
  for (const cluster of ranked) byName.set(cluster.name, [...(byName.get(cluster.name) ?? []), cluster]);
  state.groups = [...byName]
    .map(([name, members]) => {
      const group = {
        name,
        members,
        tiles: sum(members.map(one => one.tiles)),
        occupied: members.some(one => one.occupied),
      };
      group.unknown = members[0].id < 0;
      group.colour = group.unknown ? UNKNOWN_COLOUR : group.occupied ? members[0].ownColour : GREY;
      for (const cluster of members) cluster.group = group;
      return group;
    })
    .sort((a, b) => b.unknown - a.unknown || b.occupied - a.occupied || b.tiles - a.tiles);
}
regroup();

const isChosen = cluster => state.chosen.includes(cluster);
const isDimmed = cluster => state.chosen.length > 0 && !isChosen(cluster);

function showPane(pane) {
  if (pane === state.pane) return;
  state.pane = pane;
  announce("pane");
}

/** Choose clusters, or none if just these are chosen already. */
function choose(members) {
  state.chosen = members.length === state.chosen.length && members.every(isChosen) ? [] : members;
  if (state.chosen.length && !tilesIn(members, state.pane)) showPane(homePane(members));
  announce("chosen");
}

function chooseTile(tile) {
  state.tile = tile;
  announce("tile");
}

/** A name field and an "occupied" box for some clusters. */
function editor(members) {
  const edit = change => {
    for (const cluster of members) Object.assign(cluster, change);
    regroup();
    if (state.chosen.length && members.some(isChosen)) state.chosen = members[0].group.members;
    byId("names-hint").textContent =
      "Edits last only in this tab. Download names.csv, put it in the run's folder and run sslspec report.";
    byId("names-hint").classList.add("unsaved");
    announce("names");
  };
  const disabled = members[0].id < 0;
  const name = element("input", {
    type: "text",
    ariaLabel: "Name",
    disabled,
    onchange: () => edit({ name: name.value.trim() || members[0].name }),
  });
  const occupied = element("input", {
    type: "checkbox",
    disabled,
    onchange: () => edit({ occupied: occupied.checked }),
  });
  const refresh = () => {
    name.value = name.title = members[0].name;
    occupied.checked = members.some(cluster => cluster.occupied);
  };
  refresh();
  return Object.assign(
    element("div", { className: "editor" }, name, element("label", { hidden: disabled }, occupied, "occupied")),
    { refresh },
  );
}

/** As write_table in io/tables.py: an apostrophe keeps a spreadsheet from running a name as a formula. */
function csvCell(text) {
  const formula = /^['\s]*[=+\-@]/.test(text) && !/^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$/.test(text);
  return `"${formula ? "'" : ""}${text.replaceAll('"', '""')}"`;
}

byId("download").onclick = () => {
  const rows = clusters.slice(0, k).map(({ id, name, occupied }) => `${id},${csvCell(name)},${+occupied}\n`);
  const file = new Blob(["cluster,name,occupied\n", ...rows], { type: "text/csv" });
  element("a", { href: URL.createObjectURL(file), download: "names.csv" }).click();
};
