// A picture with axes. Places in it run from 0 to 1, rightwards and downwards.

const LETTER_WIDTH = 6.4;

/** Call `draw(width, height)` whenever `host` is shown with a new size. Returns a function that draws again. */
function responsive(host, draw) {
  const redraw = () => host.clientWidth && draw(host.clientWidth, host.clientHeight);
  // Drawing may change the size again, which an observer may not do within its own frame.
  let size;
  new ResizeObserver(() => {
    const now = `${host.clientWidth} ${host.clientHeight}`;
    if (now !== size) requestAnimationFrame(redraw);
    size = now;
  }).observe(host);
  return redraw;
}

/** The smallest of 1, 2, 5, 10, 20, ... that is at least `step`. */
function roundStep(step) {
  const decade = 10 ** Math.floor(Math.log10(step));
  return decade * [1, 2, 5, 10].find(factor => factor * decade >= step * 0.999);
}

/** At most `count` + 1 round ticks between the values at places 0 and 1. */
function linearAxis(from, to, count, label, smallestStep = 0) {
  const low = Math.min(from, to),
    high = Math.max(from, to);
  const step = Math.max(roundStep((high - low) / Math.max(count, 2)), smallestStep);
  const decimals = clamp(-Math.floor(Math.log10(step) + 1e-9), 0, 20),
    first = Math.ceil(low / step - 1e-9);
  const values = range(Math.floor(high / step + 1e-9) - first + 1).map(i => (first + i) * step);
  const place = value => (value - from) / (to - from);
  const text = value =>
    step >= 1e6 || step < 1e-6 ? (value ? (+value.toPrecision(6)).toExponential() : "0") : value.toFixed(decimals);
  return { label, place, ticks: values.map(value => ({ at: place(value), text: text(value) })) };
}

const clipped = (text, letters = 22) => (text.length > letters ? `${text.slice(0, letters - 1)}…` : text);

class Plot {
  constructor(host) {
    this.canvas = element("canvas");
    this.svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
    this.node = host.appendChild(element("div", { className: "plot" }, this.canvas, this.svg));
  }

  /** Clear the plot and give it an outer size. */
  reset(width, height, margins = {}) {
    const { left = 56, right = 14, top = 8, bottom = 38 } = margins;
    const inner = [width - left - right, height - top - bottom].map(size => Math.max(1, Math.floor(size)));
    Object.assign(this, { left, top, bottom, outerWidth: width, width: inner[0], height: inner[1] });
    this.node.style.height = `${height}px`;
    this.canvas.style = `left: ${left}px; top: ${top}px; width: ${this.width}px; height: ${this.height}px`;
    this.svg.replaceChildren();
    this.add("rect", { class: "frame", x: left - 0.5, y: top - 0.5, width: this.width + 1, height: this.height + 1 });
    return this;
  }

  x = place => this.left + place * this.width;
  y = place => this.top + place * this.height;

  placeOf(event) {
    const box = this.canvas.getBoundingClientRect();
    return [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
  }

  add(tag, attributes, text = "") {
    const node = this.svg.appendChild(document.createElementNS(this.svg.namespaceURI, tag));
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    node.textContent = text;
    return node;
  }

  text(text, x, y, anchor = "middle", turn = 0) {
    const transform = `translate(${x} ${y}) rotate(${turn})`;
    this.add("text", { transform, "text-anchor": anchor, "dominant-baseline": "central" }, text);
  }

  /** A rectangle between places, cut off at the frame. */
  box(left, top, right, bottom, style) {
    [left, top, right, bottom] = [left, top, right, bottom].map(place => clamp(place, 0, 1));
    const size = { width: (right - left) * this.width, height: (bottom - top) * this.height };
    if (size.width > 0 && size.height > 0) this.add("rect", { x: this.x(left), y: this.y(top), ...size, style });
  }

  /** Ticks and labels; a tick that would overlap the one before it is left out. */
  axes(across, down) {
    const base = this.y(1);
    let free = -Infinity;
    for (const { at, text } of across?.ticks ?? []) {
      const x = this.x(at),
        half = (text.length * LETTER_WIDTH) / 2 + 3;
      if (x - half < free) continue;
      free = x + half;
      this.add("path", { class: "frame", d: `M${x} ${base}v4` });
      this.text(text, Math.min(x, this.outerWidth - half + 3), base + 12);
    }
    let last = Infinity;
    for (const { at, text } of down?.ticks ?? []) {
      const y = this.y(at);
      if (Math.abs(y - last) < 12) continue;
      last = y;
      this.add("path", { class: "frame", d: `M${this.left} ${y}h-4` });
      this.text(text, this.left - 7, y, "end");
    }
    if (across?.label) this.text(across.label, this.x(0.5), base + this.bottom - 8);
    if (down?.label) this.text(down.label, 7, this.y(0.5), "middle", -90);
  }

  /** A cleared 2-D context in CSS pixels. */
  context() {
    Object.assign(this.canvas, { width: this.width * devicePixelRatio, height: this.height * devicePixelRatio });
    const context = this.canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    return context;
  }
}

/** Fill a canvas with an image whose pixel number `i` has the colour `colourOf(i)`. */
function paint(canvas, width, height, colourOf) {
  Object.assign(canvas, { width, height });
  const image = new ImageData(width, height),
    bytes = image.data.fill(255);
  for (let i = 0; i < width * height; i++) {
    const colour = colourOf(i);
    bytes[4 * i] = colour[0];
    bytes[4 * i + 1] = colour[1];
    bytes[4 * i + 2] = colour[2];
  }
  canvas.getContext("2d").putImageData(image, 0, 0);
}
