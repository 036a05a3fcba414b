// A canvas to write on. It keeps strokes, not pixels, so it can undo them and redraw at any size.

const PEN = 1 / 42; // of the pad's height, which is the unit of every length here
const MARGIN = 1 / 6;
const SENT_HEIGHT = 128; // pixels; the network takes lines 32 high, so more would only cost time

export class Pad {
  strokes = [];
  #pointer = null;

  constructor(canvas, onChange) {
    this.canvas = canvas;
    this.onChange = onChange;
    canvas.onpointerdown = (event) => {
      if (event.button !== 0 || (this.#pointer !== null && event.pointerType !== "pen")) return; // a resting palm
      canvas.setPointerCapture((this.#pointer = event.pointerId));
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
    new ResizeObserver(() => this.#fit()).observe(canvas);
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.#show();
  }

  keepFirst(count) {
    this.strokes = this.strokes.slice(0, Math.max(0, count));
    this.#pointer = null;
    this.#show();
    this.onChange();
  }

  /** The written part of the pad as a PGM file, black on white. Blank paper would only take time to read. */
  picture() {
    const [[left, width], [top, height]] = [this.canvas.width / this.canvas.height, 1].map((side, axis) => {
      const places = this.strokes.flat().map((point) => point[axis]).sort((one, other) => one - other);
      const [start, end] = [Math.max(places[0], 0) - MARGIN, Math.min(places.at(-1), side) + MARGIN];
      return [start, end - start].map((length) => Math.round(length * SENT_HEIGHT));
    });
    const sheet = new OffscreenCanvas(width, height);
    const pen = sheet.getContext("2d", { willReadFrequently: true });
    pen.fillStyle = "white";
    pen.fillRect(0, 0, width, height);
    pen.translate(-left, -top);
    this.#paint(pen, SENT_HEIGHT, "black");
    // Not a PNG: browsers put off encoding one until they are idle, which they are not while the pen moves.
    const { data } = pen.getImageData(0, 0, width, height);
    const header = new TextEncoder().encode(`P5 ${width} ${height} 255\n`);
    const file = new Uint8Array(header.length + width * height);
    file.set(header);
    for (let pixel = 0; pixel < width * height; pixel++) file[header.length + pixel] = data[4 * pixel];
    return file;
  }

  #extend(events) {
    const { left, top, height } = this.canvas.getBoundingClientRect();
    this.strokes.at(-1).push(...events.map((event) => [(event.clientX - left) / height, (event.clientY - top) / height]));
    this.#show();
    this.onChange();
  }

  #fit() {
    if (!this.canvas.clientHeight) return; // the other view is shown
    this.canvas.width = Math.round(this.canvas.clientWidth * devicePixelRatio);
    this.canvas.height = Math.round(this.canvas.clientHeight * devicePixelRatio);
    this.#show();
  }

  #show() {
    const pen = this.canvas.getContext("2d");
    pen.resetTransform();
    pen.clearRect(0, 0, this.canvas.width, this.canvas.height);
    this.#paint(pen, this.canvas.height, getComputedStyle(this.canvas).color);
  }

  #paint(pen, scale, colour) {
    pen.scale(scale, scale);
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
