// Follows one row of a table through every frame, and plots it against time and as y against x.
import { recall, remember, rememberControl } from "./address.js";
import { keepsPositions, lastCall } from "./chain_text.js";
import { download, find, formatUnit, formatValue, setOptions, setText, setValues, sleep } from "./dom.js";
import { Plot, reduced } from "./plot.js";
import { RECORDS_MAX, Series } from "./series.js";
import { askArrays } from "./server.js";
import { hasOneRow, titleOf } from "./table.js";

const RETRY_MS = 500;
const DOTS_MAX = 600;
const GAP_MARKS_MAX = 200;
const FIRST_COLUMNS = { caliper: "gap", spots: "rows", edge_points: "rows", windows: "mean", profile: "value", histogram: "count" };

const forgetRow = () => ["column", "row"].forEach((key) => remember(key, null));

export class TimePanel {
  output; // whose tables are followed, or undefined
  row = 0;
  #topic = null; // of the series, which is kept while that topic is absent
  #isPresent = false;
  #series = new Series();
  #failure = "";
  #span = rememberControl(find("#span"), () => this.draw());
  #plot = new Plot(find("#time-plot"), [["line", "accent"], ["dashed", "cool"], ["line", "bad"]]);
  #xyPlot = new Plot(find("#xy-plot"), [["dots", "dim"], ["cross", "good"], ["mark", "accent"]]);

