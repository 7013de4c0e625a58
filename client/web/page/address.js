// Keeps the view in the part of the address after "#", so that it can be bookmarked.
import { coalesced } from "./server.js";
import { sleep } from "./dom.js";

const WRITE_MS = 250; // browsers limit how often a page may change its address
const values = new URLSearchParams(location.hash.slice(1));

const write = coalesced(async () => {
  history.replaceState(null, "", `#${values}`.replaceAll("%2C", ","));
  await sleep(WRITE_MS);
});

export const recall = (key) => values.get(key);

// Returns null unless the key has exactly so many numbers.
export function recallNumbers(key, count) {
  const numbers = values.get(key)?.split(",").map(parseFloat);
  return numbers?.length === count && numbers.every(Number.isFinite) ? numbers : null;
}

// `value` is text, a list of numbers, or null to leave the key out.
export function remember(key, value) {
  const text = Array.isArray(value) ? value.map((number) => +number.toPrecision(7)).join() : value;
  if (text === values.get(key)) return;
  if (text === null) values.delete(key);
  else values.set(key, text);
  write();
}

// Keeps a checkbox, or a list whose options do not change, under its id.
export function rememberControl(control, onChange) {
  const given = recall(control.id);
  const isBox = control.type === "checkbox";
  if (given !== null && isBox) control.checked = given === "1";
  else if (!isBox && [...control.options].some((option) => option.value === given)) control.value = given;
  control.onchange = () => {
    remember(control.id, isBox ? String(+control.checked) : control.value);
    onChange();
  };
  return control;
}

addEventListener("hashchange", () => location.reload());
