// The page's copy of the pile, and keeping it in step with the server.
//
// An item is anything to review: a number, a form's field, an empty cell of a table, or a page as a whole. Its `id`
// is its check's path in the API. Whatever is typed or drawn goes into localStorage at once: as a draft, then as an
// unsent check until the server has it. So neither a reload nor a stopped server loses any of it.

import { call, Refusal, server, Silence } from "../api.js";
import { notice } from "../dom.js";

const [DRAFT, UNSENT] = ["inkgrad-draft:", "inkgrad-unsent:"];
const [SENDING_ORDER, NEW_BOX] = ["inkgrad-order", "inkgrad-box"];

/** `revision` counts the changes to the items, so that views can tell when to work things out again. */
export const pile = { files: [], pages: [], hints: null, attendance: [], uploads: 0, revision: 0, onChange: null };

let [pagesById, version] = [new Map(), ""];
let [batches, batchesListed] = [0, 0]; // of uploads

const kept = (prefix) => Object.keys(localStorage).filter((key) => key.startsWith(prefix)).map((key) => key.slice(prefix.length));

export const pageOf = (id) => pagesById.get(id?.split("/")[1]);
export const find = (id) => pageOf(id)?.items.find((item) => item.id === id);
export const allItems = () => pile.pages.flatMap((page) => page.items);
export const stateOf = (item) => (item.review ? "doubtful" : item.checked ? "checked" : "sure");
export const isBusy = () => pile.uploads > 0 || batchesListed < batches || pile.files.some((file) => file.pending);

export const draftOf = (item) => localStorage.getItem(DRAFT + item.id);
export const keepDraft = (item, text) => localStorage.setItem(DRAFT + item.id, text);
export const dropDraft = (item) => localStorage.removeItem(DRAFT + item.id);
export const isUnsent = (item) => localStorage.getItem(UNSENT + item.id) !== null;

/** The items with something typed or drawn that the server does not have. */
export const unsaved = () => [...kept(DRAFT), ...kept(UNSENT), localStorage.getItem(NEW_BOX)].map(find).filter(Boolean);

function blank(page, box, details) {
  const empty = { text: "", raw: "", confidence: 0, alternatives: [], flags: [], twins: [], review: false, checked: false };
  return { ...empty, id: `pages/${page.id}/checks/${box}`, page, box, ...details };
}

/** Show a box that was just drawn. It changes nothing until it is given a text. */
export function addBox(page, box) {
  dropBox();
  const { id } = blank(page, box);
  if (!find(id)) localStorage.setItem(NEW_BOX, id);
  changed(page);
  return find(id);
}

export function dropBox() {
  const id = localStorage.getItem(NEW_BOX);
  localStorage.removeItem(NEW_BOX);
  dropDraft({ id });
  if (pageOf(id)) changed(pageOf(id));
}

export function check(item, text) {
  // A later check can replace an earlier one, so they must arrive in the order in which they were made.
  const order = JSON.parse(localStorage.getItem(SENDING_ORDER)) ?? [];
  localStorage.setItem(SENDING_ORDER, JSON.stringify([...order.filter((id) => id !== item.id && isUnsent({ id })), item.id]));
  localStorage.setItem(UNSENT + item.id, text);
  if (item.isNew) localStorage.removeItem(NEW_BOX);
  dropDraft(item);
  changed(item.page);
  sync();
}

export async function uncheck(item) {
  dropDraft(item);
  await sync();
  localStorage.removeItem(UNSENT + item.id);
  await change("DELETE", item.id);
  if (pageOf(item.id)) changed(pageOf(item.id));
}

/** Make a change on the server, and show what came of it. */
export async function change(method, path) {
  await call(method, path).catch((error) => notice(`Not done: ${error.message}`));
  await sync();
}

/** The uploads are in. A listing already on its way may lack them, so the pile is busy until the next. */
export function uploadsSent() {
  batches += 1;
  sync();
}

let [running, wanted, timer, lastFailure] = [null, false, null, null];

/** Send the unsent checks, then fetch the pile. One exchange at a time, so an old answer never follows a new one. */
export function sync() {
  wanted = true;
  running ??= exchangeWhileWanted();
  return running;
}

