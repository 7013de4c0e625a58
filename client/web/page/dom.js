// Small helpers for the page. Text from the daemon only ever becomes text nodes and attributes.

export const find = (selector, within = document) => within.querySelector(selector);

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// Does not touch unchanged text, so that a selection stays and screen readers do not repeat the text.
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export function setOptions(select, names) {
  if ([...select.options].map((option) => option.value).join() === names.join()) return;
  const chosen = select.value;
  select.replaceChildren(...names.map((name) => new Option(name, name)));
  if (names.includes(chosen)) select.value = chosen;
}

export function formatNumber(value) {
  if (!Number.isFinite(value)) return "–";
  const size = Math.abs(value);
  if (size >= 1e10 || (size && size < 1e-3)) return value.toExponential(2);
  return size >= 100 ? Math.round(value).toLocaleString("en") : String(+value.toPrecision(3));
}

// With `digits` significant digits, and no thousands separator. A whole number keeps all of its digits.
export function formatValue(value, digits = 6) {
  if (!Number.isFinite(value)) return Number.isNaN(value ?? NaN) ? "–" : String(value);
  const size = Math.abs(value);
  if (Number.isInteger(value) && size < 1e10) return String(value);
  if (size >= 1e10 || size < 1e-4) return value.toExponential(Math.min(digits - 1, 3));
  return value.toFixed(Math.max(0, Math.min(digits - 1 - Math.floor(Math.log10(size)), Math.max(digits - 1, 4))));
}

export const formatUnit = (unit) => ({ um: "µm", deg: "°" })[unit] ?? unit ?? "";

// Fills a <dl>. Each item is [name, text, unit, class]. Elements are reused, so that a selection stays.
export function setValues(list, items) {
  while (list.children.length > items.length) list.lastChild.remove();
  while (list.children.length < items.length) {
    list.append(make("div", {}, make("dt"), make("dd", {}, make("span"), make("small"))));
  }
  items.forEach(([name, text, unit, className = ""], i) => {
    const [term, value] = list.children[i].children;
    list.children[i].dataset.name = name;
    setText(term, name);
    setText(value.firstChild, text);
    setText(value.lastChild, formatUnit(unit));
    value.className = className;
  });
}

export function download(name, blob) {
  const href = URL.createObjectURL(blob);
  make("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

const palette = getComputedStyle(document.documentElement);
export const colour = (name) => palette.getPropertyValue(`--${name}`);

// Clears the canvas, and returns a context that draws in CSS pixels.
export function clearedContext(canvas) {
  const width = canvas.clientWidth;
  const height = canvas.clientHeight;
  const [across, down] = [width, height].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== across || canvas.height !== down) {
    Object.assign(canvas, { width: across, height: down });
  }
  const context = canvas.getContext("2d");
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, width, height);
  context.font = "11px system-ui, sans-serif";
  return context;
}
