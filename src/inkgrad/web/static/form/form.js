// The Form view: opening a sheet or a form file, and putting the finished form to use.

import { about, download } from "../api.js";
import { byId, counted, notice, setText } from "../dom.js";
import { showCanvas } from "./canvas.js";
import { complain, draft, exchange, isSaving, refresh, undo } from "./draft.js";
import { removeSelected, showPanel } from "./panel.js";

const isPicture = (file) => about.suffixes.some((suffix) => file.name.toLowerCase().endsWith(suffix));
const named = (path, name) => `${path}?${new URLSearchParams({ name })}`;
let [opening, applying] = [false, false];

/** A form file, its picture and its rosters, in any order and together or one at a time; or a sheet to start from. */
export async function takeFormFiles(files) {
  location.hash = "#/form";
  const [formFile, pictures] = [files.find((file) => file.name.toLowerCase().endsWith(".toml")), files.filter(isPicture)];
  const fields = draft.sheet ? draft.form.field.length : 0;
  if (fields && (formFile || pictures.length) && !confirm(`Start another form, in place of this one with its ${counted(fields, "field")}?`)) return;
  opening = true;
  show();
  try {
    if (formFile) await exchange("PUT", "form.toml", formFile);
    const picture = pictures.find((file) => file.name === draft.form?.picture) ?? pictures[0];
    if (picture) await exchange("PUT", named("form/picture", picture.name), picture);
    for (const file of files.filter((other) => other !== formFile && !isPicture(other))) {
      if (draft.missing.includes(file.name)) await exchange("PUT", named("form/roster", file.name), file);
      else notice(`${file.name} is not a picture, a form file, or a roster that this form names.`);
    }
  } catch (error) {
    complain(error);
  }
  opening = false;
  show();
}

function show() {
  const { form, sheet, missing, in_use: inUse } = draft;
  const isReady = Boolean(sheet) && !missing.length && !opening;
  byId("form").ariaBusy = opening || isSaving();
  byId("form-start").hidden = isReady;
  byId("form-desk").hidden = byId("form-panel").hidden = !isReady;
  const wanted = missing.length ? `Add ${missing.join(" and ")}` : "Add one sheet, blank or filled";
  setText(byId("form-wanted"), opening ? "Looking for boxes…" : wanted);
  byId("form-why").hidden = missing.length > 0;
  byId("form-needs").hidden = !missing.length;
  byId("form-abandon").hidden = !missing.length;
  byId("edit-form").textContent = form && !inUse ? "The form has changes to apply…" : "Edit the form…";
  if (!isReady) return;
  setText(byId("form-name"), form.picture);
  showCanvas();
  showPanel();
  setText(byId("form-problem"), problemText());
  for (const id of ["use-form", "form-file", "form-folder"]) byId(id).disabled = !form.field.length || applying;
  setText(byId("use-form"), applying ? "Preparing…" : "Read pages with it");
}

/** The server words a roster's open column for someone who edits the form file. */
function problemText() {
  const { problem, rosters } = draft;
  const roster = rosters[problem?.field];
  const wantsColumn = roster?.columns.length && !roster.choices;
  return wantsColumn ? `Choose the roster's column for ${problem.field}: ${roster.columns.join(" or ")}.` : (problem?.error ?? "");
}

async function use() {
  applying = true;
  show();
  await exchange("POST", "form/use").then(() => location.assign("#/read"), (error) => (problemText() ? notice(problemText()) : complain(error)));
  applying = false;
  show();
}

async function save(name) {
  await refresh();
  const saved = `${draft.form.picture.replace(/\.[^.]*$/, "")}.${name.split(".")[1]}`;
  await download(name, saved).catch(complain);
}

byId("form-start-button").onclick = byId("form-open").onclick = () => byId("form-files").click();
byId("form-files").onchange = ({ target }) => {
  takeFormFiles([...target.files]);
  target.value = "";
};
byId("form-remove").onclick = byId("form-abandon").onclick = () => {
  if (confirm("Remove this form and its picture from the studio?")) exchange("DELETE", "form").catch(complain);
};
byId("use-form").onclick = use;
byId("form-file").onclick = () => save("form.toml");
byId("form-folder").onclick = () => save("form.zip");
byId("form-undo").onclick = undo;
addEventListener("keydown", (event) => {
  if (byId("form").hidden || !draft.sheet || event.target.matches("input, select")) return;
  if (event.key === "z" && (event.ctrlKey || event.metaKey)) undo();
  else if (["Delete", "Backspace"].includes(event.key) && draft.selected.length) removeSelected();
  else if (event.key === "Escape" && event.target === byId("form-sheet")) draft.selected = [];
  else return;
  event.preventDefault();
  show();
});
byId("form").addEventListener("shown", refresh);
draft.onChange = show;
refresh();
