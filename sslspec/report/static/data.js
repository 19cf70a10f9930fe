// The page's embedded arrays (see report/packing.py), and small tools for numbers and elements.

const ARRAYS = {
  uint8: Uint8Array,
  int16: Int16Array,
  int32: Int32Array,
  uint32: Uint32Array,
  float32: Float32Array,
  float64: Float64Array,
};

async function unpack({ dtype, deflated }) {
  const text = atob(deflated),
    bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const inflated = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
  return new ARRAYS[dtype](await new Response(inflated).arrayBuffer());
}

/** An image's levels, and `value[level]`, which is NaN for level 0. */
async function unpackImage({ levels: packed, differences, low, step }) {
  const levels = await unpack(packed);
  for (let i = 1; differences && i < levels.length; i++) levels[i] += levels[i - 1];
  return { levels, step, value: range(256).map(level => (level ? low + (level - 1) * step : NaN)) };
}

const valuesOf = ({ levels, value }) => Float32Array.from(levels, level => value[level]);
const range = count => Array.from({ length: count }, (_, i) => i);
const sum = values => values.reduce((total, value) => total + value, 0);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const short = (value, digits = 3) => String(+value.toPrecision(digits));
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const percent = share => (share > 0 && share < 0.001 ? "<0.1%" : `${(100 * share).toFixed(1)}%`);
const byId = id => document.getElementById(id);

/** The lowest and highest finite value. */
function extent(values) {
  let low = Infinity,
    high = -Infinity;
  for (const value of values) {
    if (!Number.isFinite(value)) continue;
    if (value < low) low = value;
    if (value > high) high = value;
  }
  return low <= high ? [low, high] : [0, 1];
}

const largest = (items, sizeOf) => items.reduce((best, item) => (sizeOf(item) > sizeOf(best) ? item : best));

/** Children that are strings become text, never markup. */
function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

const button = (text, onclick, properties = {}) => element("button", { type: "button", onclick, ...properties }, text);

/** A list of [label, text], without those that have no text. */
function definitions(facts) {
  const pair = ([label, text]) => element("div", {}, element("dt", {}, label), element("dd", {}, text));
  return facts.filter(([, text]) => text).map(pair);
}

/** Whether a key is meant for a field or for the browser, and so is no shortcut. */
const isTyping = event => event.target.matches("input, select") || event.ctrlKey || event.metaKey || event.altKey;

const tip = document.body.appendChild(element("div", { id: "tip", hidden: true }));

/** Show what `describe(event)` returns beside the pointer. */
function tooltip(target, describe) {
  target.addEventListener("pointerleave", () => (tip.hidden = true));
  target.addEventListener("pointermove", event => {
    tip.textContent = (!event.buttons && describe(event)) || "";
    tip.hidden = !tip.textContent;
    tip.style.left = `${Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20)}px`;
    tip.style.top = `${Math.min(event.clientY + 14, innerHeight - tip.offsetHeight - 4)}px`;
  });
}
