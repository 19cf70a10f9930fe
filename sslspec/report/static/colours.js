// Colours are [red, green, blue], each from 0 to 255.

const rgb = hex => [0, 2, 4].map(at => parseInt(hex.slice(at, at + 2), 16));
const css = (colour, opacity = 1) => `rgb(${colour.join(" ")} / ${opacity})`;
const GREY = rgb("9aa1ad");

// Bright enough for the dark waterfall and dark enough for a white chart; the most distinct come first.
const PALETTE = (
  "2f8cff ff8a1f 22c55e e945c5 14c8dc e3c000 9d6bff ff7f8e 9ccc1f c9803f 12b5a0 6f7dff " +
  "ff5e2b d98cf5 6fb7ff 5fd9a0 d6336c b3a53a ffb072 4a9fb5 a843e0 6aa84f f5a3c7"
)
  .split(" ")
  .map(rgb);

const categorical = index => PALETTE[index % PALETTE.length];

/** A function from 0..1 to a colour, through evenly spaced stops. */
function ramp(stops) {
  const colours = stops.split(" ").map(rgb);
  const table = range(256).map(i => {
    const at = (i / 255) * (colours.length - 1),
      below = Math.min(Math.floor(at), colours.length - 2);
    return colours[below].map((part, channel) =>
      Math.round(part + (at - below) * (colours[below + 1][channel] - part)),
    );
  });
  return share => table[Math.round(255 * clamp(share || 0, 0, 1))];
}

const POWER = ramp("0b0d21 2a1763 6a1f7c ad3069 e4553e fb9b1c f6e27a fcffd9");
const SHARE = ramp("f7fafe c3dbf2 6baed6 2171b5 08306b");
const SHADE = ramp("14171d ffffff");
const MISSING = rgb("cfd3da");

const swatch = colour => element("span", { className: "swatch", style: `background: ${css(colour)}` });

function colourScale(colourOf, low, high, unit) {
  const stops = range(9).map(i => css(colourOf(i / 8)));
  const bar = element("i", { style: `background: linear-gradient(to right, ${stops})` });
  return element("span", { className: "scale" }, short(low), bar, `${short(high)} ${unit}`);
}
