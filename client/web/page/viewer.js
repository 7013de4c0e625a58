// The two panes, which share one zoom and one pointer. Positions are in pixels of the raw frame.
import { colour, clearedContext, find, make, formatNumber, setText } from "./dom.js";
import { SIDES } from "./server.js";

const SCALE_MAX = 96;
const TINT = 0x47b5ff; // the accent colour, with red in the lowest byte
const KEYS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

// With `tinted`, brightness becomes opacity.
function paint(canvas, { bytes, columns, rows, channels }, tinted) {
  if (!columns || !rows) return;
  if (canvas.image?.width !== columns || canvas.image?.height !== rows) {
    Object.assign(canvas, { width: columns, height: rows, image: new ImageData(columns, rows) });
  }
  const words = new Int32Array(canvas.image.data.buffer);
  const step = channels >> 1;
  for (let i = 0, at = 0; i < words.length; i++, at += channels) {
    words[i] = tinted
      ? (bytes[at + step] << 24) | TINT
      : (255 << 24) | (bytes[at + 2 * step] << 16) | (bytes[at + step] << 8) | bytes[at];
  }
  canvas.getContext("2d").putImageData(canvas.image, 0, 0);
}

export class Viewer {
  #canvases = SIDES.map((side) => find(`#${side} canvas`));
  #layers = SIDES.map(() => make("canvas"));
  #picture = null;
  #position = null; // the centre and scale; null fits the frame
  #pointer = null;
  #overlaid = false;
  #due = false;
  #painted = false;

