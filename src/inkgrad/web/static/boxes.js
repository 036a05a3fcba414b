// Boxes on a picture, as [left, top, right, bottom] in the picture's own pixels, and dragging over one.

const SMALLEST_DRAG = 6; // screen pixels

export const spanning = ([x0, y0], [x1, y1]) => [Math.min(x0, x1), Math.min(y0, y1), Math.max(x0, x1), Math.max(y0, y1)];
export const middle = (box) => [(box[0] + box[2]) / 2, (box[1] + box[3]) / 2];
export const holds = (box, [x, y]) => box[0] <= x && x <= box[2] && box[1] <= y && y <= box[3];

/** Where a box lies once its picture, of `size`, is turned anticlockwise; and the picture's size then. */
export function turn(box, size, degrees) {
  if (!degrees) return [box, size];
  return turn([box[1], size[0] - box[2], box[3], size[0] - box[0]], [size[1], size[0]], degrees - 90);
}

export function place(element, [left, top, right, bottom], [width, height]) {
  const shares = [top / height, 1 - right / width, 1 - bottom / height, left / width];
  element.style.inset = shares.map((share) => `${100 * share}%`).join(" ");
  element.style.setProperty("--tall", (bottom - top) / height);
  return element;
}

export function setSize(sheet, [width, height]) {
  sheet.parentNode.style.setProperty("--width", width);
  sheet.parentNode.style.setProperty("--height", height);
}

/**
 * Follow the pointer that went `down` on a `sheet` that shows a picture of `size`. `onMove` gets the points where it
 * began and is. The result is "dragged", "pressed" if it hardly moved, or "cancelled", as by Esc.
 */
export function drag(sheet, down, size, onMove) {
  const onPicture = (event) => {
    const frame = sheet.getBoundingClientRect();
    const shares = [(event.clientX - frame.left) / frame.width, (event.clientY - frame.top) / frame.height];
    return shares.map((share, axis) => Math.round(Math.min(Math.max(share, 0), 1) * size[axis]));
  };
  const [start, listening] = [onPicture(down), new AbortController()];
  const listen = (type, listener) => addEventListener(type, listener, { capture: true, signal: listening.signal });
  let moved = false;
  return new Promise((resolve) => {
    const end = (outcome) => {
      listening.abort();
      resolve(outcome);
    };
    listen("pointermove", (event) => {
      if (event.pointerId !== down.pointerId) return;
      moved ||= Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) >= SMALLEST_DRAG;
      if (moved) onMove(start, onPicture(event));
    });
    listen("pointerup", (event) => event.pointerId === down.pointerId && end(moved ? "dragged" : "pressed"));
    listen("pointercancel", () => end("cancelled"));
    listen("keydown", (event) => {
      if (event.key !== "Escape") return;
      event.stopPropagation();
      end("cancelled");
    });
  });
}

/** Whether a dragged box is large enough on the screen to have been meant. */
export function isMeant(box, sheet, size) {
  return (Math.min(box[2] - box[0], box[3] - box[1]) * sheet.clientWidth) / size[0] >= SMALLEST_DRAG;
}
