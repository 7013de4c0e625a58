// The two panes, which share one zoom and one pointer. Positions are in pixels of the raw frame, with pixel
// centres at whole numbers, as in the tables.
import { recallNumbers, remember, rememberControl } from "./address.js";
import { keepsPositions } from "./chain_text.js";
import { COLOUR_MAPS, drawColourBar, paint } from "./colour_maps.js";
import { clamp, clearedContext, colour, find, formatNumber, make, setOptions, setText } from "./dom.js";
import { SIDES } from "./server.js";

const SCALE_MAX = 96;
const CLICK_PIXELS = 4; // a press that moves less is a click
export const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const apply = (matrix, [x, y]) => [matrix.a * x + matrix.c * y + matrix.e, matrix.b * x + matrix.d * y + matrix.f];
const mappingOf = ({ mapping: [a, b, c, d, e, f] }) => new DOMMatrix([a, d, b, e, c, f]);

export class Viewer {
  #canvases = SIDES.map((side) => find(`#${side} canvas`));
  #layers = SIDES.map(() => make("canvas"));
  #picture = null;
  #position = recallNumbers("view", 3); // the centre's x and y, and the scale; null fits the frame
  #hover = null;
  #pinned = recallNumbers("probe", 2); // where the pointer stays while the mouse is elsewhere
  #due = false;
  #painted = false;
  #controls;
  #size = null; // of the last frame

  probedSide = "raw";
  showsCuts = false;
  showsTable = false; // in place of the second pane

