// A plot with linear axes, drawn by Chart.js. A series is a list of {x, y}, in which a y of NaN breaks the line.
import { colour, find } from "./dom.js";

const LOOKS = {
  line: { showLine: true, pointRadius: 0, borderWidth: 1.25 },
  area: { showLine: true, pointRadius: 0, borderWidth: 1, fill: "start", stepped: "middle" },
  dashed: { showLine: true, pointRadius: 0, borderWidth: 1.25, borderDash: [4, 3] },
  dots: { pointRadius: 1.25, pointStyle: "rect", borderWidth: 0 },
  mark: { pointRadius: 4, borderWidth: 1 },
  cross: { pointRadius: 9, pointStyle: "cross", borderWidth: 2 },
};

// Keeps the least and the greatest value of each run of points, so that no peak and no gap disappears.
export function reduced(count, xOf, yOf, runs = 400) {
  const points = [];
  const length = Math.ceil(count / runs);
  for (let first = 0; first < count; first += length) {
    let [least, most, missing] = [-1, -1, -1];
    let [low, high] = [Infinity, -Infinity];
    for (let i = first; i < Math.min(first + length, count); i++) {
      const y = yOf(i);
      if (!Number.isFinite(y)) missing = i;
      else if (y < low) [low, least] = [y, i];
      if (y > high && y < Infinity) [high, most] = [y, i];
    }
    for (const i of [...new Set([least, most, missing])].filter((index) => index >= 0).sort((a, b) => a - b)) {
      points.push({ x: xOf(i), y: i === missing ? NaN : yOf(i) });
    }
  }
  return points;
}

export class Plot {
  #container;
  #chart;

  // `series` has the look and the colour of each series. The later ones are drawn on top.
  constructor(container, series) {
    this.#container = container;
    const axis = () => ({
      type: "linear",
      grid: { color: colour("line"), borderColor: colour("line"), tickLength: 3 },
      ticks: { color: colour("dim"), font: { size: 10 }, maxTicksLimit: 6, maxRotation: 0, includeBounds: false },
      title: { color: colour("dim"), font: { size: 10 }, padding: 0 },
    });
    const datasets = series.map(([look, name], i) => {
      const backgroundColor = colour(name) + ({ area: "55", dots: "90" }[look] ?? "");
      return { ...LOOKS[look], data: [], borderColor: colour(name), backgroundColor, order: -i };
    });
    this.#chart = new Chart(find("canvas", container), {
      type: "scatter",
      data: { datasets },
      options: {
        animation: false,
        parsing: false,
        maintainAspectRatio: false,
        events: [],
        locale: "en",
        plugins: { legend: false, tooltip: false },
        scales: { x: axis(), y: axis() },
      },
    });
  }

  get isVisible() {
    return this.#container.clientWidth > 0 && !document.hidden;
  }

  // The width of the area inside the axes, divided by its height.
  get aspect() {
    const { width, height } = this.#chart.chartArea ?? {};
    return width > 0 && height > 0 ? width / height : 1;
  }

  // Each axis may have a `title`, `min`, `max`, `reverse`, and a `format` for its numbers.
  show(series, axes = {}) {
    if (!this.isVisible) return;
    series.forEach((points, i) => (this.#chart.data.datasets[i].data = points));
    for (const name of ["x", "y"]) {
      const { title = "", min, max, reverse = false, format } = axes[name] ?? {};
      const scale = this.#chart.config.options.scales[name];
      Object.assign(scale, { min, max, reverse });
      Object.assign(scale.title, { display: Boolean(title), text: title });
      if (format) scale.ticks.callback = format;
    }
    this.#chart.update("none");
  }
}
