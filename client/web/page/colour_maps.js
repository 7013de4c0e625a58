// Turns the server's levels into colours, and draws the colour bar. Level 254 is white, and 255 is saturated.
import { clearedContext, colour, formatNumber } from "./dom.js";

const WHITE = 254;
const TINT = 0x47b5ff; // the accent colour, with red in the lowest byte

// Colours at equal distances from black to white, and last the mark for saturation.
export const COLOUR_MAPS = {
  Gray: ["000000", "ffffff", "ff2020"],
  Heat: ["000000", "3a0f5e", "a3215f", "e8562a", "fbb21c", "ffffd8", "20e0ff"],
  Ocean: ["080c30", "1d4a8f", "14909a", "5fca68", "f6f04a", "ff2020"],
  Rainbow: ["000000", "3020c0", "00a0ff", "00d070", "e0f000", "ff8000", "e00000", "ffffff", "ff30ff"],
  Inverted: ["ffffff", "000000", "ff2020"],
};

const channelsOf = (hex) => [0, 2, 4].map((at) => parseInt(hex.slice(at, at + 2), 16));
const wordOf = ([red, green, blue]) => (255 << 24) | (blue << 16) | (green << 8) | red;

function tableOf(name) {
  const stops = COLOUR_MAPS[name].map(channelsOf);
  const mark = stops.pop();
  return Int32Array.from({ length: 256 }, (_, level) => {
    if (level > WHITE) return wordOf(mark);
    const place = (level / WHITE) * (stops.length - 1);
    const below = Math.min(Math.floor(place), stops.length - 2);
    return wordOf(stops[below].map((value, c) => Math.round(value + (place - below) * (stops[below + 1][c] - value))));
  });
}

const tables = Object.fromEntries(Object.keys(COLOUR_MAPS).map((name) => [name, tableOf(name)]));
const tint = Int32Array.from({ length: 256 }, (_, level) => (level << 24) | TINT);

// With `name` null, brightness becomes the opacity of one colour. A colour image keeps its own colours.
export function paint(canvas, { pixels, columns, rows, channels }, name) {
  if (canvas.image?.width !== columns || canvas.image?.height !== rows) {
    Object.assign(canvas, { width: columns, height: rows, image: new ImageData(columns, rows) });
  }
  const words = new Int32Array(canvas.image.data.buffer);
  const table = name ? tables[name] : tint;
  if (channels === 1 || !name) {
    for (let i = 0, at = channels >> 1; i < words.length; i++, at += channels) words[i] = table[pixels[at]];
  } else {
    for (let i = 0, at = 0; i < words.length; i++, at += 3) {
      const isSaturated = Math.max(pixels[at], pixels[at + 1], pixels[at + 2]) > WHITE;
      words[i] = isSaturated ? table[255] : (255 << 24) | (pixels[at + 2] << 16) | (pixels[at + 1] << 8) | pixels[at];
    }
  }
  canvas.getContext("2d").putImageData(canvas.image, 0, 0);
}

// `side` may be undefined.
export function drawColourBar(canvas, side, name) {
  const context = clearedContext(canvas);
  if (!side) return;
  const { black, white, log_range, channels } = side;
  const width = canvas.clientWidth;
  const stops = COLOUR_MAPS[channels === 1 ? name : "Gray"].slice(0, -1);
  context.fillStyle = context.createLinearGradient(0, 0, width, 0);
  stops.forEach((hex, i) => context.fillStyle.addColorStop(i / (stops.length - 1), `#${hex}`));
  context.fillRect(0, 2, width, 8);
  context.fillStyle = colour("dim");
  for (const [share, textAlign] of [[0, "left"], [0.5, "center"], [1, "right"]]) {
    const linear = log_range ? Math.expm1(share * Math.log1p(log_range)) / log_range : share;
    Object.assign(context, { textAlign }).fillText(formatNumber(black + linear * (white - black)), share * width, 22);
  }
}
