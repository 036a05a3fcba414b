// The item in hand: its crop beside its editable reading, and what there is to know about it.

import { about } from "../api.js";
import { arrange, byId, make, percent } from "../dom.js";
import { cropAddress, picture } from "./pictures.js";
import { check, draftOf, dropBox, dropDraft, find, isUnsent, keepDraft, stateOf, uncheck } from "./pile.js";
import { aboutPage, itemName, pageLabel, pageName, warnings } from "./captions.js";

const SETTLING = 450; // milliseconds in which a second tap is a double tap, and not meant for the next item
const LONG = 14; // characters; a longer reading gets the whole width
const STEPS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

export class Editor {
  item = null;
  #input = byId("value");
  #problem = null;
  #shown = null;
  #settling = false;
  #checked = []; // ids, for Ctrl+Z

  /** `onDone` gets an item as it was before it was confirmed, and its text. `onStep` gets rows and columns to move. */
  constructor({ onDone, onStep, onPick }) {
    Object.assign(this, { onDone, onStep, onPick });
    this.#input.oninput = () => this.#draft(this.#input.value);
    this.#input.onkeydown = (event) => this.#press(event);
    this.#input.onfocus = () => (this.#showText(), this.#input.select());
    this.#input.onblur = ({ relatedTarget }) => {
      // Going to another control saves an edit. Switching to another window, perhaps to look the number up, does not.
      if (relatedTarget && draftOf(this.item) !== null) this.#save();
      this.#showText();
    };
    byId("confirm").onclick = this.#once(() => this.#confirm());
    // Pressing a button leaves the focus in the reading, or a phone's keys would close and open at each number.
    byId("editor").onmousedown = (event) => void (event.target.closest("button") && event.preventDefault());
    const key = (mark) => make(mark > "~" ? "button.rare" : "button", { tabIndex: -1, onclick: () => this.#type(mark) }, mark);
    byId("marks").replaceChildren(...[...about.characters.replace(/\d/g, "")].map(key));
  }

  focus() {
    this.#input.focus();
    this.#input.select();
  }

  show(item) {
    const isOther = item?.id !== this.item?.id;
    this.item = item;
    byId("editor").hidden = !item;
    if (!item) return;
    if (isOther) this.#problem = null;
    this.#showText(isOther);
    const status = draftOf(item) !== null ? "not saved yet" : isUnsent(item) ? "saving…" : "";
    const said = warnings(item);
    const shown = JSON.stringify([{ ...item, page: pageName(item.page) }, said, status, this.#problem, this.#settling]);
    if (shown === this.#shown) return;
    this.#shown = shown;
    byId("editor").dataset.state = stateOf(item);
    byId("editor").classList.toggle("whole-page", this.#takesNoText);
    byId("editor").classList.toggle("long", this.#offer.length > LONG);
    arrange(byId("crop"), cropAddress(item) ? [picture(cropAddress(item))] : []);
    byId("source").replaceChildren(make("b", {}, itemName(item)), pageLabel(item.page));
    this.#input.ariaLabel = `${itemName(item)} in ${pageName(item.page)}`;
    this.#input.ariaInvalid = Boolean(this.#problem);
    this.#input.readOnly = this.#takesNoText;
    this.#input.placeholder = this.#placeholder;
    byId("confirm").ariaDisabled = this.#settling;
    byId("notes").replaceChildren(...this.#notes(status, said));
  }

  /** Save what was typed, as moving on does. A box with nothing typed in it is dropped. */
  leave() {
    if (this.item && draftOf(this.item) !== null) this.#save();
    else if (this.item?.isNew) dropBox();
  }

  get #takesNoText() {
    return Boolean(this.item.isPage && (this.item.page.numbers.length || this.item.page.tables));
  }

  get #placeholder() {
    const { item } = this;
    if (item.isPage) return this.#takesNoText ? "nothing is missing" : "no number";
    if (item.isNew) return "type what it says";
    if (item.unread) return "not read";
    return item.field || item.table || (!item.checked && item.raw && !item.text) ? "empty" : "not a number";
  }

  /** Where the hints allow nothing, Enter must not throw away what was written, so that is offered. */
  get #offer() {
    const { text, raw, checked, flags } = this.item;
    return checked || !flags.includes("no-match") ? text : text || raw;
  }

  /** Until it is being edited, it shows what a download would hold. */
  #showText(isOther) {
    if (!this.item) return;
    const [input, draft] = [this.#input, draftOf(this.item)];
    const isFocused = document.activeElement === input;
    const text = draft ?? (isFocused ? this.#offer : this.item.text);
    const differs = input.value !== text;
    if (differs) input.value = text;
    if (isFocused && (isOther || (differs && draft === null))) input.select();
    input.style.setProperty("--letters", text.length || 1);
  }

  #notes(status, said) {
    const { item } = this;
    if (this.#problem) return [make("span.error", { role: "alert" }, this.#problem)];
    const button = (text, action) => make("button", { ariaDisabled: this.#settling, onclick: this.#once(action) }, text);
    const undo = item.checked && button("Undo", () => this.#undo(item));
    if (item.isPage) return [make("span", {}, aboutPage(item)), undo].filter(Boolean);
    if (item.isNew) return [make("span", {}, "It takes the place of the numbers it surrounds."), button("Cancel", dropBox)];
    const flags = said.map(([flag, text]) => {
      const twin = flag === "duplicate" && item.twins[0];
      return twin ? make("button.flag", { onclick: () => this.onPick(find(twin)) }, text) : make("span.flag", {}, text);
    });
    const verdict = item.flags[0] === "corrected" && item.raw ? `✓ was ${item.raw}` : "✓ checked";
    const score = item.checked ? verdict : item.confidence > 0 && `${percent(item.confidence)} confident`;
    const others = item.review && !item.checked ? item.alternatives.slice(0, 2).map(({ text }) => text) : [];
    const use = (text) => button(text ? `or ${text}` : "or empty", () => (this.#draft(text), this.#confirm()));
    const first = status ? make("span.quiet", {}, status) : score && make("span.score", {}, score);
    return [first, ...flags, ...others.map(use), undo].filter(Boolean);
  }

  /** An action for a button, which a double tap takes only once. */
  #once(action) {
    return () => {
      if (this.#settling) return;
      this.#settling = true;
      action();
      this.show(this.item);
      setTimeout(() => {
        this.#settling = false;
        this.show(this.item);
      }, SETTLING);
    };
  }

  #press(event) {
    const [input, step] = [this.#input, STEPS[event.key]];
    const isUntouched = draftOf(this.item) === null;
    if (event.isComposing) return;
    if (event.key === "Enter") {
      if (!event.repeat) this.#confirm(); // a held key must not confirm the lot
    } else if (event.key === "Escape") {
      if (this.item.isNew) dropBox();
      else this.#draft(this.#offer);
      input.select();
    } else if (event.key === "z" && (event.ctrlKey || event.metaKey) && isUntouched) {
      const last = find(this.#checked.pop());
      if (last) this.#undo(last);
    } else if (step && !event.shiftKey) {
      // Left and right move the caret once there is one.
      const isWhole = isUntouched && input.selectionEnd - input.selectionStart === input.value.length;
      if ((step[1] && !isWhole) || !this.onStep(...step)) return;
    } else {
      return;
    }
    event.preventDefault();
  }

  #undo(item) {
    this.onPick(item);
    uncheck(item);
  }

  #type(mark) {
    if (this.#takesNoText) return;
    if (document.activeElement !== this.#input) this.focus();
    this.#input.setRangeText(mark, this.#input.selectionStart, this.#input.selectionEnd, "end");
    this.#draft(this.#input.value);
  }

  #draft(text) {
    if (text === this.#offer) dropDraft(this.item);
    else keepDraft(this.item, text);
    this.#problem = null;
    this.show(this.item);
  }

  #confirm() {
    const { item } = this;
    const text = this.#save();
    if (text !== null) this.onDone(item, text);
  }

  /** Return the text saved, or null. The server judges it too, but by then the user would be items further on. */
  #save() {
    const { item } = this;
    const isKnown = (character) => about.characters.includes(character);
    const typed = draftOf(item) ?? this.#offer;
    const text = [...typed].map((one) => (isKnown(one) ? one : one.normalize("NFKC"))).join("").replace(/\s/g, "");
    if (typed !== this.#offer && ![...text].every(isKnown)) {
      this.#problem = `Only digits and ${[...about.characters.replace(/\d/g, "")].join(" ")}`;
      this.show(item);
      return null;
    }
    if (item.isNew && !text) {
      dropBox();
      return null;
    }
    if (text || !item.isVacant) {
      this.#checked.push(item.id);
      check(item, text);
    }
    return text;
  }
}
