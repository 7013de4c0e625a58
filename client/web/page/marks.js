// Draws a table on the raw frame. A pane has a `context`, its `scale`, and `place`, which turns a position in
// the frame into one on the screen.
import { keepsPositions, lastCall, numbersOf } from "./chain_text.js";
import { formatUnit, formatValue } from "./dom.js";

const FEW = 300; // more marks than this are drawn small

export function line({ context, place }, from, to) {
  context.moveTo(...place(...from));
  context.lineTo(...place(...to));
}

// The rectangle covers `width` by `height` whole pixels, from the pixel at `x`, `y`.
export function box({ context, place, scale }, [x, y, width, height]) {
  context.rect(...place(x - 0.5, y - 0.5), width * scale, height * scale);
}

export function label(context, text, [x, y]) {
  context.save();
  Object.assign(context, { textAlign: "center", strokeStyle: "#000", lineWidth: 3, lineJoin: "round" });
  context.strokeText(text, x, y);
  context.fillText(text, x, y);
  context.restore();
}

// A dark border keeps a line visible on any colour map.
export function strokeOutlined(context, width = 1.5) {
  const { strokeStyle } = context;
  Object.assign(context, { strokeStyle: "#0009", lineWidth: width + 2 });
  context.stroke();
  Object.assign(context, { strokeStyle, lineWidth: width });
  context.stroke();
}

function cross({ context, place }, x, y, arm) {
  const [across, down] = place(x, y);
  context.rect(across - arm, down, 2 * arm, 0);
  context.rect(across, down - arm, 0, 2 * arm);
}

function ellipse({ context, place, scale }, x, y, first, second, degrees) {
  if (!(first >= 0 && second >= 0)) return;
  const turn = (degrees * Math.PI) / 180;
  const [across, down] = place(x, y);
  context.moveTo(across + first * scale * Math.cos(turn), down + first * scale * Math.sin(turn));
  context.ellipse(across, down, first * scale, second * scale, turn, 0, 2 * Math.PI);
}

// Each adds one row to the path. `cell` gives a column's value, with lengths in pixels.
const KINDS = {
  beam(pane, cell) {
    const [x, y, major, angle] = [cell("x"), cell("y"), cell("d_major") / 2, cell("angle")];
    const [right, down] = [Math.cos, Math.sin].map((of) => major * of((angle * Math.PI) / 180));
    ellipse(pane, x, y, major, cell("d_minor") / 2, angle);
    line(pane, [x + 0.8 * right, y + 0.8 * down], [x + right, y + down]);
    line(pane, [x - 0.8 * right, y - 0.8 * down], [x - right, y - down]);
    cross(pane, x, y, 8);
  },
  spots(pane, cell) {
    const margin = 2 / pane.scale;
    box(pane, [cell("left") - margin, cell("top") - margin, cell("width") + 2 * margin, cell("height") + 2 * margin]);
    if (cell("width") * pane.scale > 12) cross(pane, cell("x"), cell("y"), 3);
  },
  caliper(pane, cell, { values }) {
    const [[x0, y0], [x1, y1]] = [numbersOf(values.from), numbersOf(values.to)];
    const share = Math.max((values.width ?? 21) / 2, 8 / pane.scale) / Math.hypot(x1 - x0, y1 - y0);
    const [x, y, right, down] = [cell("x"), cell("y"), (y0 - y1) * share, (x1 - x0) * share];
    line(pane, [x - right, y - down], [x + right, y + down]);
  },
  // A short piece of the edge, at right angles to the gradient.
  edge_points(pane, cell) {
    const share = 0.45 / Math.hypot(cell("gx"), cell("gy"));
    const [x, y, right, down] = [cell("x"), cell("y"), -cell("gy") * share, cell("gx") * share];
    line(pane, [x - right, y - down], [x + right, y + down]);
  },
};

function drawDots({ context, matrix }, { marks, columns, pixel_size }) {
  const [x, y] = [columns.indexOf("x"), columns.indexOf("y")];
  const [gain, left, top] = [matrix.a / pixel_size, matrix.e - 0.5, matrix.f - 0.5];
  for (let at = 0; at < marks.length; at += columns.length) {
    context.fillRect(Math.round(marks[at + x] * gain + left - 0.5), Math.round(marks[at + y] * gain + top - 0.5), 2, 2);
  }
}

function labelGaps(pane, { marks, columns, units, pixel_size }) {
  const [x, y, gap] = ["x", "y", "gap"].map((name) => columns.indexOf(name));
  for (let at = columns.length; at < marks.length; at += columns.length) {
    const middle = [x, y].map((axis) => (marks[at + axis] + marks[at - columns.length + axis]) / 2 / pixel_size);
    const [across, down] = pane.place(...middle);
    const text = `${formatValue(marks[at + gap], 5)} ${formatUnit(units[gap])}`;
    if ((marks[at + gap] / pixel_size) * pane.scale > 60) label(pane.context, text, [across, down - 6]);
  }
}

export function drawTable(pane, table, colour) {
  const { marks, columns, units, pixel_size } = table;
  if (!marks || !keepsPositions(table.chain)) return;
  const call = lastCall(table.chain);
  const count = marks.length / columns.length;
  Object.assign(pane.context, { strokeStyle: colour, fillStyle: colour });
  if (call.name === "edge_points" ? pane.scale < 6 : count > 10 * FEW) return drawDots(pane, table);
  const places = Object.fromEntries(columns.map((name, i) => [name, [i, units[i] && units[i] !== "deg" ? pixel_size : 1]]));
  const draw = Object.hasOwn(KINDS, call.name) ? KINDS[call.name] : (_, cell) => cross(pane, cell("x"), cell("y"), count > 20 ? 2.5 : 8);
  pane.context.beginPath();
  for (let at = 0; at < marks.length; at += columns.length) {
    draw(pane, (name) => marks[at + places[name][0]] / places[name][1], call);
  }
  if (count > FEW) Object.assign(pane.context, { lineWidth: 1 }).stroke();
  else strokeOutlined(pane.context);
  if (call.name === "caliper") labelGaps(pane, table);
}
