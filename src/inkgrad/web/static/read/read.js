// The Read view: one item is in hand, and the viewer, the editor and the list or grid all follow it.

import { byId, counted, currentView, hasKeyboard, setText } from "../dom.js";
import { offerDownloads, showDownloads } from "./downloads.js";
import { Editor } from "./editor.js";
import { Grid } from "./grid.js";
import { showHints } from "./hints.js";
import { List } from "./list.js";
import { cropAddress, pageAddress, picture } from "./pictures.js";
import { addBox, find, isBusy, pageOf, pile, sync, unsaved } from "./pile.js";
import { removeAll, removeFile, showProblems } from "./problems.js";
import { Viewer } from "./viewer.js";

let inHand = null; // the `id` and `box` of an item; until the user picks one, it is the first to review
let [wasBusy, shownMode] = [true, null];
let tallied = { revision: null };

const [list, grid] = [new List(take), new Grid(take)];
const layout = () => (pile.hints.mode === "numbers" ? list : grid);
const editor = new Editor({
  onDone: advance,
  onPick: take,
  onStep(rows, columns) {
    const next = layout().step(editor.item, rows, columns);
    if (next) take(next);
    return Boolean(next);
  },
});
const viewer = new Viewer({
  onPick: take,
  onTurn(page) {
    const items = layout().order.filter((item) => item.page === page);
    take(items.find((item) => item.review) ?? items[0] ?? { id: `pages/${page.id}/` }, { focus: false });
  },
  onDraw(page, box) {
    editor.leave();
    const item = addBox(pageOf(`pages/${page.id}/`), box);
    take(item, { leave: false });
  },
});

function take(item, { focus = true, leave = true } = {}) {
  if (!item) return;
  if (leave && item.id !== editor.item?.id) editor.leave();
  inHand = { id: item.id, box: item.box };
  show();
  if (focus) editor.focus();
}

/** Where an item has gone, as when a box is undone or the page is read again, what now lies nearest to it. */
function itemInHand() {
  const { order } = layout();
  const page = pageOf(inHand?.id);
  if (!page) return unsaved()[0] ?? order.find((item) => item.review) ?? order.find((item) => !item.isVacant);
  const distance = ({ box }) => (box && inHand.box ? Math.hypot(...box.map((edge, side) => edge - inHand.box[side])) : Infinity);
  return find(inHand.id) ?? page.items.toSorted((one, other) => distance(one) - distance(other) || 0)[0];
}

/** The items after one, and then those before it. */
function around(item) {
  const { order } = layout();
  const place = order.findIndex(({ id }) => id === item?.id);
  return [order.slice(place + 1), order.slice(0, Math.max(place, 0))];
}

/** Go to the next item that wants a look, or else in a list to the next unchecked one, or else to the downloads. */
function advance(from, text) {
  const [after, before] = around(from);
  const ring = [...after, ...before];
  const isOpen = (item) => item.review && !item.checked;
  // A changed value may well have mended its page's sums, which the server has yet to say.
  const mayBeMended = (item) => text !== from.text && item.page.id === from.page.id && item.flags.join() === "check-failed";
  const next =
    ring.find((item) => isOpen(item) && !mayBeMended(item)) ??
    // What is flagged though checked comes round again only for someone who has gone back to it.
    after.find((item) => from.checked && item.review && !mayBeMended(item)) ??
    (layout() === list ? ring.find((item) => !item.checked) : null);
  inHand = { id: from.id, box: from.box };
  if (next) take(next, { focus: document.activeElement === byId("value") || hasKeyboard() });
  else if (isBusy() || (text !== from.text && layout() === grid)) editor.focus();
  else byId("xlsx").focus();
}

const nextDoubt = () => around(editor.item).flat().find((item) => item.review) ?? editor.item;

function show() {
  if (!pile.hints) return;
  if (pile.hints.mode !== shownMode) [inHand, shownMode] = [null, pile.hints.mode];
  const hasWork = pile.pages.length > 0 || isBusy();
  byId("empty").hidden = hasWork;
  byId("viewer").hidden = !pile.pages.length;
  byId("review").hidden = !hasWork;
  byId("read").ariaBusy = isBusy();
  for (const one of [list, grid]) one.element.hidden = one !== layout();
  showHints();
  showProblems();
  showTally();
  layout().update();
  const item = itemInHand();
  const page = item?.page ?? pageOf(inHand?.id) ?? pile.pages[0];
  const moved = item?.id !== editor.item?.id;
  editor.show(item);
  layout().show(item, page);
  if (page) viewer.show(page, item?.id);
  if (moved) preload(around(item)[0].find((one) => one.review));

  const justFinished = wasBusy && !isBusy();
  wasBusy = isBusy();
  if (justFinished) readyForKeyboard();
}

/** Unless that would interrupt typing, or raise a phone's keys over the page. */
function readyForKeyboard() {
  if (currentView() === "read" && hasKeyboard() && !document.activeElement.matches("input, select, dialog *")) take(editor.item);
}

function preload(item) {
  if (item) [cropAddress(item), pageAddress(item.page)].filter(Boolean).forEach((address) => void picture(address));
}

function showTally() {
  if (tallied.revision !== pile.revision) {
    tallied = { revision: pile.revision, left: 0, checked: 0, found: 0, labels: 0 };
    for (const item of pile.pages.flatMap((page) => page.items)) {
      tallied.left += item.review;
      tallied.checked += item.checked && !item.review;
      tallied.labels += Boolean(item.checked && item.text);
      tallied.found += Boolean(item.text || (item.raw && !item.checked));
    }
  }
  const { left, checked, found, labels } = tallied;
  const [read, all] = [pile.files.filter((file) => !file.pending).length, pile.files.length + pile.uploads];
  const [title, done, total] = isBusy()
    ? [`Reading ${Math.min(read + 1, all)} of ${all}…`, read, all]
    : [left ? `${left.toLocaleString("en")} to review` : "Nothing left to review", checked, checked + left];
  setText(byId("tally"), title);
  byId("next").hidden = !left;
  Object.assign(byId("progress"), total ? { max: total, value: done } : { max: 1, value: 1 });
  setText(byId("count"), `${counted(found, "number")} on ${counted(pile.pages.length, "page")}`);
  showDownloads(labels > 0);
}

offerDownloads({ beforehand: () => editor.leave(), goTo: (item) => take(item ?? (editor.item?.review ? editor.item : nextDoubt())) });
byId("next").onmousedown = (event) => event.preventDefault();
byId("next").onclick = () => take(nextDoubt());
byId("value").addEventListener("focus", () => void (inHand = { id: editor.item.id, box: editor.item.box }));
byId("remove").onclick = () => removeFile(viewer.page.file.id);
byId("remove-all").onclick = removeAll;
byId("read").addEventListener("shown", () => sync().then(() => isBusy() || byId("read").contains(document.activeElement) || readyForKeyboard()));
addEventListener("focus", sync); // another tab may have changed the pile
pile.onChange = show;
sync();
