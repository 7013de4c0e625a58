// Lets the user draw, drag and delete shapes on the raw frame, by mouse and by keyboard. Changes are sent while a
// shape moves.
import { recallNumbers, remember } from "./address.js";
import { keepsPositions } from "./chain_text.js";
import { clamp, colour, find, setText } from "./dom.js";
import { ADDING } from "./outputs.js";
import { change, coalesced } from "./server.js";
import * as shapes from "./shapes.js";
import { ARROWS } from "./viewer.js";

const KINDS = ["crop", "window", "caliper", "target"];
const WHOLE = -1;

// A new window or caliper has no output at first, and a `serial` number instead.
const idOf = (shape) => shape && [shape.kind, shape.output?.name ?? shape.serial, shape.index].join();

export class Editor {
  target = recallNumbers("target", 2);
  #tool = null; // the kind of shape that the next press draws
  #selected = null; // the id of a shape
  #handle = WHOLE;
  #draft = null; // the shape that the user is changing
  #drafts = new Set(); // shapes as the user has them, until the daemon has them too
  #unsent = new Set();
  #serial = 0;
  #grab = null; // while the mouse holds the draft: where it began, and the draft's points then

  // `outputs` is the page's Outputs. Set `viewer` before use.
  constructor(outputs) {
    this.outputs = outputs;
    for (const kind of KINDS) {
      find(`#draw-${kind}`).onclick = () => {
        this.#choose(this.#tool === kind ? null : kind, null);
        find("#raw canvas").focus({ preventScroll: true });
      };
    }
  }

  #shapes() {
    const { selected, drawn } = this.outputs;
    const all = [
      ...(this.target ? [{ kind: "target", points: [this.target] }] : []),
      ...drawn.flatMap(shapes.measuringShapes),
      ...[...new Set([selected, ...drawn])].flatMap((output) => (output ? shapes.cropShape(output, this.viewer.size) : [])),
    ];
    const ids = [...this.#drafts].map(idOf);
    return [...this.#drafts, ...all.filter((shape) => !ids.includes(idOf(shape)))];
  }

  #editable() {
    return this.#shapes().filter((shape) => shape.kind === "target" || this.outputs.mayChange);
  }

