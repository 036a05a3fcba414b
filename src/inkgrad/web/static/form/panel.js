// The settings of the selected fields, the list of all of them, and the form's checks.

import { byId, counted, hasKeyboard, make, setOptions, setText } from "../dom.js";
import { complain, draft, edit, exchange, remember, save } from "./draft.js";
import { addField, fill, merge, renamed, reorder, series, split, stillFree, sums } from "./fields.js";

const SETTINGS = ["pattern", "min", "max", "step"];
const input = (name) => byId(`field-${name}`);
let beforeRenaming = null;

/** What all the selected fields have for a setting, or undefined if they differ. */
function shared(name) {
  const values = new Set(draft.selected.map((field) => field[name] ?? ""));
  return values.size === 1 ? [...values][0] : undefined;
}

export function showPanel() {
  const { form, selected, problem } = draft;
  byId("field").hidden = !selected.length;
  input("earlier").disabled = input("later").disabled = !selected.length;
  byId("how").hidden = selected.length > 0;
  if (selected.length) showSettings();
  const free = stillFree(form, draft.sheet.boxes).length;
  Object.assign(byId("accept-all"), { hidden: !free, textContent: `Accept ${free === 1 ? "the box" : `all ${free} boxes`}` });
  setText(byId("field-count"), counted(form.field.length, "field"));
  byId("fields").replaceChildren(...form.field.map(chip));
  const rows = byId("checks");
  while (rows.children.length > form.checks.length) rows.lastChild.remove();
  while (rows.children.length < form.checks.length) rows.append(checkRow(rows.children.length));
  form.checks.forEach((check, index) => {
    const text = rows.children[index].firstChild;
    if (text.value !== check) text.value = check;
    text.ariaInvalid = problem?.check === check;
  });
}

function showSettings() {
  const { selected, rosters } = draft;
  const [first] = selected;
  const several = selected.length > 1;
  setText(byId("field-title"), several ? `${selected.length} fields, ${first.name} to ${selected.at(-1).name}` : "Field");
  setText(byId("name-label"), several ? "Name, numbered from the first" : "Name");
  for (const name of ["name", ...SETTINGS].filter((one) => input(one) !== document.activeElement)) {
    const value = name === "name" ? first.name : shared(name);
    input(name).value = value ?? "";
    input(name).placeholder = value === undefined ? "various" : "any";
  }
  const choices = shared("choices");
  const roster = rosters[first.name];
  const label = Array.isArray(choices) ? counted(choices.length, "choice") : choices;
  input("roster").textContent = roster?.choices && choices ? `${counted(roster.choices, "number")} in ${label}` : label || "Roster…";
  byId("field-no-roster").hidden = choices === "";
  byId("field-column-label").hidden = !choices || !roster?.columns.length || (roster.choices && !roster.column);
  if (roster) setOptions(input("column"), roster.columns, roster.column ?? "", roster.column ? null : "choose…");
  const totals = several ? new Map() : sums(draft.form, first);
  const chosen = [...totals.keys()].find((title) => draft.form.checks.includes(totals.get(title)));
  byId("field-total-label").hidden = !totals.size;
  setOptions(input("total"), [...totals.keys()], chosen ?? "", chosen ? "nothing" : "choose…");
  input("split").hidden = several;
  input("merge").hidden = !several;
}

function chip(field) {
  const onclick = ({ shiftKey }) => {
    draft.selected = shiftKey ? [...new Set([...draft.selected, field])] : [field];
    draft.onChange();
    focusName();
  };
  return make(draft.problem?.field === field.name ? "button.wrong" : "button", { ariaPressed: draft.selected.includes(field), onclick }, field.name || "…");
}

function checkRow(index) {
  const text = make("input", { ariaLabel: `Check ${index + 1}`, placeholder: "total = q1 + q2", spellcheck: false, onfocus: remember });
  text.oninput = () => {
    draft.form.checks[index] = text.value;
    save();
  };
  const onclick = () => edit((form) => void form.checks.splice(index, 1));
  return make("li", {}, text, make("button", { ariaLabel: `Remove check ${index + 1}`, onclick }, "✕"));
}

