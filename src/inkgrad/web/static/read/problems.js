// What is wrong with the pile as a whole, and removing files from it.

import { byId, counted, make } from "../dom.js";
import { change, dropDraft, pile } from "./pile.js";
import { refused } from "./uploads.js";

const MOST_NAMED = 30; // people who have no page
let shown = null;

export function showProblems() {
  const { mode, roster } = pile.hints;
  const forget = (name) => () => (refused.delete(name), showProblems());
  const absent = pile.files.some((file) => file.pending) || !pile.pages.length ? [] : pile.attendance.filter((one) => one.absent.length);
  const problems = [
    ...[...refused].map(([name, cause]) => [name, cause, forget(name)]),
    ...pile.files.filter((file) => file.error).map((file) => [file.name, file.error, () => removeFile(file.id)]),
    ...(mode === "numbers" && roster ? roster.problems.map((problem) => [roster.name, problem]) : []),
    ...absent.map((one) => [one.field, `no page for ${named(one.absent)}`]),
  ];
  if (JSON.stringify(problems) === shown) return;
  shown = JSON.stringify(problems);
  const item = ([name, cause, onclick]) =>
    make("li", {}, make("p", {}, make("b", {}, name), cause), onclick && make("button", { onclick }, "Remove"));
  byId("problems").replaceChildren(...problems.map(item));
}

const named = (people) => people.slice(0, MOST_NAMED).join(", ") + (people.length > MOST_NAMED ? ` and ${people.length - MOST_NAMED} more` : "");

async function remove(path, pages, question) {
  const items = pages.flatMap((page) => page.items);
  const checked = items.filter((item) => item.checked).length;
  if (!confirm(checked ? `${question} ${counted(checked, "checked reading")} will be lost.` : question)) return;
  items.forEach(dropDraft);
  await change("DELETE", path);
}

export function removeFile(id) {
  const [{ name }, pages] = [pile.files.find((file) => file.id === id), pile.pages.filter((page) => page.file.id === id)];
  if (!pages.length) return change("DELETE", `files/${id}`);
  return remove(`files/${id}`, pages, `Remove ${name}${pages.length > 1 ? ` with its ${pages.length} pages` : ""} from the studio?`);
}

export const removeAll = () => remove("files", pile.pages, `Remove ${counted(pile.files.length, "file")} from the studio?`);
