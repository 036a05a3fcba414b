// One page with its boxes, above a strip of all the pages.

import { drag, isMeant, place, setSize, spanning, turn } from "../boxes.js";
import { arrange, byId, make, toggle } from "../dom.js";
import { pageAddress, picture } from "./pictures.js";
import { pile, stateOf } from "./pile.js";
import { pageLabel, pageName } from "./captions.js";

const upright = (page, box = [0, 0, 0, 0]) => turn(box, page.size, page.turned);

export class Viewer {
  page = null;
  #items = null;
  #currentId = null;
  #thumbnails = new Map();
  #boxes = new Map();

  /** `onPick` gets an item that was clicked, `onTurn` a page, and `onDraw` a page and a box dragged on it. */
  constructor({ onPick, onTurn, onDraw }) {
    Object.assign(this, { onPick, onTurn, onDraw });
    byId("sheet").onpointerdown = (event) => this.#drag(event);
    byId("mark").onclick = () => toggle(byId("mark"));
    byId("zoom").onclick = () => (toggle(byId("zoom")), this.#centre());
    byId("film").onkeydown = (event) => {
      const neighbour = { ArrowLeft: event.target.previousSibling, ArrowRight: event.target.nextSibling }[event.key];
      neighbour?.click();
      neighbour?.focus();
    };
  }

  show(page, currentId) {
    const turned = page.id !== this.page?.id;
    const moved = turned || currentId !== this.#currentId;
    [this.page, this.#currentId] = [page, currentId];
    byId("page-name").replaceChildren(pageLabel(page));
    arrange(byId("page"), [Object.assign(picture(pageAddress(page)), { alt: pageName(page) })]);
    setSize(byId("sheet"), upright(page)[1]);
    if (page.items !== this.#items) {
      this.#items = page.items;
      this.#boxes = new Map(page.items.filter((item) => item.box && !item.isPage).map((item) => [item.id, this.#box(item)]));
      arrange(byId("boxes"), [...this.#boxes.values()]);
    }
    for (const [id, box] of this.#boxes) if (box.ariaCurrent !== String(id === currentId)) box.ariaCurrent = id === currentId;
    if (moved) this.#centre();
    this.#thumbnails = new Map(pile.pages.map((other) => [other.id, this.#thumbnail(other, other === page)]));
    arrange(byId("film"), [...this.#thumbnails.values()]);
    const [film, thumbnail] = [byId("film"), this.#thumbnails.get(page.id)];
    if (turned) film.scrollLeft = thumbnail.offsetLeft - (film.clientWidth - thumbnail.clientWidth) / 2;
  }

  /** Bring the item in hand to the middle of a zoomed page. */
  #centre() {
    const [desk, box] = [byId("sheet").parentNode, this.#boxes.get(this.#currentId) ?? byId("boxes").firstChild];
    if (!box || byId("zoom").ariaPressed !== "true") return;
    const [left, top] = [box.offsetLeft + box.offsetWidth / 2, box.offsetTop + box.offsetHeight / 2];
    desk.scrollTo(left - desk.clientWidth / 2, top - desk.clientHeight / 2);
  }

  #box(item) {
    const box = this.#boxes.get(item.id) ?? make("div.box", {}, make("span"));
    box.item = item;
    box.firstChild.textContent = item.text || (item.checked || !item.raw ? "" : `${item.raw}?`);
    const isEmpty = !item.text && !item.review;
    box.dataset.state = item.isNew ? "drawn" : !isEmpty ? stateOf(item) : item.checked && !item.field ? "dismissed" : "vacant";
    const [mine, size] = upright(item.page, item.box);
    const hidden = (other) => other !== item && other.text && other.box && labelCovers(mine, upright(item.page, other.box)[0], size);
    box.classList.toggle("crowded", Boolean(item.text) && item.page.items.some(hidden));
    return place(box, mine, size);
  }

  #thumbnail(page, isShown) {
    const button = this.#thumbnails.get(page.id) ?? make("button", {}, make("img", { loading: "lazy", alt: "" }));
    if (button.items === page.items && button.tabIndex === isShown - 1) return button;
    const [name, src] = [pageName(page), pageAddress(page, "thumbnail")];
    Object.assign(button, { items: page.items, title: name, ariaLabel: name, ariaCurrent: isShown, tabIndex: isShown - 1 });
    if (button.firstChild.getAttribute("src") !== src) button.firstChild.src = src;
    button.onclick = () => this.onTurn(page);
    button.dataset.doubts = page.doubts;
    return button;
  }

  /** A finger scrolls the screen, unless "Add a box" was pressed first. Forms and tables have their own boxes. */
  async #drag(down) {
    if (down.button !== 0) return;
    const [{ page }, sheet, outline] = [this, byId("sheet"), make("div.box")];
    const draws = pile.hints.mode === "numbers" && (down.pointerType !== "touch" || byId("mark").ariaPressed === "true");
    const [, size] = upright(page);
    let box = null;
    outline.dataset.state = "drawn";
    down.preventDefault(); // the reading keeps the focus
    const outcome = await drag(sheet, down, size, (start, now) => {
      box = spanning(start, now);
      if (draws) sheet.append(place(outline, box, size));
    });
    outline.remove();
    const pressed = down.target.closest(".box")?.item;
    if (outcome === "pressed" && pressed) this.onPick(pressed);
    if (outcome !== "dragged" || !draws || !isMeant(box, sheet, size)) return;
    byId("mark").ariaPressed = false;
    this.onDraw(page, turn(box, size, (360 - (page.turned ?? 0)) % 360)[0]);
  }
}

/** Whether a label, which stands on its box, would hide the writing in another box. */
function labelCovers([left, top, right, bottom], other, size) {
  const labelTop = top - Math.max((bottom - top) / 2, size[1] / 45);
  return other[0] < right && other[2] > left && other[1] < top && other[3] > labelTop;
}
