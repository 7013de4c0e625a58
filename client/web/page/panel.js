// Shows the histogram, the contrast controls and the measurements of one side.
import { recallNumbers, remember } from "./address.js";
import { find, formatNumber, setText, setValues } from "./dom.js";
import { Plot } from "./plot.js";

export class Panel {
  #card = find("#panel").content.firstElementChild.cloneNode(true);
  #auto = find("[name=auto]", this.#card);
  #levels = ["black", "white"].map((name) => find(`[name=${name}]`, this.#card));
  #plot;

  constructor(name, onChange, onSave) {
    this.name = name;
    Object.assign(this.#card, { id: `${name}-panel`, role: "group", ariaLabel: name });
    setText(find("b", this.#card), name === "raw" ? "Raw" : "Filtered");
    recallNumbers(`${name}_levels`, 2)?.forEach((value, i) => {
      this.#auto.checked = false;
      this.#levels[i].value = value;
    });
    this.#card.oninput = (event) => {
      if (event.target !== this.#auto) this.#auto.checked = false;
      remember(`${name}_levels`, this.#auto.checked ? null : this.#levels.map((level) => level.valueAsNumber));
      onChange();
    };
    find("[name=save]", this.#card).onclick = onSave;
    find("#contrast").append(this.#card);
    this.#plot = new Plot(find(".plot", this.#card), [["area", name === "raw" ? "dim" : "accent"], ["dashed", "cool"]]);
  }

  query() {
    const given = this.#levels.filter((level) => !this.#auto.checked && level.value);
    return Object.fromEntries(given.map((level) => [`${this.name}_${level.name}`, level.valueAsNumber]));
  }

  show(side) {
    this.#card.hidden = !side && this.name !== "raw";
    setValues(find("dl", this.#card), [
      ["Range", `${formatNumber(side?.least)} to ${formatNumber(side?.most)}`],
      ["Mean", formatNumber(side?.mean)],
      ["Median", formatNumber(side?.median)],
      ["Saturated", formatNumber(side?.saturated), "", this.name === "raw" && side?.saturated ? "bad" : ""],
      ["Focus", formatNumber(side?.focus)],
    ]);
    find("[name=save]", this.#card).disabled = !side;
    if (!side) return this.#plot.show([[], []]);
    for (const level of this.#levels) {
      if (this.#auto.checked && level !== document.activeElement) level.value = +side[level.name].toPrecision(6);
    }
    const bars = side.bars.map((count, i) => ({ x: side.bar_start + (i + 0.5) * side.bar_width, y: Math.log10(1 + count) }));
    const top = Math.ceil(Math.max(1, ...bars.map((bar) => bar.y)));
    const limits = [side.black, side.white].flatMap((x) => [0, top, NaN].map((y) => ({ x, y })));
    const format = (power) => (Number.isInteger(power) ? formatNumber(power && 10 ** power) : "");
    const max = side.bar_start + side.bar_width * (side.bars.findLastIndex(Boolean) + 1);
    this.#plot.show([bars, limits], { x: { min: side.bar_start, max }, y: { min: 0, max: top, format } });
  }
}
