// A canvas to write on. It keeps strokes, not pixels, so it can undo them and redraw at any size.

const PEN = 1 / 42; // of an empty pad's height, which is the unit of every length here
const MARGIN = 1 / 6;
const SENT_HEIGHT = 128; // pixels to a unit; the network takes lines 32 high, so more would only cost time

export class Pad {
  strokes = [];
  #pointer = null;
  #view = { left: 0, top: 0, height: 1 }; // the part of the paper that the canvas shows

  constructor(canvas, onChange) {
    this.canvas = canvas;
    this.onChange = onChange;
    canvas.onpointerdown = (event) => {
      if (event.button !== 0 || (this.#pointer !== null && event.pointerType !== "pen")) return; // a resting palm
      this.#pointer = event.pointerId;
      canvas.setPointerCapture(event.pointerId);
      this.strokes.push([]);
      this.#extend([event]);
    };
    canvas.onpointermove = (event) => {
      if (event.pointerId !== this.#pointer) return;
      const skipped = event.getCoalescedEvents?.() ?? [];
      this.#extend(skipped.length ? skipped : [event]);
    };
    canvas.onlostpointercapture = (event) => {
      if (event.pointerId === this.#pointer) this.#pointer = null;
    };
    // Otherwise a quick stroke counts as a fling, and the browser spends the next tap on stopping it.
    canvas.addEventListener("touchstart", (event) => event.preventDefault(), { passive: false });
    new ResizeObserver(() => this.#fit()).observe(canvas);
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.#show();
  }

  keepFirst(count) {
    this.strokes = this.strokes.slice(0, Math.max(0, count));
    this.#pointer = null;
    if (this.strokes.length) this.#show();
    else this.#fit();
    this.onChange();
  }

  /** The written part of the pad as a PGM file, black on white. Blank paper would only take time to read. */
  picture() {
    const [left, top, width, height] = this.#written(MARGIN).map((length) => Math.round(length * SENT_HEIGHT));
    const sheet = new OffscreenCanvas(width, height);
    const pen = sheet.getContext("2d", { willReadFrequently: true });
    pen.fillStyle = "white";
    pen.fillRect(0, 0, width, height);
    pen.setTransform(SENT_HEIGHT, 0, 0, SENT_HEIGHT, -left, -top);
    this.#paint(pen, "black");
    // Not a PNG: browsers put off encoding one until they are idle, which they are not while the pen moves.
    const { data } = pen.getImageData(0, 0, width, height);
    const header = new TextEncoder().encode(`P5 ${width} ${height} 255\n`);
    const file = new Uint8Array(header.length + width * height);
    file.set(header);
    for (let pixel = 0; pixel < width * height; pixel++) file[header.length + pixel] = data[4 * pixel];
    return file;
  }

  /** The left, top, width and height of all the strokes, with a margin. */
  #written(margin) {
    const [[left, width], [top, height]] = [0, 1].map((axis) => {
      const places = Float64Array.from(this.strokes.flat(), (point) => point[axis]).sort();
      return [places[0] - margin, places.at(-1) - places[0] + 2 * margin];
    });
    return [left, top, width, height];
  }

  #extend(events) {
    const [frame, view] = [this.canvas.getBoundingClientRect(), this.#view];
    const along = (pixels, most) => (Math.min(Math.max(pixels, 0), most) * view.height) / frame.height;
    for (const { clientX, clientY } of events) {
      const point = [view.left + along(clientX - frame.left, frame.width), view.top + along(clientY - frame.top, frame.height)];
      this.strokes.at(-1).push(point);
    }
    this.#show();
    this.onChange();
  }

  /** Where the canvas has become too small for the drawing, show that smaller and in the middle. */
  #fit() {
    const { canvas } = this;
    this.#view = { left: 0, top: 0, height: 1 };
    if (!canvas.clientHeight) return; // another view is shown
    canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
    canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
    const aspect = canvas.width / canvas.height;
    const [left, top, width, height] = this.strokes.length ? this.#written(2 * PEN) : [0, 0, 0, 0];
    if (left < 0 || top < 0 || left + width > aspect || top + height > 1) {
      const shown = Math.max(1, height, width / aspect);
      this.#view = { left: left + (width - shown * aspect) / 2, top: top + (height - shown) / 2, height: shown };
    }
    this.#show();
  }

  #show() {
    const [pen, scale] = [this.canvas.getContext("2d"), this.canvas.height / this.#view.height];
    pen.resetTransform();
    pen.clearRect(0, 0, this.canvas.width, this.canvas.height);
    pen.setTransform(scale, 0, 0, scale, -scale * this.#view.left, -scale * this.#view.top);
    this.#paint(pen, getComputedStyle(this.canvas).color);
  }

  #paint(pen, colour) {
    Object.assign(pen, { lineWidth: PEN, lineCap: "round", lineJoin: "round", strokeStyle: colour, fillStyle: colour });
    for (const points of this.strokes) {
      pen.beginPath();
      pen.arc(...points[0], 0.55 * PEN, 0, 2 * Math.PI); // a tap is a decimal point
      pen.fill();
      pen.beginPath();
      pen.moveTo(...points[0]);
      points.forEach(([x, y], index) => {
        const [nextX, nextY] = points[index + 1] ?? [x, y];
        pen.quadraticCurveTo(x, y, (x + nextX) / 2, (y + nextY) / 2);
      });
      pen.stroke();
    }
  }
}