async function exchangeWhileWanted() {
  let pause = 0; // milliseconds until the next try, if one is needed
  while (wanted) {
    wanted = false;
    const start = performance.now();
    try {
      const [sent, batchesBefore] = [await sendChecks(), batches];
      const listing = await call("GET", `files?since=${version}`);
      // Only now, or a check would be in neither place while the listing was on its way.
      for (const [id, text] of sent) forget(id, text);
      adopt(listing);
      batchesListed = batchesBefore;
      // A large pile takes longer to list, and listing slows the reading.
      [pause, lastFailure] = [isBusy() ? 150 + 6 * (performance.now() - start) : 0, null];
    } catch (error) {
      if (error.message !== lastFailure && !(error instanceof Silence)) notice(error.message);
      [pause, lastFailure] = [1000, error.message];
    }
    pile.onChange();
  }
  running = null;
  clearTimeout(timer);
  if (pause) timer = setTimeout(sync, Math.min(pause, 3000));
}

/** Return the id and text of each that the server took. */
async function sendChecks() {
  const [order, sent] = [JSON.parse(localStorage.getItem(SENDING_ORDER)) ?? [], []];
  for (const id of kept(UNSENT).sort((one, other) => order.indexOf(one) - order.indexOf(other))) {
    const text = localStorage.getItem(UNSENT + id);
    try {
      if (text !== null) await call("PUT", id, { text });
      sent.push([id, text]);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      keepDraft({ id }, text);
      notice(`“${text}” was not saved: ${error.message}`);
      forget(id, text);
      version = "";
    }
  }
  return sent;
}

/** Unless something else has been typed there since. */
function forget(id, text) {
  if (localStorage.getItem(UNSENT + id) === text) localStorage.removeItem(UNSENT + id);
}

/** A page that has not changed is listed by its id alone. */
function adopt({ files, hints, attendance = [], version: listed }) {
  const before = pile.pages;
  const withFile = (file) => (page) => Object.assign(page.numbers ? page : pagesById.get(page.id), { file });
  const pages = files.flatMap((file) => file.pages.map(withFile(file)));
  for (const page of pages) page.items ??= itemsOf(page);
  if (pages.length !== before.length || pages.some((page, index) => page !== before[index])) pile.revision += 1;
  [pagesById, version] = [new Map(pages.map((page) => [page.id, page])), listed];
  Object.assign(pile, { files, hints, attendance, pages });
}

function changed(page) {
  page.items = itemsOf(page);
  pile.revision += 1;
  pile.onChange();
}

/** What the server listed, and what is drawn or checked here but has not reached it yet. */
function itemsOf(page) {
  const items = page.numbers.map((number) => blank(page, number.box, number));
  const has = new Set(items.flatMap((item) => [item.id, [item.table, item.row, item.column].join()]));
  page.tables?.forEach(({ cells }, table) => {
    cells.forEach((boxes, row) => {
      boxes.forEach((box, column) => {
        const cell = blank(page, box, { table: table + 1, row: row + 1, column: column + 1, isVacant: true });
        if (!has.has(cell.id) && !has.has([cell.table, cell.row, cell.column].join())) items.push(cell);
      });
    });
  });
  const whole = blank(page, [0, 0, ...page.size], { isPage: true, review: !page.looked_over, checked: page.looked_over });
  if ((page.look_over || page.looked_over) && !has.has(whole.id)) items.push(whole);
  const [prefix, unsent] = [`pages/${page.id}/checks/`, kept(UNSENT)];
  for (const id of [localStorage.getItem(NEW_BOX), ...unsent].filter((one) => one?.startsWith(prefix))) {
    const box = id.slice(prefix.length).split(",").map(Number);
    if (!items.some((item) => item.id === id)) items.push(blank(page, box, { isNew: !unsent.includes(id), review: true }));
  }
  for (const item of items.filter(({ id }) => unsent.includes(id))) {
    const text = localStorage.getItem(UNSENT + item.id);
    Object.assign(item, { text, checked: true, review: false, flags: [], twins: [], alternatives: [], unread: false });
  }
  page.doubts = items.filter((item) => item.review).length;
  return items;
}

for (const event of ["back", "model"]) server.addEventListener(event, sync);
