// The pile as a list of numbers: the doubtful ones first, the least confident at the top.

import { byId, make, percent } from "../dom.js";
import { cropAddress } from "./pictures.js";
import { allItems, draftOf, pile, stateOf } from "./pile.js";
import { Rows } from "./visible-rows.js";
import { pageLabel, warnings } from "./captions.js";

const LINGER = 60; // milliseconds that a row must stay before its crop is fetched, so that a flick costs nothing

export class List {
  element = byId("list");
  order = [];
  #currentId = null;
  #revision = null;
  #pinned = new Map();
  #rows = new Rows(this.element, byId("list-rows"), (item, element) => this.#row(item, element));

  constructor(onPick) {
    this.onPick = onPick;
  }

  update() {
    if (pile.revision === this.#revision) return;
    this.#revision = pile.revision;
    this.order = allItems();
    for (const item of this.order) item.rank = this.#rank(item);
    this.order.sort((one, other) => one.rank - other.rank);
  }

  show(current) {
    const moved = current?.id !== this.#currentId;
    this.#currentId = current?.id;
    if (current) this.#pinned.set(current.id, current.rank);
    this.#rows.show(this.order);
    if (moved && current) this.#rows.reveal(this.order.indexOf(current));
  }

  step(from, rows) {
    return rows ? (this.order[this.order.indexOf(from) + rows] ?? from) : null;
  }

  /** A row stays where it is while in hand and once checked, so the list does not jump under the cursor. */
  #rank(item) {
    const pinned = (item.checked || item.id === this.#currentId) && this.#pinned.get(item.id);
    if (typeof pinned === "number") return pinned;
    if (item.isPage && item.review) return 1.5;
    return item.review ? item.confidence : item.checked ? 4 : 2 + item.confidence;
  }

  #row(item, element = this.#newRow(item)) {
    element.ariaSelected = item.id === this.#currentId;
    const said = warnings(item).map(([, text]) => text).join("; ");
    const text = draftOf(item) ?? item.text;
    if (element.item === item && element.shown === text + said) return element;
    Object.assign(element, { item, shown: text + said, onclick: () => this.onPick(item) });
    element.dataset.state = stateOf(item);
    const nothing = item.isPage ? "whole page" : item.isNew ? "new box" : item.checked ? "not a number" : "empty";
    const reading = text ? make("b", {}, text) : make("i", {}, nothing);
    reading.style.setProperty("--letters", text.length || 1);
    const score = item.checked ? "✓" : item.confidence > 0 ? percent(item.confidence) : "";
    const note = said ? make("span.flag", { title: said }, said) : pageLabel(item.page);
    element.replaceChildren(element.firstChild, reading, make("span.score", {}, score), note);
    return element;
  }

  #newRow(item) {
    const crop = make("img", { alt: "" });
    setTimeout(() => crop.isConnected && crop.setAttribute("src", cropAddress(item)), LINGER);
    return make("div", { role: "option" }, make("span.crop", {}, crop));
  }
}
