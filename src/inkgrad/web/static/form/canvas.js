// The form's picture, where fields are accepted, drawn, moved and resized.

import { drag, holds, isMeant, middle, place, setSize, spanning } from "../boxes.js";
import { arrange, byId, make, toggle } from "../dom.js";
import { draft, edit, remember, save } from "./draft.js";
import { addField, stillFree } from "./fields.js";

const HANDLES = ["0,1", "2,1", "0,3", "2,3", "0", "1", "2", "3"]; // the edges of a box that each one moves
const NUDGES = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const sheet = byId("form-sheet");
const elements = new WeakMap(); // by field or proposed box
let shownPicture = null;

export function showCanvas() {
  const { form, sheet: { size, boxes }, selected, problem, opened } = draft;
  const src = `api/form/picture?${new URLSearchParams({ of: `${opened} ${form.picture}` })}`;
  if (src !== shownPicture) byId("form-picture").src = shownPicture = src;
  setSize(sheet, size);
  const proposals = stillFree(form, boxes).map((box) => place(elementOf(box, () => make("div.proposal", { box })), box, size));
  const fields = form.field.map((field) => {
    const handles = () => HANDLES.map((edges) => make(`i.edges-${edges.replace(",", "")}`, { edges: edges.split(",").map(Number) }));
    const element = elementOf(field, () => make("div.field", { field }, make("span"), ...handles()));
    element.firstChild.textContent = element.title = field.name;
    element.classList.toggle("selected", selected.includes(field));
    element.classList.toggle("alone", selected.length === 1 && selected[0] === field);
    element.classList.toggle("wrong", problem?.field === field.name);
    return place(element, field.box, size);
  });
  arrange(byId("form-boxes"), [...proposals, ...fields]);
}

function elementOf(thing, create) {
  if (!elements.has(thing)) elements.set(thing, create());
  return elements.get(thing);
}

/** Move fields from their `boxes` by a step, as far as the picture allows. */
function shift(fields, boxes, step) {
  const allowed = step.map((distance, axis) => {
    const [before, after] = [boxes.map((box) => -box[axis]), boxes.map((box) => draft.sheet.size[axis] - box[axis + 2])];
    return Math.min(Math.max(distance, ...before), ...after);
  });
  fields.forEach((field, index) => {
    field.box = boxes[index].map((edge, side) => edge + allowed[side % 2]);
  });
}

async function moveOrResize(down, field, edges) {
  const wasSelected = draft.selected.includes(field);
  if (down.shiftKey) draft.selected = wasSelected ? draft.selected.filter((other) => other !== field) : [...draft.selected, field];
  else if (!wasSelected) draft.selected = [field];
  draft.onChange();
  const fields = edges ? [field] : draft.selected;
  const boxes = fields.map((one) => one.box);
  remember();
  const outcome = await drag(sheet, down, draft.sheet.size, (start, now) => {
    if (edges) {
      const moved = boxes[0].map((edge, side) => (edges.includes(side) ? now[side % 2] : edge));
      const box = spanning(moved.slice(0, 2), moved.slice(2));
      if (isMeant(box, sheet, draft.sheet.size)) field.box = box;
    } else {
      shift(fields, boxes, [now[0] - start[0], now[1] - start[1]]);
    }
    showCanvas();
  });
  if (outcome === "cancelled") shift(fields, boxes, [0, 0]);
  if (outcome === "pressed" && !down.shiftKey) draft.selected = [field];
  if (outcome === "dragged") save();
  draft.onChange();
}

/** A press accepts a proposal. A drag accepts the several that it crosses, or selects fields, or else draws one. */
async function acceptOrDraw(down) {
  const [{ size, boxes }, outline] = [draft.sheet, make("div.field.band")];
  const draws = down.pointerType !== "touch" || byId("form-draw").ariaPressed === "true";
  let band = null;
  const outcome = await drag(sheet, down, size, (start, now) => {
    band = spanning(start, now);
    if (draws) sheet.append(place(outline, band, size));
  });
  outline.remove();
  const accept = (chosen) => {
    edit((form) => chosen.map((box) => addField(form, [...box])));
    sheet.dispatchEvent(new Event("added"));
  };
  if (outcome === "pressed" && down.target.box) return accept([down.target.box]);
  if (outcome === "pressed") draft.selected = [];
  if (outcome === "dragged" && draws) {
    byId("form-draw").ariaPressed = false;
    const crossed = stillFree(draft.form, boxes).filter((box) => isCrossed(box, band));
    const fields = draft.form.field.filter((field) => isCrossed(field.box, band));
    if (fields.length) draft.selected = fields;
    else if (crossed.length > 1 && !down.altKey) accept(crossed);
    else if (isMeant(band, sheet, size)) accept([band]);
  }
  return draft.onChange();
}

/** Whether a band holds a box's middle, or is a line that runs through much of it. */
function isCrossed(box, band) {
  const shared = (axis) => Math.min(box[axis + 2], band[axis + 2]) - Math.max(box[axis], band[axis]);
  const runsThrough = (axis) =>
    shared(axis) > (box[axis + 2] - box[axis]) / 4 &&
    shared(1 - axis) >= (band[3 - axis] - band[1 - axis]) * 0.6 &&
    band[axis + 2] - band[axis] > box[axis + 2] - box[axis];
  return holds(band, middle(box)) || runsThrough(0) || runsThrough(1);
}

sheet.onpointerdown = (down) => {
  if (down.button !== 0) return;
  down.preventDefault();
  sheet.focus({ preventScroll: true });
  const field = down.target.closest(".field")?.field;
  if (field) moveOrResize(down, field, down.target.edges);
  else acceptOrDraw(down);
};
sheet.onkeydown = (event) => {
  if (!(event.key in NUDGES) || !draft.selected.length) return;
  event.preventDefault();
  const step = NUDGES[event.key].map((way) => way * (event.shiftKey ? 10 : 2));
  edit(() => shift(draft.selected, draft.selected.map((field) => field.box), step));
};
byId("form-zoom").onclick = () => toggle(byId("form-zoom"));
byId("form-draw").onclick = () => toggle(byId("form-draw"));