  #selection() {
    return this.#editable().find((shape) => idOf(shape) === this.#selected);
  }

  draw(pane) {
    for (const output of this.outputs.drawn) shapes.drawGrid(pane, output, this.outputs.colourOf(output.name));
    for (const shape of this.#shapes()) {
      const isImage = shape.output && !this.outputs.columnsOf(shape.output);
      const own = shape.kind === "target" ? colour("good") : isImage ? colour("text") : this.outputs.colourOf(shape.output?.name);
      shapes.drawShape(pane, shape, own, idOf(shape) === this.#selected ? this.#handle : undefined);
    }
  }

  #choose(tool, shape, handle = WHOLE) {
    [this.#tool, this.#selected, this.#handle] = [tool, idOf(shape), handle];
    for (const kind of KINDS) find(`#draw-${kind}`).ariaPressed = kind === tool;
    const keys = shape?.kind === "target" ? "" : " H picks an end or a corner,";
    if (tool) this.#say(`${tool === "target" ? "Click" : "Drag"} on the raw frame, or press Enter to put the ${tool} in the middle.`);
    else this.#say(shape ? `Arrows move the ${shape.kind},${keys} N selects the next, Delete removes it.` : "");
    this.viewer.redraw();
  }

  #say(text, className = "") {
    setText(Object.assign(find("#hint"), { className }), text.replace(/>>|<</g, ""));
  }

  #hold(shape) {
    this.#drafts.add((this.#draft = shape));
  }

  #create(points) {
    const kind = this.#tool;
    const shape = { kind, output: kind === "crop" ? this.outputs.selected : undefined };
    if (kind === "window" || kind === "caliper") shape.serial = ++this.#serial;
    shape.points = points.slice(0, kind === "target" ? 1 : 2).map((point) => shapes.snap(shape, point, this.viewer.size));
    this.#hold(shape);
    this.#choose(null, shape);
  }

  // Moves the draft, or one of its handles, from where `points` were. The shape stays inside the frame.
  #shift(points, by) {
    const draft = this.#draft;
    const { size } = this.viewer;
    const owners = shapes.handlesOf(draft)[this.#handle]?.owners;
    const edge = shapes.isRectangle(draft) ? 0.5 : 0;
    by = by.map((distance, axis) => {
      const values = points.map((point) => point[axis]);
      return owners ? distance : clamp(distance, -edge - Math.min(...values), size[axis] - 1 + edge - Math.max(...values));
    });
    draft.points = points.map((point, i) => {
      const moved = point.map((value, axis) => (!owners || owners[axis] === i ? value + by[axis] : value));
      return shapes.snap(draft, moved, size);
    });
    this.viewer.redraw();
  }

  #find(place, reach) {
    const editable = this.#editable();
    for (const shape of editable) {
      const isNear = (handle) => Math.hypot(handle.place[0] - place[0], handle.place[1] - place[1]) < reach;
      const handle = shapes.handlesOf(shape).findIndex(isNear);
      if (handle >= 0) return { shape, handle };
    }
    const shape = editable.find((each) => shapes.distanceToOutline(each, place) < reach * (each.kind === "target" ? 2 : 1));
    return shape && { shape, handle: WHOLE };
  }

  cursorAt(place, reach) {
    const found = !this.#tool && this.#find(place, reach);
    return found ? (found.handle === WHOLE ? "move" : "grab") : "";
  }

  // Returns whether the press belongs to a shape. If it does, `drag` and `release` follow.
  press(place, reach) {
    const isNew = Boolean(this.#tool);
    const found = !isNew && this.#find(place, reach);
    if (isNew) this.#create([place, place]);
    else this.#choose(null, found?.shape, found?.handle);
    if (!isNew && !found) return false;
    if (isNew) this.#handle = 0;
    else this.#hold(found.shape);
    this.#grab = { place, points: this.#draft.points, isNew };
    return true;
  }

  // A new shape is sent only once it is complete.
  drag(place) {
    const { points, isNew } = this.#grab;
    this.#shift(points, place.map((value, axis) => value - this.#grab.place[axis]));
    if (!isNew) this.#store();
  }

  release() {
    const { isNew } = this.#grab;
    this.#grab = null;
    this.#handle = WHOLE;
    if (isNew) this.#store();
    this.#send();
  }

  // Returns whether the key was for the editor.
  key(event) {
    const key = event.key.toLowerCase();
    const shape = this.#selection();
    if (this.#grab) return true;
    if (key === "enter" && this.#tool) {
      this.#createInMiddle();
    } else if (key === "escape" && (this.#tool || shape)) {
      this.#choose(null, null);
    } else if (key === "n") {
      const all = this.#editable();
      this.#choose(null, all[all.findIndex((each) => idOf(each) === this.#selected) + 1]);
    } else if (key === "h" && shape) {
      this.#choose(null, shape, ((this.#handle + 2) % (Math.min(shapes.handlesOf(shape).length, 2) + 1)) - 1);
    } else if (ARROWS[event.key] && shape) {
      this.#hold(shape);
      this.#shift(shape.points, ARROWS[event.key].map((sign) => sign * (event.shiftKey ? 1 : 10)));
      this.#store();
    } else if ((key === "delete" || key === "backspace") && shape) {
      this.#delete(shape);
    } else {
      return false;
    }
    return true;
  }

  #createInMiddle() {
    const { x, y } = this.viewer.viewport();
    const [left, top, right, bottom] = this.viewer.visible();
    const [across, down] = [right - left, bottom - top].map((side, axis) => Math.min(side, this.viewer.size[axis]) / 4);
    const [dx, dy] = { target: [0, 0], caliper: [across, 0] }[this.#tool] ?? [across, down];
    this.#create([-1, 1].map((sign) => [x + sign * dx, y + sign * dy]));
    this.#store();
  }

  setTarget(target) {
    this.target = target;
    remember("target", target);
    this.onTarget();
  }

  #store() {
    if (this.#draft.kind === "target") this.setTarget(this.#draft.points[0]);
    else if (!shapes.isTooSmall(this.#draft)) this.#unsent.add(this.#draft);
    this.#send();
  }

  // A new window joins the selected output, or else the first one that has a list of windows.
  async #write(shape) {
    const { outputs } = this;
    const hasList = (output) => output && shapes.listedWindows(output).length && keepsPositions(output.chain);
    const output = shape.output ? outputs.named(shape.output.name) : shape.kind === "window" && [outputs.selected, ...outputs.drawn].find(hasList);
    const index = shape.kind === "window" ? (shape.index ?? (output ? shapes.listedWindows(output).length / 4 : 0)) : undefined;
    let name = shape.output?.name ?? output?.name;
    if (name) {
      await change("set", { output: name }, shapes.editFor({ ...shape, output: output ?? shape.output, index }, false));
      await outputs.refresh();
    } else {
      this.#say(ADDING);
      name = await outputs.add(shapes.callFor(shape));
    }
    const wasSelected = this.#selected === idOf(shape);
    Object.assign(shape, { output: outputs.named(name), index });
    if (wasSelected) this.#choose(null, shape, this.#handle);
    else if (find("#hint").textContent === ADDING) this.#say("");
  }

  #send = coalesced(async () => {
    for (const shape of this.#unsent) {
      this.#unsent.delete(shape);
      if (!shapes.isTooSmall(shape)) await this.#write(shape).catch((refusal) => this.#say(refusal.message, "bad"));
    }
    this.#drafts = new Set(this.#grab ? [this.#draft] : []);
    this.viewer.redraw();
  });

  async #delete(shape) {
    this.#choose(null, null);
    if (shape.kind === "target") return this.setTarget(null);
    if (!shape.output) return;
    const edit = shapes.editFor(shape, true);
    const done = edit ? change("set", { output: shape.output.name }, edit) : this.outputs.remove(shape.output.name);
    await done.catch((refusal) => this.#say(refusal.message, "bad"));
    await this.outputs.refresh();
  }
}
