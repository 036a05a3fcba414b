// Changes to a form's fields and checks. A form has the shape of its file: {picture, checks, field}.

import { holds, middle } from "../boxes.js";

const WORD = /[\p{L}_][\p{L}\p{N}_]*/u;
const TERM = new RegExp(String.raw`\[([^\]]*)\]|${WORD.source}`, "gu");

const term = (name) => (name.match(WORD)?.[0] === name ? name : `[${name}]`);
const numbered = (name) => name.match(/^(.*?)(\d*)$/s).slice(1);
const length = (box, axis) => box[axis + 2] - box[axis];

/** The proposed boxes that no field has taken. */
export const stillFree = (form, boxes) =>
  boxes.filter((box) => !form.field.some((field) => holds(field.box, middle(box)) || holds(box, middle(field.box))));

/** `q` and `q1` both give q1, q2, q3; `q07` gives q07, q08, q09. */
export function series(name, count) {
  const [stem, start] = numbered(name);
  return Array.from({ length: count }, (_, index) => stem + String(Number(start || 1) + index).padStart(start.length, "0"));
}

function unusedName(form, like) {
  const taken = new Set(form.field.map((field) => field.name));
  return series(like, taken.size + 1).find((name) => !taken.has(name));
}

/** A new field goes on from the last one's number, if it has one. With `like`, it has that field's settings too. */
export function addField(form, box, like) {
  const last = form.field.at(-1)?.name ?? "";
  const field = { ...like, name: unusedName(form, like?.name ?? (numbered(last)[1] ? last : "field")), box };
  form.field.push(field);
  return field;
}

/** The checks, with each name that `renames` has replaced. */
export const renamed = (checks, renames) =>
  checks.map((check) => check.replace(TERM, (word, inside) => (renames.has(inside ?? word) ? term(renames.get(inside ?? word)) : word)));

/** The free boxes that follow one without a break, to the right (axis 0) or downwards (axis 1). */
function following(box, free, axis) {
  const across = 1 - axis;
  const isNext = (other) =>
    Math.abs(middle(other)[across] - middle(box)[across]) < length(box, across) / 2 &&
    middle(other)[axis] > box[axis + 2] &&
    other[axis] - box[axis + 2] < length(box, axis);
  const [next] = free.filter(isNext).sort((one, other) => one[axis] - other[axis]);
  return next ? [next, ...following(next, free, axis)] : [];
}

/** Repeat fields along the boxes beside or below them, or once if none is proposed there. Return old and new. */
export function fill(form, fields, boxes, size, axis) {
  const filled = [...fields];
  const runs = fields.map((field) => following(field.box, stillFree(form, boxes), axis));
  if (!runs.flat().length) {
    const { box } = fields.at(-1);
    const step = fields.length > 1 ? box[axis] - fields.at(-2).box[axis] : 0;
    const next = box.map((edge, side) => edge + (side % 2 === axis ? Math.max(step, length(box, axis)) : 0));
    if (next[axis + 2] <= size[axis]) runs[fields.length - 1].push(next);
  }
  const isBlock = runs.some((run) => run.length && !runs.at(-1).includes(run.at(-1)));
  fields.forEach((field, index) => {
    const name = isBlock ? `${field.name}_2` : numbered(field.name)[1] ? field.name : `${field.name}2`;
    for (const box of runs[index]) {
      if (stillFree(form, [box]).length) filled.push(addField(form, box, { ...field, name }));
    }
  });
  return filled;
}

/** Cut a field into equal parts along its longer side. */
export function split(form, field, count) {
  const { box } = field;
  const axis = length(box, 0) >= length(box, 1) ? 0 : 1;
  const part = (index) => box.map((edge, side) => (side % 2 === axis ? Math.round(box[axis] + (length(box, axis) * (index + (side > 1))) / count) : edge));
  field.box = part(0);
  const name = numbered(field.name)[1] ? field.name : `${field.name}2`;
  return [field, ...Array.from({ length: count - 1 }, (_, index) => addField(form, part(index + 1), { ...field, name }))];
}

export function merge(form, [first, ...rest]) {
  first.box = first.box.map((edge, side) => (side < 2 ? Math.min : Math.max)(edge, ...rest.map((field) => field.box[side])));
  form.field = form.field.filter((field) => !rest.includes(field));
  return [first];
}

/** Move fields together by one place among the columns: -1 is earlier, and 1 later. */
export function reorder(form, fields, step) {
  const [moved, rest] = [true, false].map((kind) => form.field.filter((field) => fields.includes(field) === kind));
  form.field = rest.toSpliced(Math.max(0, form.field.indexOf(moved[0]) + step), 0, ...moved);
}

/** What a field could be the total of, as checks by their titles: its column, its row, each numbered series, or all the rest. */
export function sums(form, total) {
  const others = form.field.filter((field) => field !== total && !field.choices);
  const stems = new Set(others.filter(({ name }) => numbered(name)[1]).map(({ name }) => numbered(name)[0]));
  const inSeries = (stem) => others.filter(({ name }) => numbered(name)[0] === stem && name !== stem);
  const groups = [...[1, 0].map((axis) => leadingTo(total, others, axis)), ...[...stems].map(inSeries), others];
  const title = (names) => (names.length > 3 ? `${names[0]} + … + ${names.at(-1)} (${names.length})` : names.join(" + "));
  const check = (names) => `${term(total.name)} = ${names.map(term).join(" + ")}`;
  const lists = groups.filter((group) => group.length > 1).map((group) => group.map(({ name }) => name));
  return new Map(lists.map((names) => [title(names), check(names)]));
}

/** The fields that lead up to one without a break, from the left (axis 0) or from above (axis 1). */
function leadingTo({ box }, fields, axis) {
  const mirrored = (one) => one.map((edge, side) => (side % 2 === axis ? -one[(side + 2) % 4] : edge));
  const boxes = fields.map((field) => mirrored(field.box));
  const run = following(mirrored(box), boxes, axis);
  return fields.filter((_, index) => run.includes(boxes[index]));
}
