// A round of labelling: one signal at a time, beside examples of each class, with a key for each class.

const CLASS_KEYS = "1234567890abcdefghijklmnopqrstuvwxyz";
const EXAMPLES_SHOWN = 3;
const signalView = new SignalView(byId("signal"));
const pictures = new Map();
let round = { lines: [], classes: [], examples: [] },
  position = 0;

function pictureOf({ source, index }) {
  const key = `${index} ${source}`;
  if (!pictures.has(key)) pictures.set(key, ask("picture", { source, index }));
  return pictures.get(key);
}

async function classLine(name, number) {
  const line = round.lines[position];
  const examples = [...round.examples, ...round.lines].filter(one => one.label === name && one !== line);
  const shown = await Promise.all(examples.slice(0, EXAMPLES_SHOWN).map(one => pictureOf(one).then(thumbnail)));
  return element(
    "button",
    { className: "class", ariaPressed: line?.label === name, onclick: () => label(name) },
    element("kbd", {}, CLASS_KEYS[number]),
    element("span", {}, name, line?.guess === name && element("em", {}, " the model's guess")),
    ...shown,
  );
}

/** The examples share the room, and the line that matters is scrolled to, within the list alone. */
function showClasses(lines) {
  const list = byId("classes"),
    counts = lines.map(line => line.querySelectorAll("canvas").length);
  list.replaceChildren(...lines);
  list.style.setProperty("--examples", Math.max(1, ...counts));
  const line = list.querySelector("[aria-pressed=true]") ?? list.querySelector(".class:has(em)");
  if (!line) return;
  list.scrollTop = clamp(list.scrollTop, line.offsetTop + line.offsetHeight - list.clientHeight, line.offsetTop);
}

let drawings = 0;

async function drawRound() {
  const line = round.lines[position],
    drawing = ++drawings,
    done = round.lines.filter(one => one.label).length;
  byId("progress").textContent = round.lines.length ? `${done} of ${round.lines.length} labelled` : "";
  byId("signal-title").textContent = line
    ? `${position + 1}. ${lastParts(signalName(line))}`
    : round.lines.length
      ? "That was the last. Refit, or ask for more."
      : "Press Suggest to get signals to label.";
  byId("suggest").textContent = round.lines.length ? "Suggest more" : "Suggest";
  byId("suggest").classList.toggle("primary", !round.lines.length);
  byId("refit").classList.toggle("primary", done > 0);
  byId("signal").hidden = byId("skip").disabled = byId("new-class").disabled = !line;
  byId("back").disabled = !position;
  const [signal, ...classes] = await Promise.all([line && pictureOf(line), ...round.classes.map(classLine)]);
  if (drawing !== drawings) return;
  showClasses(classes);
  if (line) await signalView.show(signal);
}

function goTo(next) {
  position = clamp(next, 0, round.lines.length);
  return drawRound().catch(error => say(error.message, true));
}

const firstUnlabelled = from => [...round.lines, {}].findIndex((line, at) => at >= from && !line.label);

function label(name) {
  const line = round.lines[position];
  if (!line) return;
  const before = line.label;
  line.label = name;
  if (name && !round.classes.includes(name)) round.classes.push(name);
  goTo(name ? firstUnlabelled(position + 1) : position);
  save(async () => {
    const answer = await ask("label", { ...line, label: name }).catch(error => {
      line.label = before;
      goTo(round.lines.indexOf(line));
      throw error;
    });
    showUndo(answer.undo);
    say(`Saved: ${answer.undo}.`);
  });
}

/** Classes keep their places, and so their keys. */
function takeRound(answer, message = "") {
  const changed = answer.lines.findIndex((line, at) => line.label !== round.lines[at]?.label),
    classes = [...new Set([...round.classes.filter(name => answer.classes.includes(name)), ...answer.classes])];
  round = { ...answer, classes };
  showUndo(answer.undo);
  say(message);
  return goTo(answer.undone ? changed : firstUnlabelled(Math.max(changed, 0)));
}

/** Work that takes the server a while. */
function waitFor(what, work) {
  say(`${what}…`);
  byId("suggest").disabled = byId("refit").disabled = true;
  return inTurn(work).then(() => (byId("suggest").disabled = byId("refit").disabled = false));
}

const showUndo = offerUndo(() =>
  save(() => ask("undo").then(answer => takeRound(answer, `Undone: ${answer.undone}.`))),
);
byId("suggest").onclick = () => waitFor("Choosing what to label", async () => takeRound(await ask("suggest")));
byId("refit").onclick = () =>
  waitFor("Refitting", async () => {
    const { lines } = await ask("refit");
    sessionStorage.refitted = `Refitted. ${lines.find(line => line.startsWith("Classified")) ?? ""}`;
    location.reload();
  });
byId("back").onclick = () => goTo(position - 1);
byId("skip").onclick = () => goTo(position + 1);
byId("new-class").onkeydown = ({ key, target }) => {
  const name = target.value.trim();
  if (key !== "Enter" || !name) return;
  label(round.classes.find(known => known.toLowerCase() === name.toLowerCase()) ?? name);
  target.value = "";
  target.blur();
};
addEventListener("keydown", event => {
  if (isTyping(event) || event.repeat || document.querySelector("dialog[open]")) return;
  const name = round.classes[CLASS_KEYS.indexOf(event.key)];
  const action = {
    ArrowLeft: () => goTo(position - 1),
    ArrowRight: () => goTo(position + 1),
    Backspace: () => label(""),
    "+": () => byId("new-class").focus(),
  }[event.key];
  if (!name && !action) return;
  event.preventDefault();
  if (name) label(name);
  else action();
});
await waitFor("Reading the signals", async () => takeRound(await ask("round"), sessionStorage.refitted));
delete sessionStorage.refitted;
