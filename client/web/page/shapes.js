// The things that the user can draw: how each is found in the outputs' chains, drawn, and written back.
//
// A shape has a `kind`, the `output` that it belongs to, and `points`. Those are two opposite corners of a
// rectangle, the two ends of a caliper, or the target's position. A rectangle's corners lie between pixels.
import { cropOf, firstCrop, joinChain, keepsPositions, lastCall, numbersOf, parseChain } from "./chain_text.js";
import { clamp } from "./dom.js";
import { box, label, line, strokeOutlined } from "./marks.js";

const cornersOf = ([x, y, width, height]) => [
  [x - 0.5, y - 0.5],
  [x + width - 0.5, y + height - 0.5],
];

export const isRectangle = (shape) => shape.kind === "crop" || shape.kind === "window";

// The first column and row, the width and the height.
function rectangleOf({ points: [[x0, y0], [x1, y1]] }) {
  return [Math.min(x0, x1) + 0.5, Math.min(y0, y1) + 0.5, Math.abs(x1 - x0), Math.abs(y1 - y0)];
}

// Rounds a point to where the shape's points can lie, inside a frame of this size.
export function snap(shape, point, size) {
  return point.map((value, axis) => {
    if (isRectangle(shape)) return clamp(Math.round(value + 0.5), 0, size[axis]) - 0.5;
    return +clamp(value, 0, size[axis] - 1).toFixed(shape.kind === "target" ? 2 : 1);
  });
}

export function isTooSmall(shape) {
  if (isRectangle(shape)) return Math.min(...rectangleOf(shape).slice(2)) < 1;
  return shape.kind === "caliper" && Math.hypot(...rectangleOf(shape).slice(2)) < 4;
}

export const listedWindows = (output) => {
  const { name, values } = lastCall(output.chain);
  return name === "windows" ? numbersOf(values.list) : [];
};

export function cropShape(output, size) {
  const calls = parseChain(output.chain);
  const call = calls[firstCrop(calls)];
  return call ? [{ kind: "crop", output, points: cornersOf(cropOf(call, size)) }] : [];
}

export function measuringShapes(output) {
  if (!keepsPositions(output.chain)) return [];
  const { name, values } = lastCall(output.chain);
  if (name === "caliper") {
    return [{ kind: "caliper", output, points: [values.from, values.to].map(numbersOf), width: +(values.width ?? 21) }];
  }
  const list = listedWindows(output);
  return Array.from({ length: list.length / 4 }, (_, index) => {
    return { kind: "window", output, index, points: cornersOf(list.slice(4 * index, 4 * index + 4)) };
  });
}

// Returns the chain or the edit that gives the shape's output this shape, or that takes it away. It is null if the
// output then has nothing left to measure.
export function editFor(shape, isDeleted) {
  const { kind, output, points } = shape;
  if (kind === "caliper") return isDeleted ? null : `caliper.from=${points[0]} caliper.to=${points[1]}`;
  if (kind === "window") {
    const list = listedWindows(output);
    list.splice(4 * shape.index, 4, ...(isDeleted ? [] : rectangleOf(shape)));
    return list.length ? `windows.list=${list}` : null;
  }
  const calls = parseChain(output.chain);
  const index = firstCrop(calls);
  const options = ["x", "y", "width", "height"].map((name, i) => `${name}=${rectangleOf(shape)[i]}`);
  if (isDeleted) return joinChain(calls.filter((_, i) => i !== index));
  return index < 0 ? `crop ${options.join(" ")} | ${output.chain}` : options.map((option) => `crop:1.${option}`).join(" ");
}

// The last stage of a new output for the shape.
export const callFor = (shape) =>
  shape.kind === "window" ? `windows list=${rectangleOf(shape)}` : `caliper from=${shape.points[0]} to=${shape.points[1]}`;

