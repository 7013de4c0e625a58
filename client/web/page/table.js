// Shows tables as numbers: one row in large type, several rows as a list, and a profile or a histogram as a plot.
import { keepsPositions, lastCall } from "./chain_text.js";
import { find, formatUnit, formatValue, make, setText, setValues } from "./dom.js";
import { Plot, reduced } from "./plot.js";

const ROWS_LISTED = 24;
const OLD_S = 1;
const ONE_ROW = ["beam", "stats"];
const FIRST = ["gap", "x", "y", "d_major", "d_minor", "angle", "mean", "sum", "peak"]; // these are shown before the others

const cellOf = (table, row, name) => table.cells[row * table.columns.length + table.columns.indexOf(name)] ?? NaN;
const unitOf = (table, name) => table.units[table.columns.indexOf(name)];
const rank = (name) => (FIRST.includes(name) ? FIRST.indexOf(name) : FIRST.length);

export const titleOf = (name, unit) => (unit ? `${name} (${formatUnit(unit)})` : name);

// The row's position in pixels of the frame, or undefined.
export function positionOf(table, row) {
  const position = table?.marks && keepsPositions(table.chain) ? ["x", "y"].map((name) => cellOf(table, row, name) / table.pixel_size) : [NaN];
  return position.every(Number.isFinite) ? position : undefined;
}

// Dims the element if later frames have given no table, and returns words that say so.
function markIfOld(element, table) {
  const isOld = element.classList.toggle("old", table?.age > OLD_S);
  return isOld ? `, ${Math.round(table.age)} s ago` : "";
}

// `target` is in pixels of the frame, or null.
function valuesOf(table, row, target) {
  const names = [...table.columns].sort((a, b) => rank(a) - rank(b));
  const items = names.map((name) => [name, formatValue(cellOf(table, row, name)), unitOf(table, name)]);
  if (!target || !table.marks || !keepsPositions(table.chain)) return items;
  const [right, down] = ["x", "y"].map((name, axis) => cellOf(table, row, name) - target[axis] * table.pixel_size);
  const offsets = { "to target": Math.hypot(right, down), "x − target": right, "y − target": down };
  const extra = Object.entries(offsets).map(([name, value]) => [name, formatValue(value, 4), unitOf(table, "x"), "target"]);
  items.splice(names.indexOf("y") + 1, 0, ...extra);
  return items;
}

// The strip under the pictures. It is hidden without an `output`.
export function showReadings(output, table, row, target) {
  const strip = Object.assign(find("#readings"), { hidden: !output });
  const age = markIfOld(strip, table);
  if (!output || !table) return setValues(strip, output ? [[output.name, "–"]] : []);
  const count = hasOneRow(table) ? [] : [["rows", String(table.truncated || table.rows)]];
  setValues(strip, [...count, ...valuesOf(table, row, target)]);
  const [first, second] = strip.children;
  setText(first.firstChild, `${table.output}${age}: ${first.dataset.name}`);
  if (count.length) setText(second.firstChild, `row ${row + 1}: ${second.dataset.name}`);
}

export const hasOneRow = (output) => ONE_ROW.includes(lastCall(output.chain).name);

function listRows(table) {
  const head = make("tr", {}, ...["", ...table.columns].map((name) => make("th", {}, name)));
  const lines = Array.from({ length: Math.min(table.rows, ROWS_LISTED) }, (_, row) => {
    const texts = [row + 1, ...table.columns.map((name) => formatValue(cellOf(table, row, name)))];
    return make("tr", {}, ...texts.map((text) => make("td", {}, text)));
  });
  find("#table thead").replaceChildren(head);
  find("#table tbody").replaceChildren(...lines);
}

export class TablePane {
  #plot = new Plot(find("#table .plot"), [["line", "accent"], ["area", "accent"]]);

  // `output` is undefined unless the selected output gives tables, and `table` until it has given one.
  show(output, table, target) {
    find("#table").hidden = !output;
    if (!output) return;
    const age = markIfOld(find("#table"), table);
    setText(find("#table b"), output.name);
    setText(find("#table h2 span"), table ? `${table.rows} ${table.rows === 1 ? "row" : "rows"}${age}` : "no result yet");
    const form = table && (!table.marks ? "plot" : hasOneRow(table) ? "values" : "rows");
    for (const name of ["values", "plot", "rows"]) find(`#table .${name}`).hidden = name !== form;
    if (form === "values") setValues(find("#table .values"), valuesOf(table, 0, target));
    if (form === "plot") this.#plotRows(table);
    if (form === "rows") listRows(table);
    const unit = table?.units.find((each) => each && each !== "deg");
    const notes = table ? [
      form === "rows" && table.rows > ROWS_LISTED && `These are the first ${ROWS_LISTED} rows.`,
      table.truncated && `The stage's limit kept ${table.rows} of ${table.truncated} rows.`,
      table.mark_step > 1 && `One in ${table.mark_step} is drawn; zoom in to see all.`,
      form === "rows" && `Positions and lengths are in ${unit === "px" ? "pixels" : formatUnit(unit)}.`,
      table.marks && !keepsPositions(table.chain) && "It is not drawn, because its positions are not those of the raw frame.",
    ] : [];
    setText(find("#table p"), notes.filter(Boolean).join(" "));
  }

  #plotRows(table) {
    const { cells, columns, units } = table;
    const isHistogram = columns.includes("count");
    const width = columns.length;
    const [across, up] = isHistogram ? ["value", "count"] : [columns[0], columns.at(-1)];
    const xOf = (row) => (isHistogram ? (cells[row * width] + cells[row * width + 1]) / 2 : cells[row * width]);
    const column = columns.indexOf(up);
    const points = reduced(cells.length / width, xOf, (row) => cells[row * width + column]);
    const x = { title: titleOf(across, units[0]), min: xOf(0), max: xOf(cells.length / width - 1) };
    this.#plot.show(isHistogram ? [[], points] : [points, []], { x, y: { title: up, min: isHistogram ? 0 : undefined } });
  }
}
