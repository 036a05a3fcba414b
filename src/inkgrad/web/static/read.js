// The Read view: joins the pile to the viewer and the queue, and offers the downloads.

import { call } from "./api.js";
import { byId, counted, make, notice } from "./dom.js";
import { showHints } from "./hints.js";
import { change, draftOf, dropDraft, emptyNumber, isBusy, isUnsent, pile, sync, wantsLook } from "./pile.js";
import { Queue } from "./queue.js";
import { refused } from "./uploads.js";
import { Viewer } from "./viewer.js";

let chosenPage = null; // an id; until the user picks one, the viewer follows the top of the queue
let [wasBusy, shownProblems] = [true, null];

const queue = new Queue((number) => turnTo(number.page));
const viewer = new Viewer({
  onPick: (number) => queue.focus(number),
  onTurn: turnTo,
  async onDraw(page, box) {
    const number = (pile.adding = emptyNumber(page, box, "drawn"));
    await sync();
    queue.focus(pile.numbers.find(({ id }) => id === number.id));
  },
});

function turnTo(page) {
  chosenPage = page.id;
  show();
}

function show() {
  if (!pile.hints) return;
  const hasWork = pile.pages.length > 0 || isBusy();
  byId("empty").hidden = hasWork;
  byId("viewer").hidden = !pile.pages.length;
  byId("review").hidden = !hasWork;
  byId("csv").disabled = !pile.files.length || isBusy();
  byId("crops").disabled = !pile.numbers.some((number) => number.checked && number.text);
  byId("read").ariaBusy = isBusy();
  showHints();
  showProblems();
  showTally();
  queue.show();
  const page = pile.pages.find(({ id }) => id === chosenPage) ?? queue.first?.page ?? pile.pages[0];
  if (page) viewer.show(page, queue.current);

  const justFinished = wasBusy && !isBusy();
  wasBusy = isBusy();
  // Ready for the keyboard, unless that would interrupt typing or raise a phone's keys over the page.
  const mayFocus = !document.activeElement.matches("input") && matchMedia("(hover: hover)").matches;
  if (justFinished && mayFocus && location.hash === "#/read") queue.focus(queue.first);
}

function showTally() {
  const [left, checked] = [pile.numbers.filter(wantsLook).length, pile.numbers.filter((one) => one.checked).length];
  const [read, all] = [pile.files.filter((file) => !file.pending).length, pile.files.length + pile.uploads];
  const [title, done, total] = isBusy()
    ? [`Reading file ${Math.min(read + 1, all)} of ${all}…`, read, all]
    : [left ? `${left.toLocaleString("en")} to review` : "Nothing left to review", checked, checked + left];
  if (byId("tally").textContent !== title) byId("tally").textContent = title;
  Object.assign(byId("progress"), total ? { max: total, value: done } : { max: 1, value: 1 });
  const found = pile.numbers.filter((number) => number.text || (number.raw && !number.checked)).length;
  byId("count").textContent = `${counted(found, "number")} on ${counted(pile.pages.length, "page")}`;
}

function showProblems() {
  const problems = [
    ...[...refused].map(([name, cause]) => [name, cause, () => (refused.delete(name), show())]),
    ...pile.files.filter((file) => file.error).map((file) => [file.name, file.error, () => removeFile(file.id)]),
  ];
  if (JSON.stringify(problems) === shownProblems) return;
  shownProblems = JSON.stringify(problems);
  const item = ([name, cause, onclick]) =>
    make("li", {}, make("p", {}, make("b", {}, name), cause), make("button", { onclick }, "Remove"));
  byId("problems").replaceChildren(...problems.map(item));
}

async function remove(path, numbers, question) {
  const checked = numbers.filter((number) => number.checked).length;
  if (!confirm(checked ? `${question} ${counted(checked, "checked reading")} will be lost.` : question)) return;
  numbers.forEach(dropDraft);
  await change("DELETE", path);
}

function removeFile(id) {
  const { name, pages } = pile.files.find((file) => file.id === id);
  if (!pages.length) return change("DELETE", `files/${id}`);
  const question = `Remove ${name}${pages.length > 1 ? ` with its ${pages.length} pages` : ""} from the studio?`;
  return remove(`files/${id}`, pages.flatMap((page) => page.numbers), question);
}

async function download(name) {
  await sync();
  const unsaved = pile.numbers.find((number) => draftOf(number) !== null || isUnsent(number));
  if (unsaved) {
    notice("This reading is not saved yet. Press Enter to save it or Esc to drop it, then download again.");
    return queue.focus(unsaved);
  }
  try {
    const href = URL.createObjectURL(await call("GET", name));
    make("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } catch (error) {
    notice(error.message);
  }
}

byId("remove").onclick = () => removeFile(viewer.page.file.id);
byId("remove-all").onclick = () => remove("files", pile.numbers, `Remove ${counted(pile.files.length, "file")} from the studio?`);
byId("csv").onclick = () => download("readings.csv");
byId("crops").onclick = () => download("crops.zip");
addEventListener("keydown", (event) => {
  if (byId("read").hidden || event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  byId("csv").focus(); // which saves the reading being typed
  byId("csv").click();
});
// An Enter still held from the last reading must not start downloads.
byId("csv").onkeydown = (event) => void (event.repeat && event.key === "Enter" && event.preventDefault());
addEventListener("focus", sync); // another tab may have changed the pile
pile.onChange = show;
sync();
