// The text field for the chain, and a control for each option. The controls are built from the stages'
// descriptors.
import { cropOf, joinChain, parseChain, sizeAfter } from "./chain_text.js";
import { find, make, setOptions, setText } from "./dom.js";
import { change, coalesced } from "./server.js";
import { scaleFor } from "./slider.js";

// Returns a call of a stage, with a first value for each option that has no default.
export function firstCall(stage, [width, height]) {
  const ends = { from: `${width >> 2},${height >> 1}`, to: `${(3 * width) >> 2},${height >> 1}`, frames: 10 };
  const guess = (option) => option.words?.[0] ?? ends[option.name] ?? Math.min(Math.max(1, option.low ?? 1), option.high ?? 1);
  const required = stage.options.filter((option) => !option.default).map((option) => `${option.name}=${guess(option)}`);
  if (stage.name === "windows") required.push(`list=${[width >> 2, height >> 2, width >> 1 || 1, height >> 1 || 1]}`);
  return [stage.name, ...required].join(" ");
}

// The daemon marks the word at fault like >>this<<.
function showError(element, message) {
  const parts = message.split(/>>(.*?)<</);
  element.replaceChildren(...parts.map((part, i) => (i % 2 ? make("mark", {}, part) : part)));
}

export class Chain {
  #frame = { size: [1024, 1024], white: 16384 };
  #field = find("#chain");
  #stages = [];
  #output = null;
  #shape = ""; // what the controls were built for
  #rows = [];
  #pending = new Map(); // changes that are not yet sent, keyed by what they change
  #sending = false;

