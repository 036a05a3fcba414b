// The list to review: doubtful numbers first, the least confident at the top.

import { arrange, byId } from "./dom.js";
import { pile, wantsLook } from "./pile.js";
import { Row } from "./row.js";

const BATCH = 60; // rows are made as they are scrolled to

export class Queue {
  current = null; // the id of the number last in focus
  #order = [];
  #ranks = new Map();
  #rows = new Map();
  #length = BATCH;

  constructor(onEnter) {
    this.onEnter = onEnter;
    new IntersectionObserver(([end]) => {
      if (!end.isIntersecting || this.#length >= this.#order.length) return;
      this.#length += BATCH;
      this.show();
    }).observe(byId("queue-end"));
  }

  get first() {
    return this.#order[0];
  }

  show() {
    // A row stays where it is while in focus and once checked, so the list does not jump under the cursor.
    const ranks = pile.numbers.map((number) => {
      const rank = number.checked ? 4 : number.confidence + (number.review ? 0 : 2);
      const stays = number.checked || document.activeElement === this.#rows.get(number.id)?.input;
      return [number.id, (stays ? this.#ranks.get(number.id) : null) ?? rank];
    });
    this.#ranks = new Map(ranks);
    this.#order = pile.numbers.toSorted((one, other) => this.#ranks.get(one.id) - this.#ranks.get(other.id));
    this.#length = Math.max(this.#length, this.#place(this.current) + BATCH / 2);
    const shown = this.#order.slice(0, this.#length);
    this.#rows = new Map(shown.map((number) => [number.id, this.#rows.get(number.id) ?? new Row(number, this)]));
    for (const number of shown) {
      this.#rows.get(number.id).show(number);
      this.#rows.get(number.id).element.ariaCurrent = number.id === this.current;
    }
    arrange(byId("queue"), [...this.#rows.values()].map((row) => row.element));
  }

  focus(number) {
    if (!number) return;
    this.current = number.id;
    this.show();
    const row = this.#rows.get(number.id);
    row.input.focus({ preventScroll: true });
    row.element.scrollIntoView({ block: "nearest" });
  }

  entered(number) {
    this.current = number.id;
    this.onEnter(number);
  }

  step(from, distance) {
    this.focus(this.#order[this.#place(from.id) + distance]);
  }

  /** Go to the next number that wants a look, wherever it is, or else to the next unchecked one, or else to the CSV. */
  advance(from) {
    const place = this.#place(from.id);
    const ahead = [...this.#order.slice(place + 1), ...this.#order.slice(0, place)];
    const next = ahead.find(wantsLook) ?? ahead.find((number) => !number.checked);
    if (next) this.focus(next);
    else byId("csv").focus();
  }

  #place(id) {
    return this.#order.findIndex((number) => number.id === id);
  }
}
