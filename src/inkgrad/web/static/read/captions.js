// What the Read view calls an item, and what it says about one.

import { about } from "../api.js";
import { make } from "../dom.js";
import { find, pile } from "./pile.js";

const VERDICTS = ["confirmed", "corrected", "added"];

const WARNINGS = {
  changed: (item) => `read as ${item.raw}`,
  "no-match": noMatch,
  duplicate: (item) => `also ${item.twins.map((id) => twinName(item, find(id))).join(" and ")}`,
  "check-failed": (item) => item.failed_checks.join("; "),
  overlap: () => "overlaps a checked box",
  remainder: () => "the rest of a number that you boxed part of",
  joined: () => "joined from pieces that you checked",
  unsure: () => "",
};

function noMatch(item) {
  const hints = [pile.hints.pattern && "pattern", pile.hints.roster && "roster"].filter(Boolean).join(" or ");
  const cause = item.field ? "not allowed in this field" : `not in the ${hints}`;
  return item.text || item.checked ? cause : `${item.raw} is ${cause}; empty until you confirm it`;
}

function twinName(item, twin) {
  if (!twin) return "on another page";
  return twin.page.id === item.page.id ? `on line ${twin.line} of this page` : `in ${pageName(twin.page)}`;
}

const pageNumber = (page) => (page.file.pages.length > 1 ? `page ${page.page}` : "");
export const pageName = (page) => [page.file.name, pageNumber(page)].filter(Boolean).join(", ");

/** Where there is no room, the file's name is cut short, and the page's number never is. */
export function pageLabel(page) {
  const parts = [make("span", {}, page.file.name), pageNumber(page) && make("span", {}, `, ${pageNumber(page)}`)];
  return make("span.page-label", { title: pageName(page) }, ...parts);
}

/** As a spreadsheet names it: 1 is A, and 27 is AA. */
export const columnName = (column) => (column ? columnName(Math.floor((column - 1) / 26)) + String.fromCharCode(65 + ((column - 1) % 26)) : "");

export function itemName(item) {
  if (item.isPage) return "The whole page";
  if (item.table) return `${item.page.tables.length > 1 ? `Table ${item.table}, ` : ""}${columnName(item.column)}${item.row}`;
  return item.field ?? (item.line ? `Line ${item.line}` : "New box");
}

/** Each of an item's flags that needs explaining, with its sentence. */
export function warnings(item) {
  const sentence = (flag) => WARNINGS[flag]?.(item) ?? about.flags[flag] ?? flag.replaceAll("-", " ");
  const flags = item.flags.filter((flag) => !VERDICTS.includes(flag));
  return flags.map((flag) => [flag, sentence(flag)]).filter(([, text]) => text);
}

export function aboutPage({ page, checked }) {
  if (checked) return "You have looked this page over.";
  if (page.error) return `Not read: ${page.error}. Type its values into its row, or confirm to leave it out.`;
  if (page.tables) return "No table was found here. Confirm to leave the page out, or read it as Numbers.";
  if (!page.numbers.length) return "No handwritten number was found here. Type it if the page is one, drag a box around each, or tick Printed too.";
  return "A number on this page may be missing or wrong. Look it over, drag a box around any that is missing, and confirm.";
}
