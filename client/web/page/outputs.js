// The stream's outputs: which one is selected and which tables are drawn, adding and removing them, and taking
// calibrations.
import { recall, remember } from "./address.js";
import { firstCall } from "./chain.js";
import { joinChain, lastCall, parseChain } from "./chain_text.js";
import { find, make, setOptions, setText } from "./dom.js";
import { change } from "./server.js";

export const ADDING = "Adding the output. Its first use compiles it, which can take a few seconds…";
const COLOURS = ["#ffb547", "#6cb8ff", "#ff7ad9", "#4fe3e0", "#c9a2ff", "#f2ee6b"];

export class Outputs {
  mayChange = false;
  stream; // its name, or undefined
  list = []; // those that take the stream, from the status
  raw = null; // the last raw picture
  #names = []; // of all outputs, also those of other streams
  #stages = [];
  #isAdding = false;
  #hidden = new Set(recall("hide")?.split(","));
  #calibration = null; // the last one that was taken

  // `refresh` fetches the status. `onChoice` is called when the user has chosen what to see.
  constructor(refresh, onChoice) {
    Object.assign(this, { refresh, onChoice });
    find("#output").onchange = () => this.select(find("#output").value);
    find("#add-beam").onclick = () => this.#report(() => this.#addAndSelect("beam"), ADDING);
    find("#new-output").onsubmit = (event) => {
      event.preventDefault();
      const [stage, name] = event.target.elements;
      const call = firstCall(this.#stages.find((each) => each.name === stage.value), this.#size());
      this.#report(() => this.#addAndSelect(call, name.value.trim()).then(() => void (name.value = "")), ADDING);
    };
    find("#remove-output").onclick = () => this.#report(() => this.remove(this.selected.name));
    find("#reset-output").onclick = () => this.#report(() => change("reset", { output: this.selected.name, stream: this.stream }));
    for (const kind of ["dark", "flat"]) find(`#take-${kind}`).onclick = () => this.#calibrate(kind);
    find("#use-calibration").onclick = () => this.#report(() => this.#useCalibration());
  }

  get selected() {
    return this.named(find("#output").value);
  }

  get tables() {
    return this.list.filter((output) => this.columnsOf(output));
  }

  get drawn() {
    return this.tables.filter((output) => !this.#hidden.has(output.name));
  }

  named(name) {
    return this.list.find((output) => output.name === name);
  }

  // Returns undefined if the output gives images.
  columnsOf(output) {
    const { name } = lastCall(output.chain);
    return this.#stages.find((stage) => stage.name === name)?.columns;
  }

  colourOf(name) {
    const index = this.tables.findIndex((output) => output.name === name);
    return COLOURS[(index < 0 ? this.tables.length : index) % COLOURS.length];
  }

  setStages(stages) {
    this.#stages = stages;
    const measuring = stages.filter((stage) => stage.columns).map((stage) => stage.name);
    setOptions(find("#new-output select"), [...measuring.sort(), "copy"]);
  }

  select(name) {
    remember("output", name);
    this.onChoice();
  }

  show(status, stream) {
    this.stream = stream;
    this.#names = status.outputs.map((output) => output.name);
    this.list = status.outputs.filter((output) => !stream || !output.streams.length || output.streams.includes(stream));
    setOptions(find("#output"), this.list.map((output) => output.name));
    if (this.named(recall("output"))) find("#output").value = recall("output");
    find("#add-beam").hidden = this.#isAdding || this.list.some((output) => lastCall(output.chain).name === "beam");
    for (const verb of ["Reset", "Remove"]) {
      const button = find(`#${verb.toLowerCase()}-output`);
      setText(Object.assign(button, { disabled: !this.selected }), `${verb} ${this.selected?.name ?? ""}`);
    }
    if (this.#calibration) setText(find("#use-calibration"), `Use ${this.#calibration.name} in ${this.selected?.name}`);
    this.#showLegend();
  }

  #showLegend() {
    const names = this.tables.filter((output) => this.columnsOf(output).includes("x")).map((output) => output.name);
    const legend = find("#legend");
    const state = names.map((name) => name + this.colourOf(name)).join();
    if (legend.state === state) return;
    legend.state = state;
    const labels = names.map((name) => {
      const box = make("input", { type: "checkbox", name, checked: !this.#hidden.has(name) });
      box.onchange = () => {
        this.#hidden[box.checked ? "delete" : "add"](name);
        remember("hide", [...this.#hidden].join() || null);
        this.onChoice();
      };
      const label = make("label", {}, box, ` ${name}`);
      label.style.color = this.colourOf(name);
      return label;
    });
    legend.replaceChildren(...labels);
  }

  #size() {
    return this.raw ? [this.raw.width, this.raw.height] : [64, 64];
  }

  // Adds an output for this stream alone, and returns its name. Without a name it is called after its stage.
  async add(call, name) {
    const stage = call.split(" ")[0];
    for (let number = 1; !name; number++) {
      const candidate = number > 1 ? `${stage}-${number}` : stage;
      if (!this.#names.includes(candidate)) name = candidate;
    }
    const needsGray = stage !== "copy" && (this.raw?.channels > 1 || this.raw?.type.startsWith("Bayer"));
    await change("add", { output: name, stream: this.stream }, needsGray ? `gray | ${call}` : call);
    await this.refresh();
    return name;
  }

  async #addAndSelect(call, name) {
    this.#isAdding = find("#add-beam").hidden = true;
    name = await this.add(call, name).finally(() => (this.#isAdding = false));
    if (this.named(name)) this.select(name);
  }

  async remove(output) {
    if (confirm(`Remove the output ${output}? It ends for everyone who reads it.`)) await change("remove", { output });
  }

  // Shows the daemon's report or its refusal. Returns whether the work was done.
  async #report(work, meanwhile = "") {
    const report = Object.assign(find("#report"), { className: "" });
    setText(report, meanwhile);
    try {
      setText(report, (await work())?.report ?? "");
    } catch (refusal) {
      setText(Object.assign(report, { className: "bad" }), refusal.message);
    }
    if (report.textContent) report.scrollIntoView({ block: "nearest" });
    await this.refresh();
    return !report.className;
  }

  async #calibrate(kind) {
    const query = { kind, stream: this.stream, frames: find("#calibration-frames").value };
    const buttons = ["#take-dark", "#take-flat"].map((id) => Object.assign(find(id), { disabled: true }));
    find("#use-calibration").hidden = true;
    this.#calibration = { kind, name: `${query.stream}-${kind}` };
    const done = await this.#report(() => change("calibrate", query), `Averaging ${query.frames} frames…`);
    find("#use-calibration").hidden = !done;
    for (const button of buttons) button.disabled = false;
  }

  // A new flatfield follows the first stage if that is a crop, which is faster, and otherwise comes first.
  async #useCalibration() {
    const { kind, name } = this.#calibration;
    const calls = parseChain(this.selected.chain);
    const has = calls.some((call) => call.name === "flatfield");
    if (!has) calls.splice(+(calls[0].name === "crop"), 0, { text: `flatfield ${kind}=${name}` });
    await change("set", { output: this.selected.name }, has ? `flatfield:1.${kind}=${name}` : joinChain(calls));
    find("#use-calibration").hidden = true;
  }
}
