// The Draw view: sends the pad's picture as it changes, and shows the answer.

import { about, call } from "./api.js";
import { byId, make, notice, percent } from "./dom.js";
import { layerFigures } from "./layers.js";
import { Pad } from "./pad.js";

let followed = null; // which digit to look inside; null follows the last
let [stale, asking] = [false, false];
const pad = new Pad(byId("pad"), () => ask(null));

/** One request at a time, and always one more after the last change. */
async function ask(digit) {
  [followed, stale] = [digit, true];
  byId("invitation").hidden = pad.strokes.length > 0;
  byId("undo").disabled = byId("wipe").disabled = !pad.strokes.length;
  if (asking) return;
  byId("answer").ariaBusy = asking = true;
  while (stale) {
    stale = false;
    try {
      show(pad.strokes.length ? await answerToPad() : null);
    } catch (error) {
      show(null);
      if (byId("offline").hidden) notice(error.message);
    }
  }
  byId("answer").ariaBusy = asking = false;
}

async function answerToPad() {
  const start = performance.now();
  const answer = await call("POST", followed === null ? "draw" : `draw?digit=${followed}`, pad.picture());
  return { ...answer, took: performance.now() - start };
}

function show(answer) {
  const [numbers, inside] = [answer?.numbers ?? [], answer?.inside];
  byId("reading").value = answer?.text ?? "";
  byId("answer").classList.toggle("unsure", Boolean(numbers.length && answer.review));
  byId("took").textContent = answer ? `read in ${answer.took.toFixed(0)} ms` : "";
  byId("verdict").textContent = numbers.length
    ? `${percent(answer.confidence)} confident`
    : answer ? "That does not look like a number yet." : "It appears here as you write.";
  byId("guesses").replaceChildren(...(about.classes ? classBars(inside) : numbers.slice(0, 12).map(numberBars)));
  byId("more").hidden = Boolean(about.classes || numbers.length);
  byId("inside").hidden = !about.classes;
  byId("digits").replaceChildren(...(inside?.digits.length > 1 ? inside.digits.map(digitButton(inside.digit)) : []));
  const waiting = make("p.quiet", {}, "Write a digit to see it pass through each layer.");
  byId("layers").replaceChildren(...(inside ? layerFigures(inside) : [waiting]));
}

function bars(guesses) {
  const best = Math.max(...guesses.map((guess) => guess.confidence));
  const rows = guesses.map(({ text, confidence }) => {
    const fill = make("i");
    fill.style.width = `${100 * confidence}%`;
    const cells = [make("b", {}, text), make("span.track", {}, fill), make("span", {}, percent(confidence))];
    return make(confidence === best && best > 0 ? "li.best" : "li", {}, ...cells);
  });
  return make("ul.bars", {}, ...rows);
}

function classBars(inside) {
  const several = inside?.digits.length > 1;
  const title = several ? `Probabilities for digit ${inside.digit + 1} of ${inside.digits.length}` : "Probabilities";
  const guesses = about.classes.map((text, index) => ({ text, confidence: inside?.probabilities[index] ?? 0 }));
  return [make("h3", {}, title), bars(guesses)];
}

function numberBars(number) {
  const seen = make("img.seen", { src: number.seen, alt: `The network's view of ${number.text}` });
  return make("div", {}, make("h3", {}, "What the network saw"), seen, bars([number, ...number.alternatives]));
}

const digitButton = (chosen) => (src, index) =>
  make("button", { ariaPressed: index === chosen, onclick: () => ask(index) }, make("img", { src, alt: `Digit ${index + 1}` }));

byId("undo").onclick = () => pad.keepFirst(pad.strokes.length - 1);
byId("wipe").onclick = () => pad.keepFirst(0);
addEventListener("keydown", (event) => {
  if (byId("draw").hidden) return;
  if (event.key === "Backspace" || (event.key === "z" && (event.ctrlKey || event.metaKey))) byId("undo").click();
  if (event.key === "Escape" || event.key === "Delete") byId("wipe").click();
});
show(null);
