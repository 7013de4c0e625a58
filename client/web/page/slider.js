// How a slider's position, from 0 to 1, maps to an option's values.

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

// An option without a useful upper bound goes up to `sliderMax`, which follows the frame's values. Most of
// the slider's length is given to small numbers and high percentiles, which users choose most often.
export function scaleFor(option, text, sliderMax) {
  if (text.endsWith("%")) {
    return {
      text: (position) => `${+(100 - 100 * (1 - position) ** 3).toFixed(2)}%`,
      position: (value) => 1 - Math.cbrt(1 - clamp(value, 0, 100) / 100),
    };
  }
  const value = parseFloat(text) || 0;
  const low = option.low > -1e6 ? option.low : Math.min(0, 2 * value);
  const high = option.high < 1e6 ? option.high : clamp(Math.max(sliderMax, value), low, option.high);
  const round = (number) => (option.type === "integer" ? Math.round(number) : +number.toPrecision(3));
  return {
    text: (position) => String(clamp(round(low + (high - low) * position ** 3), low, high)),
    position: (number) => Math.cbrt(clamp((number - low) / (high - low), 0, 1)),
  };
}
