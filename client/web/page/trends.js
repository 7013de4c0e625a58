// Plots a stream's rate, latency and losses, computed from one status to the next.
import { find, formatNumber, setText } from "./dom.js";
import { Plot } from "./plot.js";

const SHOWN_S = 60;
const LINES = { rate: { rate: "good" }, latency: { worst: "dim", median: "cool" }, losses: { losses: "bad" } };

const lost = (stream) => stream.frames.rejected + stream.frames.dropped + stream.skipped;

// Returns the latency in milliseconds that this fraction of the frames between two readings did not exceed.
function percentile(before, now, fraction) {
  const counts = Object.entries(now.latency.buckets_us).map(([bound, count]) => [
    bound / 1000,
    count - (before.latency.buckets_us[bound] ?? 0),
  ]);
  let left = fraction * counts.reduce((sum, [, count]) => sum + count, 0);
  return left ? counts.find(([, count]) => (left -= count) <= 0)[0] : NaN;
}

export class Trends {
  #points = [];
  #last = null;
  #plots = Object.entries(LINES).map(([id, lines]) => new Plot(find(`#${id} .plot`), Object.values(lines).map((name) => ["line", name])));

  // `stream` is undefined while the daemon or the stream is absent.
  add(status, stream) {
    const last = this.#last;
    const time = performance.now() / 1000;
    const seconds = status?.uptime_s - last?.status.uptime_s;
    let point = {};
    if (stream && last && last.stream.name !== stream.name) {
      this.#points = [];
    } else if (stream && last?.status.instance === status.instance && seconds > 0) {
      point = {
        rate: Math.max(stream.frames.processed - last.stream.frames.processed, 0) / seconds,
        median: percentile(last.stream, stream, 0.5),
        worst: percentile(last.stream, stream, 0.99),
        losses: Math.max(lost(stream) - lost(last.stream), 0) / seconds,
      };
    }
    this.#last = stream && { status, stream };
    this.#points = [...this.#points.filter((old) => old.time > time - SHOWN_S), { ...point, time }];
    setText(find("#rate span"), `${formatNumber(point.rate)} frames/s`);
    setText(find("#latency span"), `${formatNumber(point.median)} ms, 99% in ${formatNumber(point.worst)}`);
    setText(find("#losses span"), `${formatNumber(stream && lost(stream))} in all`);
    this.draw();
  }

  draw() {
    const now = this.#points.at(-1)?.time;
    Object.values(LINES).forEach((lines, i) => {
      const series = Object.keys(lines).map((key) => this.#points.map((point) => ({ x: point.time - now, y: point[key] ?? NaN })));
      this.#plots[i].show(series, { x: { min: -SHOWN_S, max: 0, title: "seconds" }, y: { min: 0 } });
    });
  }
}
