// The downloads. None goes out with doubts in it unless the user has been told what they are.

import { download } from "../api.js";
import { byId, counted, make, notice } from "../dom.js";
import { allItems, isBusy, pile, sync, unsaved } from "./pile.js";
import { refused } from "./uploads.js";

const DECIMAL = "inkgrad-decimal";

function doubts(name) {
  const items = allItems().filter((item) => item.review);
  const [pages, values] = [items.filter((item) => item.isPage), items.filter((item) => !item.isPage)];
  const unchecked = values.filter((item) => !item.checked);
  const marked = pile.hints.mode === "table" && name.endsWith(".csv") ? "which a table's CSV cannot mark" : "and marked as such";
  const kinds = [
    [unchecked.filter((item) => item.text || !item.raw).length, "doubtful reading", `not checked, ${marked}`],
    [unchecked.filter((item) => !item.text && item.raw).length, "reading", `with no match, and ${pile.hints.mode === "form" ? "shown as ?" : "left empty"}`],
    [values.length - unchecked.length, "checked reading", "still flagged"],
    [pages.length, "page", "not looked over"],
    [refused.size + pile.files.filter((file) => file.error).length, "file", "not read"],
  ];
  return kinds.filter(([count]) => count).map(([count, noun, what]) => `${counted(count, noun)} ${what}`);
}

/** The value of the button that closed the dialog. */
function ask(lines) {
  const dialog = byId("unreviewed");
  byId("doubts").replaceChildren(...lines.map((line) => make("li", {}, line)));
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue), { once: true }));
}

/** `beforehand` saves what is being typed, and `goTo` takes the user to an item, or to the next doubtful one. */
export function offerDownloads({ beforehand, goTo }) {
  async function save(name, query = "") {
    beforehand();
    await sync();
    const [item] = unsaved();
    if (item) {
      notice("This reading is not saved yet. Confirm it or press Esc, then download again.");
      return goTo(item);
    }
    const lines = name.startsWith("readings") ? doubts(name) : [];
    const choice = lines.length ? await ask(lines) : "download";
    if (choice === "review") goTo();
    if (choice !== "download") return;
    const slow = setTimeout(() => notice(`Preparing ${name}…`), 1000);
    await download(name + query, name).catch((error) => notice(error.message));
    clearTimeout(slow);
  }

  byId("csv").onclick = () => save("readings.csv");
  byId("xlsx").onclick = () => save("readings.xlsx", byId("decimal").value && `?decimal=${byId("decimal").value}`);
  byId("crops").onclick = () => save("crops.zip");
  byId("decimal").value = localStorage.getItem(DECIMAL) ?? "";
  byId("decimal").onchange = () => localStorage.setItem(DECIMAL, byId("decimal").value);
  addEventListener("keydown", (event) => {
    if (byId("read").hidden || event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    if (!byId("unreviewed").open) byId("csv").click();
  });
  // An Enter still held from the last reading must not start downloads.
  byId("xlsx").onkeydown = (event) => void (event.repeat && event.key === "Enter" && event.preventDefault());
}

export function showDownloads(hasChecks) {
  byId("csv").disabled = byId("xlsx").disabled = !pile.files.length || isBusy();
  byId("crops").disabled = !hasChecks;
}
