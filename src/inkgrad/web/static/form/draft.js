// The page's copy of the form that is being edited, and keeping it on the server.

import { call, Refusal, server, Silence } from "../api.js";
import { notice } from "../dom.js";

const UNSENT = "inkgrad-form";

/** All but `selected` and `opened` is as the server gives it. `opened` counts the pictures that it has had. */
export const draft = { form: null, sheet: null, missing: [], rosters: {}, problem: null, selected: [], opened: 0, onChange: null };

let [past, queue, sending] = [[], Promise.resolve(), 0];

export const isSaving = () => sending > 0;

/** Requests go one at a time, so that each sees the changes before it. */
function inTurn(task) {
  sending += 1;
  const result = queue.then(task).finally(() => {
    sending -= 1;
    draft.onChange();
  });
  queue = result.catch(() => {});
  return result;
}

/** Ask the server, and take the form that it answers with. */
export const exchange = (method, path, body) =>
  inTurn(async () => {
    await send();
    const answer = await call(method, path, body);
    const isSame = JSON.stringify(answer.form) === JSON.stringify(draft.form);
    if (path.startsWith("form/picture")) draft.opened += 1;
    if (isSame || localStorage.getItem(UNSENT)) delete answer.form;
    else [past, draft.selected] = [[], []];
    Object.assign(draft, answer);
  });

/** Call before a change, so that it can be undone. */
export function remember() {
  const now = JSON.stringify(draft.form);
  if (now !== past.at(-1)) past.push(now);
}

export function undo() {
  const now = JSON.stringify(draft.form);
  while (past.at(-1) === now) past.pop();
  if (!past.length) return;
  Object.assign(draft, { form: JSON.parse(past.pop()), selected: [] });
  save();
}

/** Make a change. If it returns fields, they become the selection. */
export function edit(change) {
  remember();
  draft.selected = change(draft.form) ?? draft.selected;
  save();
}

export function save() {
  localStorage.setItem(UNSENT, JSON.stringify(draft.form));
  inTurn(send).catch(complain);
  draft.onChange();
}

async function send() {
  const text = localStorage.getItem(UNSENT);
  if (!text) return;
  try {
    const answer = await call("PUT", "form", JSON.parse(text));
    Object.assign(draft, answer, { form: draft.form ?? answer.form });
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    complain(error);
  }
  if (localStorage.getItem(UNSENT) === text) localStorage.removeItem(UNSENT);
}

export function complain(error) {
  if (!(error instanceof Silence)) notice(error.message);
}

export const refresh = () => exchange("GET", "form").catch(complain);
server.addEventListener("back", refresh);