// The points that can be dragged. Each says which of the shape's points gives its x, and which its y.
export function handlesOf(shape) {
  const pairs = isRectangle(shape) ? [[1, 1], [0, 0], [1, 0], [0, 1]] : shape.kind === "caliper" ? [[1, 1], [0, 0]] : [];
  return pairs.map((owners) => ({ owners, place: owners.map((owner, axis) => shape.points[owner][axis]) }));
}

export function distanceToOutline(shape, [x, y]) {
  const [[x0, y0], [x1, y1] = [x0, y0]] = shape.points;
  if (isRectangle(shape)) {
    const outside = [Math.abs(2 * x - x0 - x1) - Math.abs(x1 - x0), Math.abs(2 * y - y0 - y1) - Math.abs(y1 - y0)];
    return Math.abs(Math.max(...outside)) / 2;
  }
  const share = clamp(((x - x0) * (x1 - x0) + (y - y0) * (y1 - y0)) / ((x1 - x0) ** 2 + (y1 - y0) ** 2) || 0, 0, 1);
  return Math.hypot(x - x0 - share * (x1 - x0), y - y0 - share * (y1 - y0));
}

function traceCaliper(pane, { points: [from, to], width = 21 }) {
  const share = width / 2 / Math.hypot(to[0] - from[0], to[1] - from[1]);
  const [right, down] = [(from[1] - to[1]) * share, (to[0] - from[0]) * share];
  line(pane, from, to);
  line(pane, [from[0] - right, from[1] - down], [from[0] + right, from[1] + down]);
}

function traceTarget({ context, place }, { points: [point] }) {
  const [x, y] = place(...point);
  context.arc(x, y, 9, 0, 2 * Math.PI);
  for (const [right, down] of [[1, 0], [-1, 0], [0, 1], [0, -1]]) {
    context.moveTo(x + 4 * right, y + 4 * down);
    context.lineTo(x + 16 * right, y + 16 * down);
  }
}

// `handle` is the number of the handle that the keys move, -1 for the whole shape, or undefined if it is not selected.
export function drawShape(pane, shape, colour, handle) {
  const { context, place } = pane;
  Object.assign(context, { strokeStyle: colour, fillStyle: colour });
  context.beginPath();
  if (isRectangle(shape)) box(pane, rectangleOf(shape));
  else (shape.kind === "caliper" ? traceCaliper : traceTarget)(pane, shape);
  context.setLineDash(shape.kind === "crop" ? [6, 4] : []);
  strokeOutlined(context, handle === undefined ? 1.5 : 2.5);
  context.setLineDash([]);
  const [x, y, width] = isRectangle(shape) ? rectangleOf(shape) : [];
  if (shape.index >= 0 && width * pane.scale > 30) {
    const [left, top] = place(x, y);
    label(context, shape.index + 1, [left + 9, top + 13]);
  }
  if (handle === undefined) return;
  handlesOf(shape).forEach((each, index) => {
    const size = index === handle ? 12 : 7;
    context.fillRect(...place(...each.place).map((value) => value - size / 2), size, size);
  });
}

// A grid has too many windows to edit one by one, so it is only drawn.
export function drawGrid(pane, output, colour) {
  const { name, values } = lastCall(output.chain);
  const [x, y, pitch, columns, rows] = name === "windows" && keepsPositions(output.chain) ? numbersOf(values.grid) : [];
  if (!rows) return;
  const [left, top, right, bottom] = [x, y, x + columns * pitch, y + rows * pitch].map((edge) => Math.round(edge) - 0.5);
  const { context } = pane;
  context.beginPath();
  for (let i = 0; i <= columns; i++) line(pane, ...[top, bottom].map((end) => [Math.round(x + i * pitch) - 0.5, end]));
  for (let i = 0; i <= rows; i++) line(pane, ...[left, right].map((end) => [end, Math.round(y + i * pitch) - 0.5]));
  Object.assign(context, { strokeStyle: `${colour}70`, lineWidth: 1 }).stroke();
}
