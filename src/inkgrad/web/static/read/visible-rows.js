// A long list of equally tall rows, of which only those in sight exist.

import { arrange } from "../dom.js";

const SPARE = 3; // rows beyond each edge

export class Rows {
  #rows = [];
  #elements = new Map();

  /** `draw` gets a row, which has an `id`, and the element that it had before, if any. It returns the element. */
  constructor(scroller, body, draw) {
    Object.assign(this, { scroller, body, draw });
    scroller.onscroll = () => this.show();
    new ResizeObserver(() => this.show()).observe(scroller);
  }

  get #height() {
    return parseFloat(getComputedStyle(this.body).getPropertyValue("--row"));
  }

  show(rows = this.#rows) {
    this.#rows = rows;
    const [{ scroller, body }, height] = [this, this.#height];
    body.style.height = `${rows.length * height}px`;
    const first = Math.max(0, Math.min(Math.floor(scroller.scrollTop / height), rows.length - 1) - SPARE);
    const shown = rows.slice(first, first + Math.ceil(scroller.clientHeight / height) + 2 * SPARE);
    body.style.paddingTop = `${first * height}px`;
    this.#elements = new Map(shown.map((row) => [row.id, this.draw(row, this.#elements.get(row.id))]));
    arrange(body, [...this.#elements.values()]);
  }

  /** Scroll as little as brings a row, and its neighbours if they fit, into sight. */
  reveal(index) {
    const [{ scroller, body }, height] = [this, this.#height];
    const room = scroller.clientHeight - body.offsetTop;
    const margin = room >= 3 * height ? height : 0;
    const [least, most] = [(index + 1) * height + margin - room, index * height - margin];
    scroller.scrollTop = Math.min(Math.max(scroller.scrollTop, least), most);
    this.show();
  }
}
