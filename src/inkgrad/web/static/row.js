// One line of the review: a number's crop beside its editable reading.

import { about } from "./api.js";
import { make, percent } from "./dom.js";
import { check, draftOf, dropDraft, isUnsent, keepDraft, pile, stateOf, uncheck } from "./pile.js";

const WARNINGS = {
  changed: (number) => `read as ${number.raw}`,
  "no-match": () => `not in the ${[pile.hints.pattern && "pattern", pile.hints.roster && "roster"].filter(Boolean).join(" or ")}`,
  duplicate: () => "duplicate",
  overlap: () => "overlaps a checked box",
  "not-found": () => "no number found",
  drawn: () => "type what it says",
};

export class Row {
  #shown = null;

  /** `queue` is told when the row gets the focus, and when the user wants to leave it. */
  constructor(number, queue) {
    this.number = number;
    this.queue = queue;
    this.input = make("input", { autocomplete: "off", spellcheck: false, enterKeyHint: "next" });
    this.input.oninput = () => this.#draft(this.input.value);
    this.input.onkeydown = (event) => this.#press(event);
    this.input.onfocus = () => (this.input.select(), queue.entered(this.number));
    // Moving on saves an edit. Switching to another window, perhaps to look the number up, does not.
    this.input.onblur = () => document.hasFocus() && draftOf(this.number) !== null && this.#save();
    const crop = make("img", { loading: "lazy", alt: "", src: `api/${number.id.replace("/checks/", "/crops/")}` });
    [this.notes, this.source] = [make("div.notes"), make("p.source")];
    const frame = make("div.crop", { onclick: () => this.input.focus() }, crop);
    this.element = make("li", {}, frame, this.input, this.source, this.notes);
  }

  show(number) {
    this.number = number;
    const text = draftOf(number) ?? this.#reading;
    if (this.input.value !== text) {
      this.input.value = text;
      if (document.activeElement === this.input && draftOf(number) === null) this.input.select();
    }
    const status = draftOf(number) !== null ? "Enter saves" : isUnsent(number) ? "saving…" : "";
    const shown = JSON.stringify([{ ...number, page: number.page.name }, status, this.problem, pile.hints]);
    if (shown === this.#shown) return;
    this.#shown = shown;
    this.element.dataset.state = stateOf(number);
    this.input.placeholder = number.flags.includes("drawn") ? "" : "not a number";
    this.input.ariaLabel = `Reading in ${number.page.name}`;
    this.input.ariaInvalid = Boolean(this.problem);
    this.source.textContent = this.source.title = number.page.name;
    this.notes.replaceChildren(...(this.problem ? [make("span.error", { role: "alert" }, this.problem)] : this.#notes(status)));
  }

  /** Where the hints allow nothing, offer what was written: Enter must not throw it away. */
  get #reading() {
    return this.number.checked ? this.number.text : this.number.text || this.number.raw;
  }

  #notes(status) {
    const { number } = this;
    const warnings = number.flags.filter((flag) => flag in WARNINGS).map((flag) => make("span.flag", {}, WARNINGS[flag](number)));
    if (status) return [make("span.quiet", {}, status), ...warnings];
    if (number.checked) {
      const verdict = number.flags[0] === "corrected" ? `✓ was ${number.raw}` : "✓ checked";
      const undo = make("button", { onclick: () => (this.input.focus(), uncheck(this.number)) }, "Undo");
      return [make("span.score", {}, verdict), ...warnings, undo];
    }
    const others = number.alternatives.slice(0, number.review ? 1 : 0).map(({ text }) => {
      const use = () => (this.#draft(text), this.#save(), this.queue.advance(this.number));
      return make("button", { tabIndex: -1, title: "Use this reading", onclick: use }, `or ${text}`);
    });
    return [...(number.text ? [make("span.score", {}, percent(number.confidence))] : []), ...warnings, ...others];
  }

  #press(event) {
    if (event.isComposing || !["Enter", "ArrowDown", "ArrowUp", "Escape"].includes(event.key)) return;
    event.preventDefault();
    if (event.key === "Enter") {
      if (!event.repeat && this.#save()) this.queue.advance(this.number); // a held key must not confirm the lot
    } else if (event.key === "Escape") {
      this.#draft(this.#reading);
      this.input.select();
    } else {
      this.queue.step(this.number, event.key === "ArrowDown" ? 1 : -1);
    }
  }

  #draft(text) {
    if (text === this.#reading) dropDraft(this.number);
    else keepDraft(this.number, text);
    this.problem = null;
    this.show(this.number);
  }

  /** The server judges the text too, but by then the user would be rows further on. */
  #save() {
    const text = this.input.value.normalize("NFKC").replace(/\s/g, "");
    const fits = text === this.#reading || [...text].every((character) => about.characters.includes(character));
    this.problem = fits ? null : `Only digits and ${[...about.characters.replace(/\d/g, "")].join(" ")}`;
    if (fits) check(this.number, text);
    else this.show(this.number);
    return fits;
  }
}
