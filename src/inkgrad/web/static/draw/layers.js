// Pictures of a classifier at work: the image it was given, then each hidden layer's activations.

import { byId, make } from "../dom.js";

const SIDE = 480; // canvas pixels

// Lightness rises all the way, so the order is plain without telling hues apart.
const RAMP = [[24, 28, 52], [44, 78, 190], [64, 176, 210], [255, 244, 190]];
const COLOURS = Array.from({ length: 256 }, (_, level) => {
  const position = (level / 255) * (RAMP.length - 1);
  const step = Math.min(Math.floor(position), RAMP.length - 2);
  return `rgb(${RAMP[step].map((low, channel) => low + (RAMP[step + 1][channel] - low) * (position - step))})`;
});

byId("ramp").style.background = `linear-gradient(to right, ${RAMP.map((colour) => `rgb(${colour})`)})`;

export function layerFigures({ digits, digit, layers }) {
  const input = make("img", { src: digits[digit], alt: "The digit as the classifier saw it" });
  const hidden = layers.map((layer) => figure(tiles(layer), `Hidden layer ${layer.place}`, describe(layer)));
  return [figure(input, "Input", "28 × 28 pixels"), ...hidden];
}

const figure = (picture, title, detail) =>
  make("figure", {}, picture, make("figcaption", {}, make("b", {}, title), make("span.quiet", {}, detail)));

/** A layer's levels are (height, width, channels), flattened. A plain unit is a 1 x 1 channel. */
function dimensions({ shape, levels }) {
  const [height, width] = shape.length === 3 ? shape : [1, 1];
  return { height, width, channels: levels.length / (height * width) };
}

function describe(layer) {
  const { height, width, channels } = dimensions(layer);
  const count = channels < layer.shape.at(-1) ? `${channels} of ${layer.shape.at(-1)}` : channels;
  if (height * width > 1) return `${count} map${count === 1 ? "" : "s"} of ${height} × ${width}`;
  return `${count} units, ${layer.levels.filter(Boolean).length} active`;
}

function tiles(layer) {
  const { height, width, channels } = dimensions(layer);
  const across = Math.ceil(Math.sqrt(channels));
  const gap = height * width > 1 ? Math.ceil(width / 12) : 0.16; // in cells
  const cell = SIDE / (across * (Math.max(height, width) + gap) + gap);
  const top = ((across - Math.ceil(channels / across)) * (height + gap)) / 2;
  const canvas = make("canvas", { width: SIDE, height: SIDE, role: "img", ariaLabel: describe(layer) });
  const pen = canvas.getContext("2d");
  layer.levels.forEach((level, index) => {
    const [place, channel] = [Math.floor(index / channels), index % channels];
    const x = gap + (channel % across) * (width + gap) + (place % width);
    const y = gap + top + Math.floor(channel / across) * (height + gap) + Math.floor(place / width);
    pen.fillStyle = COLOURS[level];
    pen.fillRect(Math.round(x * cell), Math.round(y * cell), Math.ceil(cell), Math.ceil(cell));
  });
  return canvas;
}
