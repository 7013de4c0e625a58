// Plots the row and the column through the pointer, and measures the width of the peak there.
import { find, formatValue, setText } from "./dom.js";
import { Plot, reduced } from "./plot.js";

const NOISE_FACTOR = 5; // a peak must be so many deviations of the noise above the base
const REACH_MAX = 64;

const quantile = (values, share) => values.sort()[Math.floor(share * (values.length - 1))];

// Where the values first fall to `level`, going from `peak` in a direction. It is NaN if they do not.
function crossing(values, peak, direction, level) {
  let at = peak;
  while (values[at + direction] > level) at += direction;
  return at + (direction * (values[at] - level)) / (values[at] - values[at + direction]);
}

// Climbs from `start` to the peak on whose slope it lies. Returns null unless that is above `floor` and has both sides.
function climb(values, start, base, floor) {
  for (let peak = start; values[peak] > floor; ) {
    const level = (base + values[peak]) / 2;
    const [from, to] = [-1, 1].map((direction) => crossing(values, peak, direction, level));
    let highest = peak;
    for (let i = Math.ceil(from || 0); i < (to || values.length); i++) highest = values[i] > values[highest] ? i : highest;
    if (highest === peak) return Number.isFinite(to - from) ? { from, to, level, peak } : null;
    peak = highest;
  }
  return null;
}

// A missing value, or one that is more than twice as high as both neighbours, becomes the mean of those.
function repaired(values, base, floor) {
  return values.map((value, i) => {
    const around = [values[i - 1], values[i + 1]].filter(Number.isFinite);
    const isHot = value > floor && value - base > 2 * (Math.max(...around) - base) && Math.max(...around) > floor;
    return Number.isFinite(value) && !isHot ? value : around.reduce((sum, each) => sum + each, 0) / around.length;
  });
}

function smoothed(values, reach) {
  return values.map((_, i) => {
    const near = values.subarray(Math.max(i - reach, 0), i + reach + 1);
    return near.reduce((sum, value) => sum + value) / near.length;
  });
}

// Finds where the peak at `start` has half of its height above the base, or returns null if there is no peak. The base
// is the lower quartile of the values, raised by what their noise has lowered it. Noise makes the peak seem higher and
// narrower, so the values are smoothed until it is 1% of the height, but over at most a fifth of the width.
export function halfMaximum(values, start) {
  const finite = values.filter(Number.isFinite);
  const steps = finite.map((value, i) => Math.abs(value - finite[i - 1])).subarray(1);
  const noise = quantile(steps, 0.5) / (0.6745 * Math.SQRT2);
  const base = quantile(finite, 0.25) + 0.6745 * noise;
  const floor = base + NOISE_FACTOR * noise;
  values = repaired(values, base, floor);
  let found = climb(values, start, base, floor);
  for (let round = 0; found && round < 2; round++) {
    const reach = Math.round(Math.min((found.to - found.from) / 10, ((50 * noise) / (found.level - base)) ** 2 / 2, REACH_MAX));
    found = climb(smoothed(values, reach), found.peak, base, floor);
  }
  return found;
}

export class Cuts {
  #plots = ["x", "y"].map((axis) => new Plot(find(`#cut-${axis} .plot`), [["line", "accent"], ["dashed", "cool"]]));

  // `visible` has the left, top, right and bottom of the view, and `pointer` its position in the frame.
  show(side, pointer, visible) {
    this.#plots.forEach((plot, axis) => {
      const heading = find(`#cut-${"xy"[axis]} span`);
      if (!side?.row_cut) {
        setText(heading, "Point at the picture, or click to keep a place.");
        return plot.show([[], []]);
      }
      // A turned result has the frame's rows as its columns.
      const [alongRow, alongColumn, origin] = side.mapping.slice(3 * axis);
      const values = alongRow ? side.row_cut : side.column_cut;
      const step = alongRow || alongColumn;
      const indexOf = (position) => Math.round((position - origin) / step);
      const ends = [visible[axis], visible[axis + 2]].map(indexOf);
      const [first, last] = [Math.max(Math.min(...ends), 0), Math.min(Math.max(...ends), values.length - 1)];
      const peak = halfMaximum(values, indexOf(pointer[axis]));
      const [from, to] = [peak?.from, peak?.to].map((index) => origin + index * step);
      const width = `FWHM ${formatValue(Math.abs(to - from), 4)} px, centre ${formatValue((from + to) / 2, 5)}`;
      setText(heading, peak ? width : "no peak at the pointer");
      const points = reduced(last - first + 1, (i) => origin + (first + i) * step, (i) => values[first + i]);
      const [min, max] = [origin + first * step, origin + last * step].sort((a, b) => a - b);
      plot.show([points, peak ? [from, to].map((x) => ({ x, y: peak.level })) : []], { x: { min, max } });
    });
  }
}
