// One page with its boxes, above a strip of all the pages.

import { arrange, byId, make } from "./dom.js";
import { pile, stateOf, wantsLook } from "./pile.js";

const SMALLEST_DRAG = 8; // screen pixels

export class Viewer {
  #pageId = null;
  #currentId = null;
  #thumbnails = new Map();
  #boxes = new Map();

  /** `onPick` gets a number that was clicked, `onTurn` a page, and `onDraw` a page and a box dragged on it. */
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

  get page() {
    return pile.pages.find((page) => page.id === this.#pageId);
  }

  show(page, currentId) {
    const turned = page.id !== this.#pageId;
    const moved = turned || currentId !== this.#currentId;
    [this.#pageId, this.#currentId] = [page.id, currentId];
    byId("page-name").textContent = byId("page-name").title = byId("page").alt = page.name;
    if (turned) byId("page").src = `api/pages/${page.id}/image`;
    byId("sheet").style.setProperty("--width", page.size[0]);
    byId("sheet").style.setProperty("--height", page.size[1]);
    this.#boxes = new Map(page.numbers.map((number) => [number.id, this.#box(number, number.id === currentId)]));
    arrange(byId("boxes"), [...this.#boxes.values()]);
    if (moved) this.#centre();
    this.#thumbnails = new Map(pile.pages.map((other) => [other.id, this.#thumbnail(other, other === page)]));
    arrange(byId("film"), [...this.#thumbnails.values()]);
    const [film, thumbnail] = [byId("film"), this.#thumbnails.get(page.id)];
    if (turned) film.scrollLeft = thumbnail.offsetLeft - (film.clientWidth - thumbnail.clientWidth) / 2;
  }

  /** Bring the number in hand to the middle of a zoomed page. */
  #centre() {
    const [table, box] = [byId("table"), this.#boxes.get(this.#currentId) ?? byId("boxes").firstChild];
    if (!box) return;
    const [left, top] = [box.offsetLeft + box.offsetWidth / 2, box.offsetTop + box.offsetHeight / 2];
    table.scrollTo(left - table.clientWidth / 2, top - table.clientHeight / 2);
  }

  #box(number, isCurrent) {
    const box = this.#boxes.get(number.id) ?? make("div.box", {}, make("span"));
    box.onclick = () => this.onPick(number);
    box.hidden = number.flags.includes("not-found");
    box.firstChild.textContent = number.text || (number.checked ? "" : `${number.raw}?`);
    box.dataset.state = number.checked && !number.text ? "dismissed" : stateOf(number);
    box.ariaCurrent = isCurrent;
    box.classList.toggle("crowded", number.page.numbers.some((other) => other !== number && labelCovers(number, other.box)));
    place(box, number.box, number.page.size);
    return box;
  }

  #thumbnail(page, isShown) {
    const picture = () => make("img", { loading: "lazy", alt: "", src: `api/pages/${page.id}/thumbnail` });
    const button = this.#thumbnails.get(page.id) ?? make("button", {}, picture());
    Object.assign(button, { title: page.name, ariaLabel: page.name, ariaCurrent: isShown, tabIndex: isShown ? 0 : -1 });
    button.onclick = () => this.onTurn(page);
    button.dataset.doubts = page.numbers.filter(wantsLook).length;
    return button;
  }

  /** A finger scrolls the screen, unless "Add a box" was pressed first. */
  #drag(down) {
    if (down.button !== 0 || (down.pointerType === "touch" && byId("mark").ariaPressed !== "true")) return;
    const [page, sheet, outline] = [this.page, byId("sheet"), make("div.box.drawn")];
    const onPage = (event) => {
      const frame = sheet.getBoundingClientRect();
      const shares = [(event.clientX - frame.left) / frame.width, (event.clientY - frame.top) / frame.height];
      return shares.map((share, axis) => Math.round(Math.min(Math.max(share, 0), 1) * page.size[axis]));
    };
    let box = null;
    sheet.onpointermove = (event) => {
      const reach = Math.min(Math.abs(event.clientX - down.clientX), Math.abs(event.clientY - down.clientY));
      if (!event.buttons || (!box && reach < SMALLEST_DRAG)) return;
      const [[x0, y0], [x1, y1]] = [onPage(down), onPage(event)];
      box = [Math.min(x0, x1), Math.min(y0, y1), Math.max(x0, x1), Math.max(y0, y1)];
      sheet.setPointerCapture(event.pointerId);
      sheet.append(place(outline, box, page.size));
    };
    sheet.onpointerup = sheet.onpointercancel = (event) => {
      sheet.onpointermove = sheet.onpointerup = sheet.onpointercancel = null;
      outline.remove();
      if (event.type !== "pointerup" || !box || box[0] === box[2] || box[1] === box[3]) return;
      byId("mark").ariaPressed = false;
      this.onDraw(page, box);
    };
  }
}

function toggle(button) {
  button.ariaPressed = button.ariaPressed !== "true";
}

/** Whether a number's label, which stands on its box, would hide the writing in another box. */
function labelCovers({ box: [left, top, right, bottom], page }, other) {
  const labelTop = top - Math.max((bottom - top) / 2, page.size[1] / 45);
  return other[0] < right && other[2] > left && other[1] < top && other[3] > labelTop;
}

function place(element, [left, top, right, bottom], [width, height]) {
  const shares = [top / height, 1 - right / width, 1 - bottom / height, left / width];
  element.style.inset = shares.map((share) => `${100 * share}%`).join(" ");
  element.style.setProperty("--tall", (bottom - top) / height);
  return element;
}
