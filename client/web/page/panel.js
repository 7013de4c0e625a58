// Shows the histogram, the contrast controls and the measurements of one side.
import { colour, clearedContext, find, formatNumber, setText } from "./dom.js";

export class Panel {
  #card = find("#panel").content.firstElementChild.cloneNode(true);
  #auto = find("[name=auto]", this.#card);
  #levels = ["black", "white"].map((name) => find(`[name=${name}]`, this.#card));

  constructor(name, onChange, onSave) {
    this.name = name;
    Object.assign(this.#card, { id: `${name}-panel`, role: "group", ariaLabel: name });
    this.#auto.onchange = onChange;
    for (const level of this.#levels) {
      level.oninput = () => {
        this.#auto.checked = false;
        onChange();
      };
    }
    find("[name=save]", this.#card).onclick = onSave;
    find("#measurements").append(this.#card);
    this.show();
  }

  query() {
    const given = this.#levels.filter((level) => !this.#auto.checked && level.value);
    return Object.fromEntries(given.map((level) => [`${this.name}_${level.name}`, level.valueAsNumber]));
  }

  show(side) {
    const pair = (one, other, between) => (one === undefined ? "–" : one + between + other);
    const texts = {
      range: pair(side && formatNumber(side.least), formatNumber(side?.most), " to "),
      saturated: formatNumber(side?.saturated),
      centroid: pair(side?.centroid_x?.toFixed(1), side?.centroid_y?.toFixed(1), ", "),
      focus: formatNumber(side?.focus),
    };
    for (const [key, text] of Object.entries(texts)) setText(find(`.${key}`, this.#card), text);
    find(".saturated", this.#card).classList.toggle("bad", this.name === "raw" && side?.saturated > 0);
    find("[name=save]", this.#card).disabled = !side;
    for (const level of this.#levels) {
      if (side && this.#auto.checked && level !== document.activeElement) {
        level.value = +side[level.name].toPrecision(6);
      }
    }
    this.#drawHistogram(side);
  }

  #drawHistogram(side) {
    const { context, width, height } = clearedContext(find("canvas", this.#card));
    if (!side) return;
    const baseline = height - 13;
    const span = side.bar_width * side.bars.length;
    const placeOf = (value) => ((value - side.least) / span) * width;
    context.fillStyle = colour("field");
    context.fillRect(placeOf(side.black), 0, placeOf(side.white) - placeOf(side.black), baseline);
    const tallest = Math.log1p(Math.max(...side.bars));
    const pitch = width / side.bars.length;
    context.fillStyle = colour(this.name === "raw" ? "dim" : "accent");
    side.bars.forEach((count, i) => {
      context.fillRect(i * pitch, baseline, 0.8 * pitch, (-baseline * Math.log1p(count)) / tallest);
    });
    context.fillStyle = colour("dim");
    context.textAlign = "left";
    context.fillText(formatNumber(side.least), 0, height - 2);
    context.textAlign = "right";
    const beyond = side.most >= side.least + span ? "+" : "";
    context.fillText(formatNumber(side.least + span - 1 * Number.isInteger(span)) + beyond, width, height - 2);
  }
}
