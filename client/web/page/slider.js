// How a slider's position, from 0 to 1, maps to an option's values.
import { cropOf } from "./chain_text.js";
import { clamp } from "./dom.js";

const SIGMAS_MAX = 20;

// Most of a slider's length is given to small numbers, which users choose most often, unless `power` is 1.
function scaleOf(low, high, power, round, suffix = "") {
  return {
    text: (position) => clamp(round(low + (high - low) * position ** power), low, high) + suffix,
    position: (number) => clamp((number - low) / (high - low) || 0, 0, 1) ** (1 / power),
  };
}

// A crop stays inside the image that it takes.
function cropScale(name, call, size) {
  const axis = +["y", "height"].includes(name);
  const rectangle = cropOf(call, size);
  if (name === "width" || name === "height") return scaleOf(1, size[axis] - rectangle[axis], 1, Math.round);
  const length = +call.values[axis ? "height" : "width"] || 1;
  return scaleOf(0, size[axis] - length, 1, Math.round);
}

// `frame` has the `size` of the stage's input, and the `white` level of the raw frame. An option without a
// useful upper bound follows those.
export function scaleFor(option, text, call, frame) {
  const round = (number) => (option.type === "integer" ? Math.round(number) : +number.toPrecision(3));
  const value = parseFloat(text) || 0;
  if (call.name === "crop") return cropScale(option.name, call, frame.size);
  if (/sigma$/i.test(text)) return scaleOf(0, Math.max(SIGMAS_MAX, value), 1, (sigmas) => +sigmas.toFixed(1), "sigma");
  if (text.endsWith("%")) {
    return {
      text: (position) => `${+(100 - 100 * (1 - position) ** 3).toFixed(2)}%`,
      position: (percent) => 1 - Math.cbrt(1 - clamp(percent, 0, 100) / 100),
    };
  }
  const [width, height] = frame.size;
  const limits = { min_area: (width * height) / 16, max_area: width * height, limit: 65536, frames: 1000, scale: 16, bins: 4096 };
  const useful = call.name === "caliper" && option.name === "width" ? Math.min(width, height) : limits[option.name];
  const low = option.low > -1e6 ? option.low : Math.min(0, 2 * value);
  const most = useful ?? (option.high < 1e6 ? option.high : 4 * Math.max(Math.abs(frame.white), 1));
  return scaleOf(low, clamp(Math.max(most, value), low, option.high), 3, round);
}
