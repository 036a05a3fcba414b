// Adding files and folders to the pile.

import { about, call } from "../api.js";
import { byId } from "../dom.js";
import { pile, sync, uploadsSent } from "./pile.js";

/** Files that never reached the pile, by name, each with its cause. */
export const refused = new Map();

const naturally = new Intl.Collator("en", { numeric: true }).compare;
let lastUpload = Promise.resolve();

/** Send `[name, file]` pairs one at a time, so that they keep their order. */
function upload(named) {
  location.hash = "#/read";
  pile.uploads += named.length;
  pile.onChange();
  for (const [name, file] of named.toSorted(([one], [other]) => naturally(one, other))) {
    lastUpload = lastUpload.then(async () => {
      refused.delete(name);
      try {
        if (file.size > about.max_upload) throw new Error(`it is over the limit of ${about.max_upload / 2 ** 20} MiB`);
        await call("POST", `files?${new URLSearchParams({ name })}`, file);
      } catch (error) {
        refused.set(name, `not added: ${error.message}`);
      }
      pile.uploads -= 1;
      if (!pile.uploads) uploadsSent();
    });
  }
  sync();
}

const withNames = (files) => [...files].map((file) => [file.name, file]);

/** The pictures in and below a dropped folder. */
async function picturesIn(folder) {
  const [listing, found] = [folder.createReader(), []];
  for (let entries; (entries = await new Promise((...settle) => listing.readEntries(...settle))).length; ) {
    for (const entry of entries.filter(({ name }) => !name.startsWith("."))) {
      if (entry.isDirectory) found.push(...(await picturesIn(entry)));
      else if (about.suffixes.some((suffix) => entry.name.toLowerCase().endsWith(suffix))) {
        found.push([entry.fullPath.slice(1), await new Promise((...settle) => entry.file(...settle))]);
      }
    }
  }
  return found;
}

async function dropped([file, entry]) {
  if (!entry?.isDirectory) return withNames([file]);
  const found = await picturesIn(entry).catch((error) => void refused.set(entry.name, error.message));
  if (found?.length === 0) refused.set(entry.name, "the folder holds no pictures");
  return found ?? [];
}

export const uploadFiles = (files) => upload(withNames(files));

export async function uploadDropped(items) {
  upload((await Promise.all(items.map((item) => dropped([item.getAsFile(), item.webkitGetAsEntry()])))).flat());
}

byId("files").accept = about.suffixes.join();
byId("add").onclick = byId("empty").onclick = () => byId("files").click();
byId("files").onchange = ({ target }) => {
  uploadFiles(target.files);
  target.value = "";
};
addEventListener("beforeunload", (event) => pile.uploads && event.preventDefault());
