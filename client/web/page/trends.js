// Plots a stream's rate, latency and losses, computed from one status to the next.
import { colour, clearedContext, find, formatNumber, setText } from "./dom.js";

const SHOWN_S = 60;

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
    this.#plot("rate", `${formatNumber(point.rate)} frames/s`, { rate: "good" });
    const latency = `${formatNumber(point.median)} ms, 99% in ${formatNumber(point.worst)}`;
    this.#plot("latency", latency, { worst: "dim", median: "cool" });
    this.#plot("losses", `${formatNumber(stream && lost(stream))} in all`, { losses: "bad" });
  }

  #plot(id, heading, lines) {
    setText(find(`#${id} h2 span`), heading);
    const { context, width, height } = clearedContext(find(`#${id} canvas`));
    const values = this.#points.flatMap((point) => Object.keys(lines).map((key) => point[key] || 0));
    const most = Math.max(...values) || 1;
    const decade = 10 ** Math.floor(Math.log10(most));
    const top = [1, 2, 5, 10].find((factor) => factor * decade >= most) * decade;
    const left = 44;
    const heightOf = (value) => 5.5 + (height - 11) * (1 - value / top);
    context.textAlign = "right";
    for (const level of [0, top]) {
      context.fillStyle = colour("line");
      context.fillRect(left, heightOf(level) - 0.5, width, 1);
      context.fillStyle = colour("dim");
      context.fillText(formatNumber(level), left - 6, heightOf(level) + 3.5);
    }
    const now = this.#points.at(-1).time;
    for (const [key, colourName] of Object.entries(lines)) {
      let joined = false;
      context.beginPath();
      for (const point of this.#points) {
        const x = width - ((width - left) * (now - point.time)) / SHOWN_S;
        if (point[key] >= 0) context[joined ? "lineTo" : "moveTo"](x, heightOf(point[key]));
        joined = point[key] >= 0;
      }
      Object.assign(context, { strokeStyle: colour(colourName), lineWidth: 1.5, lineJoin: "round" });
      context.stroke();
    }
  }
}
