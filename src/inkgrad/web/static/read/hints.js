// How the pile is read: the mode, the pattern, the roster and the review threshold.

import { call } from "../api.js";
import { byId, counted, setOptions, toggle } from "../dom.js";
import { pile, sync } from "./pile.js";

let shown = null;
let waiting = null; // a roster that was refused for want of a column: its `file` and its `columns`

export function showHints() {
  const { mode, pattern, printed, review_below: threshold, roster } = pile.hints;
  // Only a change on the server overwrites a field, so that polling leaves typing alone.
  if (pattern !== shown?.pattern) byId("pattern").value = pattern;
  if (threshold !== shown?.review_below) byId("threshold").value = Number((100 * threshold).toFixed(4));
  if (printed !== shown?.printed) byId("printed").checked = printed;
  shown = pile.hints;
  byId("read").dataset.mode = mode;
  for (const button of byId("modes").children) button.ariaPressed = button.value === mode;
  byId("pick-roster").textContent = waiting?.file.name ?? (roster ? `${counted(roster.choices, "number")} in ${roster.name}` : "Roster…");
  byId("drop-roster").hidden = !roster && !waiting;
  byId("column-label").hidden = !waiting && !roster?.column;
  if (waiting) setOptions(byId("column"), waiting.columns, "", "choose…");
  else if (roster) setOptions(byId("column"), roster.columns, roster.column);
}

function complain(text) {
  Object.assign(byId("hint-error"), { textContent: text, hidden: !text });
}

/** Return the error if the server refuses, and then the hints stay as they were. */
async function send(method, path, body) {
  const error = await call(method, path, body).then(() => null, (cause) => cause);
  complain(error ? `Not applied: ${error.message}` : "");
  await sync();
  return error;
}

function sendHints(event) {
  event.preventDefault();
  const threshold = Number(byId("threshold").value.replace(",", ".") || NaN);
  if (threshold >= 0 && threshold <= 100) send("PUT", "hints", { pattern: byId("pattern").value, review_below: threshold / 100 });
  else complain("Not applied: the review threshold is from 0 to 100%");
}

async function sendRoster(file, column = "") {
  const error = await send("PUT", `roster?${new URLSearchParams({ name: file.name, column })}`, file);
  const columns = error?.details?.columns ?? (error && column ? waiting.columns : null);
  waiting = columns && { file, columns };
  showHints();
  if (waiting) byId("column").focus();
}

byId("modes").onclick = ({ target: { value: mode } }) => {
  if (mode === "form" && !pile.hints.form) location.hash = "#/form";
  else if (mode) send("PUT", "hints", { mode });
};
byId("printed").onchange = ({ target }) => send("PUT", "hints", { printed: target.checked });
byId("show-options").onclick = () => toggle(byId("show-options"));
for (const id of ["pattern", "threshold"]) {
  byId(id).onchange = sendHints;
  byId(id).onkeydown = (event) => void (event.key === "Enter" && sendHints(event));
}
byId("pick-roster").onclick = () => byId("roster-file").click();
byId("drop-roster").onclick = () => {
  const path = waiting ? null : "roster";
  waiting = null;
  complain("");
  showHints();
  if (path) send("DELETE", path);
};
byId("column").onchange = ({ target: { value: column } }) => {
  if (column) (waiting ? sendRoster(waiting.file, column) : send("PUT", "hints", { column }));
};
byId("roster-file").onchange = ({ target }) => {
  const [file] = target.files;
  target.value = "";
  if (file) sendRoster(file);
};