  // `targetOf` returns the target in pixels of the frame, or null.
  constructor(onChoice, targetOf) {
    this.targetOf = targetOf;
    for (const id of ["measure", "column", "row"]) {
      find(`#${id}`).onchange = (event) => {
        remember(id, event.target.value);
        if (id === "measure") forgetRow();
        onChoice();
      };
    }
    find("#clear").onclick = () => {
      this.#series.clear();
      this.draw();
    };
    find("#save-csv").onclick = () => download(`${this.#topic.replace("/", "-")}.csv`, this.#series.csv());
    this.#follow();
  }

  // Without a choice, it follows the selected output, or else the first table that has positions. It then stays with
  // that one, because a change would discard the series.
  choose(outputs) {
    const { tables, selected, stream } = outputs;
    const hasPositions = (output) => outputs.columnsOf(output).includes("x");
    this.output = tables.find((each) => each.name === recall("measure")) ?? tables.find((each) => each === selected) ?? tables.find(hasPositions);
    if (this.output && recall("measure") && this.output.name !== recall("measure")) forgetRow();
    if (this.output) remember("measure", this.output.name);
    const stage = this.output && lastCall(this.output.chain).name;
    const isSingle = !this.output || hasOneRow(this.output);
    const wanted = Math.floor(recall("row"));
    const row = isSingle ? 0 : wanted >= 1 && wanted < 2 ** 24 ? wanted - 1 : +(stage === "caliper");
    const topic = `${stream}/${this.output?.name}`;
    this.#isPresent = Boolean(stream && this.output);
    if (this.#isPresent && (topic !== this.#topic || row !== this.row)) {
      [this.#series, this.#failure, this.#topic, this.row] = [new Series(), "", topic, row];
    }

    const columns = this.output ? [...outputs.columnsOf(this.output), ...(isSingle ? [] : ["rows"])] : [];
    setOptions(find("#measure"), tables.map((output) => output.name));
    setOptions(find("#column"), columns);
    find("#measure").value = this.output?.name ?? "";
    find("#column").value = [recall("column"), FIRST_COLUMNS[stage], "x", columns[0]].find((name) => columns.includes(name)) ?? "";
    if (find("#row") !== document.activeElement) find("#row").value = row + 1;
    find("#row").parentElement.hidden = isSingle;
    for (const id of ["measure", "column"]) find(`#${id}`).hidden = !tables.length;
    find("#xy-plot").hidden = find("#target-here").hidden = !columns.includes("x");
    this.draw();
  }

  // The server delays each answer, so this needs no timer, and goes on while the page is hidden.
  async #follow() {
    for (;;) {
      const series = this.#series;
      try {
        if (!this.#isPresent) await sleep(RETRY_MS / 5);
        else series.add(await askArrays("rows", { topic: this.#topic, row: this.row, ...series.query() }));
        this.#failure = "";
      } catch (failure) {
        this.#failure = failure.message;
        await sleep(RETRY_MS);
      }
      if (this.#isPresent) this.draw();
    }
  }

  // A long series takes a while to go through, so it is drawn less often.
  draw() {
    const series = this.#series;
    find("#save-csv").disabled = find("#clear").disabled = !series.count;
    if (!this.#plot.isVisible || this.isDrawing) return;
    const began = performance.now();
    const first = series.count && series.firstWithin(+this.#span.value);
    const isCut = series.count === RECORDS_MAX && !first;
    const note = isCut ? `The last ${RECORDS_MAX.toLocaleString("en")} frames are kept.` : "";
    setText(find("#series-note"), this.output ? this.#failure || note : "Add a measuring output to plot its numbers.");
    this.#drawColumn(series, first);
    this.#drawPositions(series, series.count && series.firstOfRevision(first));
    this.isDrawing = true;
    sleep(8 * (performance.now() - began)).then(() => (this.isDrawing = false));
  }

  #drawColumn(series, first) {
    const column = find("#column").value;
    if (!series.count || ![...series.columns, "rows"].includes(column)) {
      setValues(find("#statistics"), []);
      return this.#plot.show([[], [], []], { x: { min: -this.#span.value, max: 0 } });
    }
    const now = series.seconds(series.count - 1);
    const valueOf = series.reader(column);
    const points = reduced(series.count - first, (i) => series.seconds(first + i) - now, (i) => valueOf(first + i));
    const since = series.firstOfRevision(first);
    const { count, mean, deviation, drift } = series.statistics(column, since);
    const { gaps, lost, isUncertain } = this.#findGaps(series, first, now);
    const values = points.map((point) => point.y).filter(Number.isFinite);
    const [low, high] = [Math.min(...values), Math.max(...values)];
    const gapLines = gaps.flatMap((x) => [low, high, NaN].map((y) => ({ x, y })));
    const broken = [...points, ...gaps.map((x) => ({ x, y: NaN }))].sort((a, b) => a.x - b.x);
    const begin = Math.min(series.seconds(first) - now, -1);
    const unit = series.units[series.columns.indexOf(column)];
    const x = { title: "seconds before the last frame", min: begin, max: 0 };
    this.#plot.show([broken, [series.seconds(since) - now, 0].map((time) => ({ x: time, y: mean })), gapLines], { x, y: { title: titleOf(column, unit) } });
    setValues(find("#statistics"), [
      ["Mean", formatValue(mean), unit],
      ["Deviation", formatValue(deviation, 3), unit],
      ["Drift", formatValue(60 * drift, 3), `${formatUnit(unit)}/min`],
      [since > first ? "Since change" : "Values", count.toLocaleString("en")],
      ["Missed", isUncertain ? `≥ ${lost}` : lost.toLocaleString("en"), "", gaps.length ? "bad" : ""],
    ]);
  }

  #findGaps(series, first, now) {
    const spacing = (now - series.seconds(first)) / GAP_MARKS_MAX;
    const found = { gaps: [], lost: 0, isUncertain: false };
    for (let i = first + 1; i < series.count; i++) {
      const lost = series.lostBefore(i);
      if (lost === 0) continue;
      found.lost += lost || 0;
      found.isUncertain ||= Number.isNaN(lost);
      const time = (series.seconds(i - 1) + series.seconds(i)) / 2 - now;
      if (!(time < found.gaps.at(-1) + spacing)) found.gaps.push(time);
    }
    return found;
  }

  // Both axes have the same scale, and y points down as in the picture.
  #drawPositions(series, first) {
    if (!series.count || !this.output || !series.columns.includes("x")) return this.#xyPlot.show([[], [], []]);
    const [xOf, yOf] = ["x", "y"].map((name) => series.reader(name));
    const step = Math.ceil((series.count - first) / DOTS_MAX);
    const dots = [];
    for (let i = series.count - 1; i >= first; i -= step) {
      if (Number.isFinite(xOf(i) + yOf(i))) dots.push({ x: xOf(i), y: yOf(i) });
    }
    const newest = Number.isFinite(xOf(series.count - 1)) ? dots.slice(0, 1) : [];
    const size = parseFloat(lastCall(this.output.chain).values.pixel) || 1;
    const target = keepsPositions(this.output.chain) && this.targetOf();
    const marks = target ? [{ x: target[0] * size, y: target[1] * size }] : [];
    const all = [...dots, ...marks];
    if (!all.length) return this.#xyPlot.show([[], [], []]);
    const [xs, ys] = ["x", "y"].map((name) => [Math.min, Math.max].map((pick) => pick(...all.map((dot) => dot[name]))));
    const { aspect } = this.#xyPlot;
    const half = 0.6 * Math.max((xs[1] - xs[0]) / aspect, ys[1] - ys[0], size / 100);
    const axisOf = (name, [low, high], reach) => ({
      title: titleOf(name, series.units[series.columns.indexOf(name)]),
      min: (low + high) / 2 - reach,
      max: (low + high) / 2 + reach,
      reverse: name === "y",
    });
    this.#xyPlot.show([dots, marks, newest], { x: axisOf("x", xs, half * aspect), y: axisOf("y", ys, half) });
  }
}
