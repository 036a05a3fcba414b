// The Draw view: sends the pad's picture as it changes, and shows the answer.

import { about, askAbout, call, server, Silence } from "../api.js";
import { byId, make, notice, percent } from "../dom.js";
import { layerFigures } from "./layers.js";
import { Pad } from "./pad.js";

const OVERDUE = 700; // milliseconds after which the answer on show is dimmed, as it is not for this drawing

let followed = null; // which digit to look inside; null follows the last
let [stale, asking] = [false, false];
const pad = new Pad(byId("pad"), () => ask(null));

/** One request at a time, and always one more after the last change. */
async function ask(digit) {
  [followed, stale] = [digit, true];
  byId("invitation").hidden = pad.strokes.length > 0;
  byId("undo").disabled = byId("wipe").disabled = !pad.strokes.length;
  if (!pad.strokes.length) show(null);
  if (asking) return;
  byId("answer").ariaBusy = asking = true;
  while (stale && pad.strokes.length) {
    stale = false;
    const timer = setTimeout(() => byId("draw").classList.add("overdue"), OVERDUE);
    try {
      const answer = await answerToPad();
      if (pad.strokes.length) show(answer);
    } catch (error) {
      show(null);
      if (!(error instanceof Silence)) notice(error.message);
      else stale ||= byId("offline").hidden; // a server that was only slow never comes "back"
    }
    clearTimeout(timer);
    byId("draw").classList.remove("overdue");
  }
  byId("answer").ariaBusy = asking = false;
}

async function answerToPad() {
  const [start, path] = [performance.now(), followed === null ? "draw" : `draw?digit=${followed}`];
  const answer = await call("POST", path, pad.picture(), { impatient: true });
  const took = performance.now() - start;
  if (answer.digest !== about.digest) await askAbout();
  return { ...answer, took };
}

function show(answer) {
  const [numbers, inside] = [answer?.numbers ?? [], answer?.inside];
  byId("reading").value = answer?.text ?? "";
  byId("answer").classList.toggle("unsure", Boolean(numbers.length && answer.review));
  byId("took").textContent = answer ? `read in ${answer.took.toFixed(0)} ms` : "";
  byId("verdict").textContent = verdict(answer);
  byId("threshold-key").textContent = percent(about.review_below);
  byId("guesses").replaceChildren(...(about.classes ? classBars(inside) : numbers.slice(0, 12).map(numberBars)));
  byId("more").hidden = Boolean(about.classes || numbers.length);
  byId("inside").hidden = !about.classes;
  byId("follow").hidden = !(inside?.digits.length > 1);
  byId("digits").replaceChildren(...(inside?.digits.map(digitButton(inside.digit)) ?? []));
  const waiting = make("p.quiet", {}, "Write a digit to see it pass through each layer.");
  byId("layers").replaceChildren(...(inside ? layerFigures(inside) : [waiting]));
  byId("about-layers").hidden = !inside;
}

function verdict(answer) {
  if (answer?.numbers.length) return `${percent(answer.confidence)} confident${answer.review ? ": worth a second look" : ""}`;
  if (answer) return "That does not look like a number yet.";
  return pad.strokes.length ? "It will be read when the studio answers." : "It appears here as you write.";
}

function bars(guesses) {
  const best = Math.max(...guesses.map((guess) => guess.confidence));
  const rows = guesses.map(({ text, confidence }) => {
    const fill = make("i");
    fill.style.width = `${100 * confidence}%`;
    const cells = [make("b", {}, text), make("span.track", {}, fill), make("span", {}, percent(confidence))];
    const kind = confidence < best || !best ? "li" : best < about.review_below ? "li.best.unsure" : "li.best";
    return make(kind, {}, ...cells);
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
for (const change of ["back", "model"]) server.addEventListener(change, () => ask(followed));
show(null);
