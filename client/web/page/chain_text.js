// Reads what the page needs from a chain's text. The daemon gives chains with regular spacing.

const MOVE_PIXELS = ["crop", "bin", "flip", "rotate", "remap", "pack"];

// Returns a list of calls, each with its `text`, its stage's `name`, and the `values` of its options.
export function parseChain(chain) {
  return chain.split(" | ").map((text) => {
    const [name, ...pairs] = text.split(" ");
    const values = pairs.map((pair) => pair.split("=")).map(([key, value]) => [key.toLowerCase(), value]);
    return { text, name: name.toLowerCase(), values: Object.fromEntries(values) };
  });
}

export const joinChain = (calls) => calls.map((call) => call.text).join(" | ") || "copy";

export const lastCall = (chain) => parseChain(chain).at(-1);

// Returns an empty list for a word such as "none".
export const numbersOf = (text = "") => text.split(",").map(parseFloat).filter(Number.isFinite);

// Whether the result's positions are those of the raw frame.
export const keepsPositions = (chain) =>
  !parseChain(chain).some(({ name, values }) => name === "remap" || (name === "rotate" && values.degrees % 90));

// The index of the crop that takes the frame as the camera sent it, or -1.
export function firstCrop(calls) {
  const index = calls.findIndex((call) => MOVE_PIXELS.includes(call.name));
  return calls[index]?.name === "crop" ? index : -1;
}

export function cropOf({ values }, [width, height]) {
  const [x, y] = [+values.x || 0, +values.y || 0];
  return [x, y, +values.width || width - x, +values.height || height - y];
}

// The width and the height of the image that these calls make of a frame.
export function sizeAfter(calls, size) {
  for (const call of calls) {
    if (call.name === "crop") size = cropOf(call, size).slice(2);
    if (call.name === "bin") size = size.map((side) => Math.floor(side / (call.values.factor ?? 2)));
    if (call.name === "rotate" && Math.abs(call.values.degrees % 180) === 90) size = [size[1], size[0]];
  }
  return size;
}