  // `onChanged` fetches the status.
  constructor(onChanged) {
    this.onChanged = onChanged;
    find("#whole").onsubmit = (event) => {
      event.preventDefault();
      this.#requestChange("chain", this.#field.value, find("#chain-error"), this.#field);
    };
    this.#field.oninput = () => this.#markEdited(true);
    this.#field.onkeydown = (event) => {
      if (event.key === "Escape") this.#revert();
      if (event.key !== "Enter" || event.shiftKey) return;
      event.preventDefault();
      find("#whole").requestSubmit();
    };
    find("#append").onclick = () => this.#append(find("#add").value);
    this.#markEdited(false);
  }

  setStages(stages) {
    this.#stages = stages;
    setOptions(find("#add"), stages.map((stage) => stage.name));
  }

  // The sliders follow the raw frame's size at once, and its brightness with the next status.
  setFrame({ width, height, white }) {
    const resized = String([width, height]) !== String(this.#frame.size);
    this.#frame = { size: [width, height], white };
    if (resized) this.show(this.#output);
  }

  // `output` is from the status, or undefined.
  show(output) {
    const switched = output && output.name !== this.#output?.name;
    this.#output = output ?? this.#output;
    if (switched) this.#revert();
    setText(find("#revision"), output ? `revision ${output.revision}` : "");
    if (!output || this.#sending) return;
    if (!this.edited && this.#field.value !== output.chain) this.#field.value = output.chain;
    const calls = parseChain(output.chain);
    // Building the controls discards what is being typed in them, so it happens only if they differ.
    const shape = JSON.stringify([output.name, ...calls.map((call) => this.#descriptor(call.name))]);
    if (shape !== this.#shape) this.#build(calls);
    this.#shape = shape;
    for (const { index, option, update } of this.#rows) {
      const frame = { ...this.#frame, size: sizeAfter(calls.slice(0, index), this.#frame.size) };
      update(calls[index].values[option.name.toLowerCase()] ?? option.default ?? "", calls[index], frame);
    }
  }

  #markEdited(edited) {
    this.edited = edited;
    find("#apply").classList.toggle("primary", edited);
  }

  #revert() {
    this.#markEdited(false);
    this.#field.value = this.#output?.chain ?? "";
    this.#field.ariaInvalid = false;
    setText(find("#chain-error"), "");
  }

  #replace(text) {
    this.#field.value = text;
    this.#markEdited(true);
    find("#whole").requestSubmit();
  }

  // A filter goes before the measuring stage, which must stay the last.
  #append(name) {
    const calls = parseChain(this.#field.value.trim());
    const stage = this.#descriptor(name);
    const place = calls.length - Boolean(this.#descriptor(calls.at(-1).name).columns && !stage.columns);
    calls.splice(place, 0, { text: firstCall(stage, this.#frame.size) });
    this.#replace(joinChain(calls));
  }

  #remove(index) {
    this.#replace(joinChain(parseChain(this.#output.chain).filter((_, i) => i !== index)));
  }

  #descriptor(name) {
    const found = this.#stages.find((stage) => stage.name.toLowerCase() === name.toLowerCase());
    return found ?? { name, help: "", options: [] };
  }

  #build(calls) {
    this.#rows = [];
    const items = calls.map((call, index) => {
      const stage = this.#descriptor(call.name);
      const use = calls.slice(0, index + 1).filter((other) => other.name === call.name).length;
      const error = make("p", { className: "error", role: "alert" });
      const remove = make("button", { ariaLabel: `Remove ${stage.name}`, title: "Remove" }, "×");
      remove.onclick = () => this.#remove(index);
      const rows = stage.options.map((option) => {
        const key = `${stage.name}:${use}.${option.name}`;
        const row = this.#row(option, key, (value, input) => this.#requestChange(key, `${key}=${value}`, error, input));
        this.#rows.push({ index, option, update: row.update });
        return row.element;
      });
      const help = make("p", { className: "dim" }, stage.help);
      return make("li", {}, make("h2", {}, stage.name, remove), help, ...rows, error);
    });
    find("#stages").replaceChildren(...items);
  }

  #row(option, key, send) {
    const ariaLabel = key.replace(/:\d+\./, " ");
    const input = make(option.type === "word" ? "select" : "input", { name: key, ariaLabel, spellcheck: false });
    const element = make("div", { className: "option", title: option.help }, make("span", {}, option.name));
    let slider = null;
    let scale = null;
    if (option.type === "word") setOptions(input, [...new Set([option.default ?? option.words[0], ...option.words])]);
    input.onchange = () => send(input.value.trim() || option.default, input);
    if (["number", "level"].includes(option.type) || (option.type === "integer" && option.live)) {
      slider = make("input", { type: "range", min: 0, max: 1, step: 0.005, name: `${key} slider`, ariaLabel });
      // An option that needs compiling is sent only when the slider is released.
      slider.oninput = () => {
        input.value = slider.ariaValueText = scale.text(slider.valueAsNumber);
        if (option.live) input.onchange();
      };
      slider.onchange = () => option.live || input.onchange();
      element.append(slider);
    }
    element.append(input);
    let shown = null;
    const update = (text, call, frame) => {
      const busy = element.contains(document.activeElement);
      const sliding = slider === document.activeElement;
      if (sliding && (slider.matches(":active") || text === input.value)) return;
      if (!busy || text !== shown) input.value = option.words ? text.toLowerCase() : text;
      if (!busy) input.ariaInvalid = false;
      shown = text;
      if (!slider) return;
      scale = scaleFor(option, text, call, frame);
      const whole = call.name === "crop" && { width: 2, height: 3 }[option.name];
      slider.value = scale.position(whole ? cropOf(call, frame.size)[whole] : parseFloat(text) || 0);
      slider.ariaValueText = text;
    };
    return { element, update };
  }

  #requestChange(key, text, error, input) {
    this.#pending.set(key, { text, error, input, output: this.#output.name });
    this.#send();
  }

  #send = coalesced(async () => {
    this.#sending = true;
    for (const [key, { text, error, input, output }] of this.#pending) {
      this.#pending.delete(key);
      setText(find("#revision"), "applying…");
      const failure = await change("set", { output }, text).then(
        () => "",
        (refusal) => refusal.message,
      );
      showError(error, failure);
      input.ariaInvalid = Boolean(failure);
      if (!failure && input === this.#field && input.value === text) this.#markEdited(false);
      if (!failure && this.#field.ariaInvalid === "true") this.#revert();
    }
    await this.onChanged();
    this.#sending = false;
    this.show(this.#output);
  });
}
