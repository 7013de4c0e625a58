// Shows the first rows of a result that is a table. Each of the table's columns gets one line.
import { find, make, setText } from "./dom.js";

// `table` is undefined if the result is an image.
export function showTable(table) {
  find("#table").hidden = !table;
  if (!table) return;
  const lines = Object.entries(table.columns).map(([name, cells]) =>
    make("tr", {}, make("th", { scope: "row" }, name), ...cells.map((cell) => make("td", {}, cell))),
  );
  find("#table tbody").replaceChildren(...lines);
  const shown = Object.values(table.columns)[0].length;
  const notes = [
    shown < table.rows && `These are the first ${shown} rows.`,
    table.truncated && `The stage's limit kept ${table.rows} of ${table.truncated} rows.`,
    `Positions and lengths are in ${table.unit ?? "pixels"}.`,
  ];
  setText(find("#table p"), notes.filter(Boolean).join(" "));
}
