// The pattern, the review threshold and the roster.

import { call } from "./api.js";
import { byId, counted } from "./dom.js";
import { pile, sync } from "./pile.js";

let [shown, rosterFile] = [null, null];

export function showHints() {
  const { pattern, review_below: threshold, roster } = pile.hints;
  // Only a change on the server overwrites a field, so that polling leaves typing alone.
  if (pattern !== shown?.pattern) byId("pattern").value = pattern;
  if (threshold !== shown?.review_below) byId("threshold").value = Number((100 * threshold).toFixed(4));
  byId("pick-roster").textContent = roster ? `${counted(roster.choices, "number")} in ${roster.name}` : "Roster…";
  byId("drop-roster").hidden = !roster;
  shown = pile.hints;
}

function complain(text) {
  Object.assign(byId("hint-error"), { textContent: text, hidden: !text });
}

/** Return the cause if the server refuses, and then the hints stay as they were. */
async function send(method, path, body) {
  const cause = await call(method, path, body).then(() => "", (error) => error.message);
  complain(cause && `Not applied: ${cause}`);
  sync();
  return cause;
}

function sendHints(event) {
  event.preventDefault();
  const threshold = Number(byId("threshold").value.replace(",", ".") || NaN);
  if (!(threshold >= 0 && threshold <= 100)) return complain("Not applied: the review threshold is from 0 to 100%");
  send("PUT", "hints", { pattern: byId("pattern").value, review_below: threshold / 100 });
}

async function sendRoster() {
  const query = new URLSearchParams({ name: rosterFile.name, column: byId("column").value.trim() });
  const needsColumn = (await send("PUT", `roster?${query}`, rosterFile)).includes("as the column");
  byId("column-label").hidden = byId("use-column").hidden = !needsColumn;
  byId(needsColumn ? "column" : "pick-roster").focus();
}

byId("hints").onchange = byId("hints").onsubmit = sendHints;
byId("pick-roster").onclick = () => byId("roster-file").click();
byId("drop-roster").onclick = () => send("DELETE", "roster");
byId("roster").onsubmit = (event) => (event.preventDefault(), sendRoster());
byId("roster-file").onchange = ({ target }) => {
  [rosterFile] = target.files;
  target.value = byId("column").value = "";
  if (rosterFile) sendRoster();
};
