// Edits to the names. With `sslspec view` each is saved at once; in a file they wait to be downloaded.

const past = []; // in a file: each edit's label, and the names before it
let namesInFolder;
const showUndo = offerUndo(undo);

function takeNames(names) {
  data.names = names;
  regroup();
  announce("names");
}

/** The row that holds an emitter's name, with new `cells`. */
function changeOf(one, cells) {
  if (holdsTiles()) return { table: "cluster", key: one.cluster, cells };
  const split = splitOf(one);
  return split ? { table: "split", key: split.number, cells } : { table: "emitter", key: one.emitter, cells };
}

// The parts that were split off have the last numbers.
const firstPart = () => data.names.emitter_name.length - data.names.splits.length;
const splitOf = one => (holdsTiles() ? undefined : data.names.splits[one.emitter - firstPart()]);

function edit(label, rows) {
  if (served) return save(async () => takeAnswer(await ask("edit", { label, changes: rows }), `Saved: ${label}.`));
  const names = structuredClone(data.names);
  namesInFolder ??= data.names;
  past.push({ label, names: data.names });
  for (const { table, key, cells } of rows) {
    const row = table === "split" ? firstPart() + names.splits.findIndex(split => split.number === key) : key;
    for (const [column, value] of Object.entries(cells))
      names[table === "cluster" ? column : `emitter_${column}`][row] = value;
  }
  takeNames(names);
  showUnsaved();
}

function undo() {
  if (served) return save(() => ask("undo").then(answer => takeAnswer(answer, `Undone: ${answer.undone}.`)));
  takeNames(past.pop().names);
  showUnsaved();
}

const meansIdle = name =>
  /^idle$/i.test(name) || data.names.name.some((other, kind) => other === name && !data.names.found_occupied[kind]);

function rename(group, name) {
  if (meansIdle(name) && !group.dismissed) return dismiss(group, true);
  const rows = group.members.map(one => changeOf(one, { name }));
  edit(name ? `named ${titleOf(group)} “${name}”` : `cleared the name of ${titleOf(group)}`, rows);
}

function dismiss(group, dismissed) {
  const rows = group.members.map(one => changeOf(one, { occupied: !dismissed }));
  if (!dismissed && !holdsTiles() && !data.names.occupied[group.main.cluster] && group.main.cluster > 0)
    rows.push({ table: "cluster", key: group.main.cluster, cells: { occupied: true } });
  edit(`${dismissed ? "dismissed" : "restored"} ${titleOf(group)}`, rows);
}

function merge(group, other) {
  const name = titleOf(other.named || !group.named ? other : group);
  const rows = [...group.members, ...other.members].map(one => changeOf(one, { name }));
  edit(`merged ${titleOf(group)} with ${titleOf(other)}`, rows);
}

function unmerge(one) {
  const found = data.foundNames[one.cluster],
    name = !holdsTiles() ? "" : found === one.group.name ? `cluster ${one.cluster}` : found;
  edit(`took ${one.emitter} out of ${titleOf(one.group)}`, [changeOf(one, { name })]);
}

/** As write_table in io/tables.py: an apostrophe keeps a spreadsheet from running a name as a formula. */
function inert(text) {
  const formula = /^['\s]*[=+\-@]/.test(text) && !/^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$/.test(text);
  return formula ? `'${text}` : text;
}

/** The text of each file that holds names. */
function filesOf({ name, occupied, emitter_name, emitter_occupied, splits, model }) {
  const cells = (text, flag) => `"${inert(text).replaceAll('"', '""')}",${+flag},${model}`;
  const own = number => cells(emitter_name[number], emitter_occupied[number]);
  const file = (keys, rows) => [`\ufeff${keys},name,occupied,model`, ...rows, ""].join("\n");
  const part = ({ number, emitter, measure, above }, i) => [number, emitter, measure, above, own(firstPart() + i)];
  return {
    "names.csv": file(
      "cluster",
      name.map((text, i) => [i, cells(text, occupied[i])]),
    ),
    "emitter_names.csv": file(
      "emitter",
      range(firstPart()).map(i => [i, own(i)]),
    ),
    "splits.csv": file("split,emitter,measure,above", splits.map(part)),
  };
}

const downloaded = {};

function unsavedFiles() {
  const before = { ...filesOf(namesInFolder ?? data.names), ...downloaded };
  return Object.entries(filesOf(data.names)).filter(([file, text]) => text !== before[file]);
}

function showUnsaved() {
  const download = (file, text) => {
    element("a", { href: URL.createObjectURL(new Blob([text], { type: "text/csv" })), download: file }).click();
    downloaded[file] = text;
    showUnsaved();
    say(`Put ${file} in the run's folder, and run sslspec report.`);
  };
  const files = unsavedFiles();
  showUndo(past.at(-1)?.label);
  say(files.length ? "Not saved: this page is a file. sslspec view saves edits as you make them." : "", true);
  byId("downloads").replaceChildren(
    ...files.map(([file, text]) => button(`Download ${file}`, () => download(file, text))),
  );
}

// A name that is still being typed counts too.
const isBeingTyped = ({ value, defaultValue, type }) => type === "text" && value !== defaultValue;
hasUnsaved = () => unsavedCount > 0 || isBeingTyped(document.activeElement) || (!served && unsavedFiles().length > 0);
