// How a slider's travel, from 0 to 1, maps to an option's values.

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

// An option without a real bound goes up to `reach`, which follows the frame's values. Most of the
// travel goes to small numbers and to high percentiles, where the choices lie.
export function scaleFor(option, text, reach) {
  if (text.endsWith("%")) {
    return {
      text: (travel) => `${+(100 - 100 * (1 - travel) ** 3).toFixed(2)}%`,
      travel: (value) => 1 - Math.cbrt(1 - clamp(value, 0, 100) / 100),
    };
  }
  const value = parseFloat(text) || 0;
  const low = option.low > -1e6 ? option.low : Math.min(0, 2 * value);
  const high = option.high < 1e6 ? option.high : clamp(Math.max(reach, value), low, option.high);
  const round = (number) => (option.type === "integer" ? Math.round(number) : +number.toPrecision(3));
  return {
    text: (travel) => String(clamp(round(low + (high - low) * travel ** 3), low, high)),
    travel: (number) => Math.cbrt(clamp((number - low) / (high - low), 0, 1)),
  };
}
