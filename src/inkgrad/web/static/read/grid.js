// The pile as a sheet. With a form it has a row for each page; with tables, the rows of the page in view.

import { byId, make } from "../dom.js";
import { draftOf, pile, stateOf } from "./pile.js";
import { Rows } from "./visible-rows.js";
import { columnName, pageLabel, warnings } from "./captions.js";

const [LONGEST_HEADING, LONGEST_TEXT] = [18, 40]; // characters that a column widens for
const PADDING = 20; // pixels
const ruler = make("canvas").getContext("2d");

const inTableOrder = (one, other) =>
  Boolean(one.isPage) - Boolean(other.isPage) || one.table - other.table || one.row - other.row || one.column - other.column;

export class Grid {
  element = byId("grid");
  order = [];
  #currentId = null;
  #pageId = null;
  #shown = null;
  #revision = null;
  #lines = [];
  #rows = new Rows(this.element, byId("grid-rows"), (line, element) => this.#row(line, element));

  constructor(onPick) {
    this.onPick = onPick;
  }

  get #isForm() {
    return pile.hints.mode === "form";
  }

  update() {
    if (pile.revision === this.#revision) return;
    this.#revision = pile.revision;
    this.order = pile.pages.flatMap((page) => (this.#isForm ? page.items : page.items.toSorted(inTableOrder)));
  }

  show(current, page) {
    const moved = current?.id !== this.#currentId;
    this.#currentId = current?.id;
    const shown = JSON.stringify([pile.revision, pile.hints.form, this.#isForm || page?.id]);
    if (shown !== this.#shown) this.#lay(page);
    if (!this.#isForm && page?.id !== this.#pageId) this.element.scrollTo(0, 0);
    this.#pageId = page?.id;
    this.#shown = shown;
    this.#rows.show(this.#lines);
    const [row] = this.#place(current);
    if (!moved || row < 0) return;
    this.#rows.reveal(row);
    const cell = this.element.querySelector("[role=gridcell][aria-selected=true]");
    if (!cell) return;
    const [least, most] = [cell.offsetLeft + cell.offsetWidth - this.element.clientWidth, cell.offsetLeft - cell.parentNode.firstChild.offsetWidth];
    this.element.scrollLeft = Math.min(Math.max(this.element.scrollLeft, least + 24), most - 24);
  }

  step(from, rows, columns) {
    let [row, column] = this.#place(from);
    do [row, column] = [row + rows, Math.max(column + columns, 0)];
    while (rows && this.#lines[row] && !this.#lines[row].cells[column]);
    return this.#lines[row]?.cells[column] ?? from;
  }

  #place(item) {
    const row = this.#lines.findIndex((line) => line.cells.includes(item) || (item && line.whole === item));
    return [row, this.#lines[row]?.cells.indexOf(item)];
  }

  #lay(page) {
    this.#lines = this.#isForm ? pile.pages.map(formLine) : page ? tableLines(page) : [];
    const widest = this.#lines.reduce((most, line) => Math.max(most, line.cells.length), 0);
    const names = this.#isForm ? pile.hints.form.fields : Array.from({ length: widest }, (_, index) => columnName(index + 1));
    // As in the downloads, what a roster says of a person follows their field.
    const columns = names.flatMap((name, index) => {
      const cells = this.#lines.map((line) => line.cells[index]).filter(Boolean);
      const details = Object.keys(cells[0]?.details ?? {}).map((heading) => [heading, cells.map((cell) => cell.details[heading]), ".detail"]);
      return [[name, cells.map((cell) => cell.text), ""], ...details];
    });
    const { fontSize, fontFamily } = getComputedStyle(this.element);
    ruler.font = `600 ${fontSize} ${fontFamily}`;
    this.element.style.setProperty("--columns", columns.map(([name, texts]) => `minmax(${widthFor(name, texts)}px, 1fr)`).join(" "));
    this.element.dataset.mode = pile.hints.mode;
    const heading = ([name, , kind]) => make(`span${kind}`, { role: "columnheader", title: name }, name);
    byId("grid-head").replaceChildren(...[[this.#isForm ? "page" : "", [], ""], ...columns].map(heading));
  }

  #row(line, element = make("div", { role: "row" })) {
    const shown = line.cells.map((item) => item && [item.id === this.#currentId, item.id === this.#currentId && draftOf(item)]).join();
    if (element.line === line && element.shown === shown) return element;
    Object.assign(element, { line, shown });
    const first = line.whole ?? line.cells.find(Boolean);
    const heading = make("span", { role: "rowheader", onclick: () => first && this.onPick(first) }, line.label());
    if (line.whole) heading.dataset.state = stateOf(line.whole);
    const details = (item) => Object.values(item?.details ?? {}).map((text) => make("span.detail", { role: "gridcell", title: text }, text));
    element.replaceChildren(heading, ...line.cells.flatMap((item) => [this.#cell(item), ...details(item)]));
    return element;
  }

  #cell(item) {
    if (!item) return make("span", { role: "gridcell" });
    const title = item.page.error ?? warnings(item).map(([, text]) => text).join("; ");
    const properties = { role: "gridcell", title, ariaSelected: item.id === this.#currentId, onclick: () => this.onPick(item) };
    const cell = make("span", properties, draftOf(item) ?? (item.text || (item.unread && "?")));
    cell.dataset.state = item.page.error ? "unread" : stateOf(item);
    return cell;
  }
}

/** Pixels for a column's heading and its longest text. Every digit is as wide as a 0 here. */
function widthFor(heading, texts) {
  const longest = texts.reduce((most, text) => (text.length > most.length ? text : most), "00");
  const shown = [heading.slice(0, LONGEST_HEADING), longest.slice(0, LONGEST_TEXT)];
  return Math.ceil(Math.max(...shown.map((text) => ruler.measureText(text.replace(/\d/g, "0")).width))) + PADDING;
}

function formLine(page) {
  const [cells, whole] = [page.items.filter((item) => item.field), page.items.find((item) => item.isPage)];
  return { id: page.id, cells, whole, label: () => pageLabel(page) };
}

function tableLines(page) {
  const tables = (page.tables ?? []).map(({ cells }, table) =>
    cells.map((boxes, row) => ({ id: `${page.id} ${table} ${row}`, cells: boxes.map(() => null), label: () => `${row + 1}` })),
  );
  for (const item of page.items.filter((one) => one.table)) tables[item.table - 1][item.row - 1].cells[item.column - 1] = item;
  const gap = (table) => ({ id: `${page.id} ${table}`, cells: [], label: () => make("b.table-name", {}, `Table ${table + 1}`) });
  return tables.flatMap((lines, table) => (tables.length > 1 ? [gap(table), ...lines] : lines));
}
