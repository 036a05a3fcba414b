// The page's copy of the pile, and keeping it in step with the server.
//
// Whatever is typed goes into localStorage at once: as a draft, then as an unsent check until the server
// has it. So neither a reload nor a stopped server loses any of it.

import { call, Refusal } from "./api.js";
import { byId, notice } from "./dom.js";

const [DRAFT, UNSENT] = ["inkgrad-draft:", "inkgrad-unsent:"];

/** A number's `id` is its check's path in the API. `adding` is a box just drawn, not yet given a text. */
export const pile = { files: [], pages: [], numbers: [], hints: null, adding: null, uploads: 0, onChange: null };

let [batches, batchesListed] = [0, 0]; // of uploads

export const wantsLook = (number) => number.review && !number.checked;
export const stateOf = (number) => (number.review ? "doubtful" : number.checked ? "checked" : "sure");
export const isBusy = () => pile.uploads > 0 || batchesListed < batches || pile.files.some((file) => file.pending);

export const draftOf = (number) => localStorage.getItem(DRAFT + number.id);
export const keepDraft = (number, text) => localStorage.setItem(DRAFT + number.id, text);
export const dropDraft = (number) => localStorage.removeItem(DRAFT + number.id);
export const isUnsent = (number) => localStorage.getItem(UNSENT + number.id) !== null;

export function emptyNumber(page, box, flag) {
  const blank = { text: "", raw: "", confidence: 0, alternatives: [], review: true, checked: false };
  return { ...blank, id: `pages/${page.id}/checks/${box}`, page, box, flags: [flag] };
}

export function check(number, text) {
  localStorage.setItem(UNSENT + number.id, text);
  dropDraft(number);
  markChecked(number, text);
  pile.onChange();
  sync();
}

export async function uncheck(number) {
  dropDraft(number);
  await sync();
  await change("DELETE", number.id);
}

/** Make a change on the server, and show what came of it. */
export async function change(method, path) {
  await call(method, path).catch((error) => notice(error.message));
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
  return (running ??= exchangeWhileWanted());
}

async function exchangeWhileWanted() {
  let pause = 0; // milliseconds until the next try, if one is needed
  while (wanted) {
    wanted = false;
    const start = performance.now();
    try {
      await sendChecks();
      const batchesBefore = batches;
      adopt(await call("GET", "files"));
      batchesListed = batchesBefore;
      // A large pile takes longer to list, and listing slows the reading.
      [pause, lastFailure] = [isBusy() ? 150 + 6 * (performance.now() - start) : 0, null];
    } catch (error) {
      if (error.message !== lastFailure && byId("offline").hidden) notice(error.message);
      [pause, lastFailure] = [1000, error.message];
    }
    pile.onChange();
  }
  running = null;
  clearTimeout(timer);
  if (pause) timer = setTimeout(sync, Math.min(pause, 3000));
}

async function sendChecks() {
  for (const key of Object.keys(localStorage).filter((name) => name.startsWith(UNSENT))) {
    const [id, text] = [key.slice(UNSENT.length), localStorage.getItem(key)];
    try {
      if (text !== null) await call("PUT", id, { text });
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      keepDraft({ id }, text);
      notice(`“${text}” was not saved: ${error.message}`);
    }
    if (localStorage.getItem(key) === text) localStorage.removeItem(key);
  }
}

function adopt({ files, hints }) {
  const pages = files.flatMap((file) => file.pages.map((page) => Object.assign(page, { file })));
  for (const page of pages) {
    page.name = page.file.pages.length > 1 ? `${page.file.name}, page ${page.page}` : page.file.name;
    page.numbers = page.numbers.map((number) => ({ ...emptyNumber(page, number.box), ...number }));
    if (page.unsure && !page.numbers.length) page.numbers.push(emptyNumber(page, [0, 0, ...page.size], "not-found"));
    if (pile.adding?.page.id === page.id) {
      if (page.numbers.some((number) => number.id === pile.adding.id)) pile.adding = null;
      else page.numbers.push(Object.assign(pile.adding, { page }));
    }
    for (const number of page.numbers.filter(isUnsent)) markChecked(number, localStorage.getItem(UNSENT + number.id));
  }
  Object.assign(pile, { files, hints, pages, numbers: pages.flatMap((page) => page.numbers) });
}

function markChecked(number, text) {
  Object.assign(number, { text, checked: true, review: false, flags: [], alternatives: [] });
}