function focusName() {
  if (!hasKeyboard()) return;
  input("name").blur();
  showSettings();
  input("name").focus();
  input("name").select();
}

/** An empty value removes the setting. */
function setAll(name, value) {
  for (const field of draft.selected) {
    if (value === "") delete field[name];
    else field[name] = value;
  }
}

export function removeSelected() {
  edit((form) => {
    form.field = form.field.filter((field) => !draft.selected.includes(field));
    return [];
  });
}

function changeSelection(change) {
  edit(change);
  focusName();
}

// A name on its way to q12 passes through q1, so the checks are renamed from how they were before typing began.
input("name").onfocus = () => {
  remember();
  beforeRenaming = { names: draft.selected.map((field) => field.name), checks: draft.form.checks };
};
input("name").oninput = ({ target }) => {
  const [{ selected, form }, typed] = [draft, target.value.trim()];
  const names = selected.length > 1 ? series(typed, selected.length) : [typed];
  selected.forEach((field, index) => {
    field.name = names[index];
  });
  form.checks = renamed(beforeRenaming.checks, new Map(beforeRenaming.names.map((name, index) => [name, names[index]])));
  save();
};
for (const name of SETTINGS) {
  input(name).onfocus = remember;
  input(name).oninput = ({ target }) => {
    const text = target.value.trim();
    const number = Number(text.replace(",", "."));
    setAll(name, name === "pattern" || !text || !Number.isFinite(number) ? text : number); // the server names what is no number
    save();
  };
}
byId("field").onkeydown = (event) => {
  if (event.target.matches("input") && ["Enter", "Escape"].includes(event.key)) byId("form-sheet").focus({ preventScroll: true });
};
input("roster").onclick = () => input("roster-file").click();
input("roster-file").onchange = async ({ target }) => {
  const [[file], fields] = [target.files, draft.selected];
  target.value = "";
  try {
    await exchange("PUT", `form/roster?${new URLSearchParams({ name: file.name })}`, file);
    draft.selected = fields;
    edit(() => (setAll("choices", file.name), setAll("column", "")));
  } catch (error) {
    complain(error);
  }
};
byId("field-no-roster").onclick = () => edit(() => (setAll("choices", ""), setAll("column", "")));
input("column").onchange = ({ target }) => edit(() => setAll("column", target.value));
input("total").onchange = ({ target }) => {
  const totals = sums(draft.form, draft.selected[0]);
  const shown = [...totals.values()].find((check) => draft.form.checks.includes(check));
  const chosen = target.value ? [totals.get(target.value)] : [];
  edit((form) => void (form.checks = [...new Set([...form.checks.filter((check) => check !== shown), ...chosen])]));
};
for (const [axis, id] of ["fill-row", "fill-column"].entries()) {
  byId(id).onclick = () => changeSelection((form) => fill(form, draft.selected, draft.sheet.boxes, draft.sheet.size, axis));
}
input("split").onclick = () => {
  const count = Number(prompt("Into how many equal fields?", "2"));
  if (Number.isInteger(count) && count > 1 && count <= 200) changeSelection((form) => split(form, draft.selected[0], count));
};
input("merge").onclick = () => changeSelection((form) => merge(form, draft.selected));
input("earlier").onclick = () => edit((form) => reorder(form, draft.selected, -1));
input("later").onclick = () => edit((form) => reorder(form, draft.selected, 1));
input("remove").onclick = removeSelected;
byId("accept-all").onclick = () => changeSelection((form) => stillFree(form, draft.sheet.boxes).map((box) => addField(form, [...box])));
byId("add-check").onclick = () => {
  edit((form) => void form.checks.push(""));
  byId("checks").lastChild.firstChild.focus();
};
byId("form-sheet").addEventListener("added", focusName);