  // `onMove` is called when the query has changed. `editor` sees the mouse and the keys first, and `drawMarks`
  // draws on top of the frame.
  constructor(onMove, editor, drawMarks) {
    Object.assign(this, { onMove, editor, drawMarks });
    setOptions(find("#colours"), Object.keys(COLOUR_MAPS));
    const restyle = () => {
      this.show(this.#picture);
      onMove();
    };
    const ids = ["colours", "log", "saturation", "overlay"];
    this.#controls = Object.fromEntries(ids.map((id) => [id, rememberControl(find(`#${id}`), restyle)]));
    find("#zoom-fit").onclick = () => this.#move(null);
    find("#zoom-one").onclick = () => this.#zoom(1 / this.viewport().scale);
    find("#zoom-in").onclick = () => this.#zoom(2);
    find("#zoom-out").onclick = () => this.#zoom(0.5);
    this.#canvases.forEach((canvas, pane) => this.#listen(canvas, pane));
    new ResizeObserver(restyle).observe(this.#canvases[0]);
  }

  show(picture) {
    this.#picture = picture;
    this.#painted = false;
    find("#result").hidden = this.showsTable || this.#controls.overlay.checked;
    const size = picture?.raw && [picture.raw.width, picture.raw.height];
    const before = this.#size;
    this.#size = size ?? before;
    if (size && String(size) !== String(before)) this.#move(before ? null : this.#position);
    this.redraw();
  }

  get size() {
    return this.#size ?? [1024, 1024];
  }

  get pointer() {
    return (this.#hover ?? this.#pinned)?.map((value) => Math.floor(value + 0.5));
  }

  // Returns the query for the server. It includes a margin, so that the edges stay filled while the user
  // drags.
  query() {
    const { log, saturation } = this.#controls;
    const step = Math.max(1, Math.round(1 / (this.viewport().scale * devicePixelRatio)));
    const query = { step, log: +log.checked, saturation: +saturation.checked, cuts: +this.showsCuts };
    if (this.pointer) [query.probe_x, query.probe_y] = this.pointer;
    if (!this.#position) return query;
    const [left, top, right, bottom] = this.visible(0.1);
    return { ...query, x: left, y: top, width: right - left + 1, height: bottom - top + 1 };
  }

  // The left, top, right and bottom of what the panes show.
  visible(margin = 0) {
    const corners = this.#panes().flatMap((pane) => {
      const { clientWidth, clientHeight } = this.#canvases[pane];
      const inverse = this.#matrix(pane).inverse();
      return [-margin, 1 + margin].map((share) => apply(inverse, [share * clientWidth, share * clientHeight]));
    });
    return [Math.min, Math.max].flatMap((pick) => [0, 1].map((axis) => pick(...corners.map((corner) => corner[axis]))));
  }

  viewport() {
    const [wide, high] = this.#extent();
    const [across, down] = [this.#canvases[0].clientWidth || 1, this.#canvases[0].clientHeight || 1];
    const isTurned = this.#panes().some((pane) => !this.#turn(pane).a);
    const fit = Math.min(across / wide, down / high, ...(isTurned ? [across / high, down / wide] : []));
    const [x, y, scale] = this.#position ?? [(wide - 1) / 2, (high - 1) / 2, fit];
    return { x, y, scale: clamp(scale, Math.min(fit, 1), Math.max(SCALE_MAX, fit)), fit };
  }

  #panes() {
    return find("#result").hidden ? [0] : [0, 1];
  }

  // A rotated or remapped result can reach past the raw frame.
  #extent() {
    const result = this.#picture?.result;
    if (!result || (this.#size && keepsPositions(result.chain))) return this.size;
    return this.size.map((side, axis) => Math.max(this.#size ? side : 0, axis ? result.height : result.width));
  }

  // The second pane shows a mirrored or turned result as it is, so its axes differ from those of the frame.
  #turn(pane) {
    const [a, b, , d, e] = (pane && this.#picture?.result?.mapping.map(Math.sign)) || [1, 0, 0, 0, 1];
    return new DOMMatrix([a, b, d, e, 0, 0]);
  }

  // From the raw frame to a pane's CSS pixels.
  #matrix(pane) {
    const { x, y, scale } = this.viewport();
    const { clientWidth, clientHeight } = this.#canvases[pane];
    return new DOMMatrix([scale, 0, 0, scale, clientWidth / 2, clientHeight / 2]).multiply(this.#turn(pane)).translate(-x, -y);
  }

  #move(position) {
    const extent = this.#extent();
    this.#position = position?.map((value, i) => (i < 2 ? clamp(value, 0, extent[i] - 1) : value)) ?? null;
    remember("view", this.#position);
    this.redraw();
    this.onMove();
  }

  // The point `about` stays where it is.
  #zoom(factor, about) {
    const { x, y, scale, fit } = this.viewport();
    const next = clamp(scale * factor, Math.min(fit, 1), Math.max(SCALE_MAX, fit));
    const [fixedX, fixedY] = about ?? [x, y];
    const share = scale / next;
    this.#move(next === fit ? null : [fixedX + (x - fixedX) * share, fixedY + (y - fixedY) * share, next]);
  }

  #pan([right, down]) {
    const { x, y, scale } = this.viewport();
    this.#move([x + right, y + down, scale]);
  }

  #point(hover, pinned = this.#pinned) {
    [this.#hover, this.#pinned] = [hover, pinned];
    remember("probe", pinned?.map(Math.round) ?? null);
    this.redraw();
    this.onMove();
  }

  #listen(canvas, pane) {
    const placeOf = (event) => apply(this.#matrix(pane).inverse(), [event.offsetX, event.offsetY]);
    const reachOf = (event) => (event.pointerType === "mouse" ? 7 : 18) / this.viewport().scale;
    const editor = () => (pane ? null : this.editor);
    let press = null;
    canvas.onpointerdown = (event) => {
      if (event.button || !event.isPrimary) return;
      canvas.setPointerCapture(event.pointerId);
      const place = placeOf(event);
      press = { place, x: event.x, y: event.y, edits: editor()?.press(place, reachOf(event)) };
    };
    canvas.onpointermove = (event) => {
      if (!event.isPrimary) return;
      const place = placeOf(event);
      this.probedSide = SIDES[pane];
      if (press) press.hasMoved ||= Math.hypot(event.x - press.x, event.y - press.y) > CLICK_PIXELS;
      else canvas.style.cursor = editor()?.cursorAt(place, reachOf(event)) ?? "";
      if (press?.edits && press.hasMoved) this.editor.drag(place);
      if (press?.hasMoved && !press.edits) this.#pan(press.place.map((value, axis) => value - place[axis]));
      else this.#point(event.pointerType === "mouse" ? place : null);
    };
    canvas.onpointerup = canvas.onpointercancel = () => {
      if (press?.edits) this.editor.release();
      else if (press && !press.hasMoved) this.#point(this.#hover, press.place);
      press = null;
    };
    canvas.onpointerleave = () => this.#point(null);
    canvas.ondblclick = (event) => this.#zoom(4, placeOf(event));
    canvas.onwheel = (event) => {
      event.preventDefault();
      this.#zoom(2 ** (-event.deltaY / (event.deltaMode ? 8 : 250)), placeOf(event));
    };
    canvas.onkeydown = (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      if (this.editor.key(event)) return event.preventDefault();
      if (event.key === "Escape") this.#point(null, null);
      if (!ARROWS[event.key]) return;
      event.preventDefault();
      const pixels = event.shiftKey ? 1 : Math.ceil(32 / this.viewport().scale);
      this.#pan(apply(this.#turn(pane).inverse(), ARROWS[event.key]).map((sign) => sign * pixels));
      this.probedSide = SIDES[pane];
      this.#point(null, this.#position.slice(0, 2));
    };
  }

  redraw() {
    if (this.#due) return;
    this.#due = true;
    requestAnimationFrame(() => {
      this.#due = false;
      this.#draw();
    });
  }

  #draw() {
    const overlaid = this.#controls.overlay.checked;
    const colours = this.#controls.colours.value;
    const sides = SIDES.map((name) => this.#picture?.[name]);
    const panes = this.#panes().map((pane) => {
      const matrix = this.#matrix(pane);
      return { context: clearedContext(this.#canvases[pane]), matrix, scale: this.viewport().scale, place: (x, y) => apply(matrix, [x, y]) };
    });
    sides.forEach((side, index) => {
      const pane = panes[overlaid ? 0 : index];
      if (!pane || !side?.columns || !side.rows) return;
      if (!this.#painted) paint(this.#layers[index], side, overlaid && index ? null : colours);
      this.#drawImage(pane, this.#layers[index], side);
    });
    this.#painted = true;
    if (this.#picture) this.drawMarks(panes[0]);
    panes.forEach((pane, index) => {
      this.#drawPointer(pane);
      drawColourBar(find(`#${SIDES[index]} .colour-bar`), sides[index], colours);
    });
    this.#showText(sides);
  }

  #drawImage({ context, matrix, scale }, layer, side) {
    const { a, b, c, d, e, f } = matrix.multiply(mappingOf(side)).translate(side.x - 0.5, side.y - 0.5).scale(side.step);
    context.save();
    context.transform(a, b, c, d, e, f);
    context.imageSmoothingEnabled = scale * Math.hypot(side.mapping[0], side.mapping[1]) < 2;
    context.drawImage(layer, 0, 0);
    context.restore();
  }

  #drawPointer({ context, place, scale }) {
    if (!this.pointer || !this.#picture) return;
    const [x, y] = place(...this.pointer);
    const size = Math.max(scale, 7);
    Object.assign(context, { strokeStyle: colour("text"), fillStyle: "#fff6", lineWidth: 1 });
    context.strokeRect(x - size / 2, y - size / 2, size, size);
    if (!this.showsCuts) return;
    context.fillRect(0, Math.floor(y), context.canvas.clientWidth, 1);
    context.fillRect(Math.floor(x), 0, 1, context.canvas.clientHeight);
  }

  #showText(sides) {
    sides.forEach((side, index) => {
      const note = side && !keepsPositions(side.chain) ? ", in its own coordinates" : "";
      const caption = side ? `${side.width} × ${side.height} ${side.type}${note}` : "none for this frame";
      setText(find(`#${SIDES[index]} figcaption span`), this.#picture ? caption : "");
    });
    setText(find("#raw b"), this.#controls.overlay.checked && sides[1] ? "Filtered over raw" : "Raw");
    setText(find("#zoom"), this.#picture ? `${formatNumber(100 * this.viewport().scale)}%` : "");
    const values = SIDES.slice(0, this.showsTable ? 1 : 2).map((name, i) => `${name} ${sides[i]?.probe?.join(" ") ?? "–"}`);
    const probed = this.pointer && sides.some((side) => side?.probe);
    const [x, y] = this.#picture?.probed ?? [];
    setText(find("#pointer"), probed ? [`x ${x}  y ${y}`, ...values].join("   ") : "");
  }
}