  // `onMove` is called when the query has changed.
  constructor(onMove) {
    this.onMove = onMove;
    find("#overlay").onclick = () => this.#toggleOverlay();
    find("#zoom-fit").onclick = () => this.#move(null);
    find("#zoom-one").onclick = () => this.#zoom(1 / this.#viewport().scale);
    find("#zoom-in").onclick = () => this.#zoom(2);
    find("#zoom-out").onclick = () => this.#zoom(0.5);
    for (const canvas of this.#canvases) this.#listen(canvas);
    new ResizeObserver(() => this.#move(this.#position)).observe(this.#canvases[1]);
  }

  show(picture) {
    const before = String(this.#extent());
    this.#picture = picture;
    this.#painted = false;
    if (picture && String(this.#extent()) !== before) this.#move(null);
    this.#redraw();
  }

  // Returns the query for the server. It includes a margin, so that the edges stay filled while the user
  // drags.
  query() {
    const { left, top, width, height, scale } = this.#viewport();
    const margin = this.#position ? 0.1 : 0;
    const query = { step: Math.max(1, Math.round(1 / (scale * devicePixelRatio))) };
    if (this.#pointer) [query.probe_x, query.probe_y] = this.#pointer.map(Math.floor);
    if (!this.#position) return query;
    return {
      ...query,
      x: left - margin * width,
      y: top - margin * height,
      width: (1 + 2 * margin) * width,
      height: (1 + 2 * margin) * height,
    };
  }

  #extent() {
    // A rotated or remapped result can reach past the raw frame.
    const sides = [this.#picture?.raw, this.#picture?.result].filter(Boolean);
    if (!sides.length) return [1024, 1024];
    return [
      Math.max(...sides.map((side) => side.origin_x + side.width * side.binning)),
      Math.max(...sides.map((side) => side.origin_y + side.height * side.binning)),
    ];
  }

  #viewport() {
    const across = this.#canvases[1].clientWidth || 1;
    const down = this.#canvases[1].clientHeight || 1;
    const [wide, high] = this.#extent();
    const fit = Math.min(across / wide, down / high);
    const { x, y, scale } = this.#position ?? { x: wide / 2, y: high / 2, scale: fit };
    const [width, height] = [across / scale, down / scale];
    return { x, y, scale, fit, width, height, left: x - width / 2, top: y - height / 2 };
  }

  #move(position) {
    const [wide, high] = this.#extent();
    const within = (value, side) => Math.min(Math.max(value, 0.5), side - 0.5);
    this.#position = position && { ...position, x: within(position.x, wide), y: within(position.y, high) };
    this.#redraw();
    this.onMove();
  }

  // The point `about` stays where it is.
  #zoom(factor, about) {
    const { x, y, scale, fit } = this.#viewport();
    const next = Math.min(Math.max(scale * factor, Math.min(fit, 1)), Math.max(SCALE_MAX, fit));
    const [fixedX, fixedY] = about ?? [x, y];
    const share = scale / next;
    const centre = { x: fixedX + (x - fixedX) * share, y: fixedY + (y - fixedY) * share };
    this.#move(next === fit ? null : { ...centre, scale: next });
  }

  #pan(right, down) {
    const { x, y, scale } = this.#viewport();
    this.#move({ x: x + right, y: y + down, scale });
  }

  #point(place) {
    this.#pointer = place;
    this.#move(this.#position);
  }

  #listen(canvas) {
    const placeOf = (event) => {
      const { left, top, scale } = this.#viewport();
      return [left + event.offsetX / scale, top + event.offsetY / scale];
    };
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      this.#point(placeOf(event));
    };
    canvas.onpointermove = (event) => {
      const place = placeOf(event);
      if (!canvas.hasPointerCapture(event.pointerId) || !this.#pointer) this.#point(place);
      else this.#pan(this.#pointer[0] - place[0], this.#pointer[1] - place[1]);
    };
    canvas.onpointerleave = (event) => event.pointerType === "mouse" && this.#point(null);
    canvas.ondblclick = (event) => this.#zoom(4, placeOf(event));
    canvas.onwheel = (event) => {
      event.preventDefault();
      this.#zoom(2 ** (-event.deltaY / (event.deltaMode ? 8 : 250)), placeOf(event));
    };
    canvas.onkeydown = (event) => {
      const direction = KEYS[event.key];
      if (!direction) return;
      event.preventDefault();
      const pixels = event.shiftKey ? 1 : Math.ceil(32 / this.#viewport().scale);
      this.#pan(...direction.map((sign) => sign * pixels));
      this.#point([this.#position.x, this.#position.y]);
    };
  }

  #toggleOverlay() {
    this.#overlaid = !this.#overlaid;
    this.#painted = false;
    find("#overlay").setAttribute("aria-pressed", this.#overlaid);
    find("#raw").hidden = this.#overlaid;
    this.#redraw();
  }

  #redraw() {
    if (this.#due) return;
    this.#due = true;
    requestAnimationFrame(() => {
      this.#due = false;
      this.#draw();
    });
  }

  #draw() {
    const viewport = this.#viewport();
    const sides = SIDES.map((name) => this.#picture?.[name]);
    const contexts = this.#canvases.map((canvas) => clearedContext(canvas).context);
    sides.forEach((side, index) => {
      const table = index ? this.#picture?.table : undefined;
      const caption = side ? `${side.width} × ${side.height} ${side.type}` : table && `table of ${table.rows} ${table.rows === 1 ? "row" : "rows"}`;
      setText(find(`#${SIDES[index]} span`), caption ?? (this.#picture ? "none for this frame" : ""));
      if (!side?.columns || !side.rows) return;
      if (!this.#painted) paint(this.#layers[index], side, this.#overlaid && index);
      this.#drawSide(contexts[this.#overlaid ? 1 : index], this.#layers[index], side, viewport);
    });
    this.#painted = true;
    this.#drawPoints(contexts[this.#overlaid ? 1 : 0], viewport);
    for (const context of contexts) this.#drawPointer(context, viewport);
    setText(find("#result b"), `${this.#picture?.table ? "Result" : "Filtered"}${this.#overlaid ? " over raw" : ""}`);
    setText(find("#zoom"), this.#picture ? `${formatNumber(100 * viewport.scale)}%` : "");
    const values = SIDES.map((name, i) => `${name} ${sides[i]?.probe?.join(" ") ?? "–"}`);
    const probed = this.#pointer && sides.some((side) => side?.probe);
    const [x, y] = this.#picture?.probed ?? [];
    setText(find("#pointer"), probed ? [`x ${x}  y ${y}`, ...values].join("   ") : "");
  }

  #drawSide(context, layer, side, { left, top, scale }) {
    const size = side.binning * scale;
    const x = (side.origin_x - left) * scale;
    const y = (side.origin_y - top) * scale;
    const shown = side.step * size;
    context.imageSmoothingEnabled = size < 2;
    context.drawImage(layer, x + side.x * size, y + side.y * size, side.columns * shown, side.rows * shown);
    if (this.#picture.table || side.centroid_x === undefined || side === (this.#overlaid && this.#picture.result)) return;
    const centre = [x + (side.centroid_x + 0.5) * size, y + (side.centroid_y + 0.5) * size];
    context.fillStyle = colour("cool");
    context.fillRect(centre[0] - 7, centre[1] - 0.5, 14, 1);
    context.fillRect(centre[0] - 0.5, centre[1] - 7, 1, 14);
  }

  // Marks a table's positions. The crosses are small if there are many.
  #drawPoints(context, { left, top, scale }) {
    const points = this.#picture?.table?.points ?? [];
    const arm = points.length > 200 ? 2 : 8;
    context.fillStyle = colour("accent");
    for (let i = 0; i < points.length; i += 2) {
      const [x, y] = [(points[i] + 0.5 - left) * scale, (points[i + 1] + 0.5 - top) * scale];
      context.fillRect(x - arm, y - 1, 2 * arm, 2);
      context.fillRect(x - 1, y - arm, 2, 2 * arm);
    }
  }

  #drawPointer(context, { left, top, scale }) {
    if (!this.#pointer || !this.#picture) return;
    const [x, y] = this.#pointer.map((value) => Math.floor(value) + 0.5);
    const size = Math.max(scale, 7);
    context.strokeStyle = colour("good");
    context.strokeRect((x - left) * scale - size / 2, (y - top) * scale - size / 2, size, size);
  }
}
