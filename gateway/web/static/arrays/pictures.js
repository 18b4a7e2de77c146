/** Heat maps and RGB images. */
import { h, svg } from "../core/dom.js";
import { axes, fraction, indexTicks, labelWidth, ticks, upwards } from "./axes.js";
import { COLOUR_MAP, OTHER_COLOURS, cssColour } from "./colours.js";

/** @typedef {import("./plot.js").Scene} Scene @typedef {import("./plot.js").Drawing} Drawing */

const MAX_HEIGHT = 400;
const MIN_SIDE = 120;
const BAR_WIDTH = 12;
const BAR_GAP = 14;

/** @param {number} at from 0 to 1 @param {number} count */
const cellAt = (at, count) => Math.min(Math.max(Math.floor(at * count), 0), count - 1);

/**
 * @param {Scene} scene
 * @param {number} spare room to leave on the right
 * @param {(row: number, column: number) => number[]} colourOf
 * @returns {Drawing}
 */
function drawCells({ sample, width }, spare, colourOf) {
  const { region } = sample;
  const rowRange = { low: region.top - 0.5, high: region.top + region.rows - 0.5 };
  const columnRange = { low: region.left - 0.5, high: region.left + region.columns - 0.5 };
  const margin = labelWidth(ticks(rowRange, 8, 1));
  const room = Math.max(width - margin - spare, MIN_SIDE);
  const scale = Math.min(room / region.columns, MAX_HEIGHT / region.rows);
  const [boxWidth, height] = [region.columns, region.rows].map((n) =>
    Math.round(Math.max(n * scale, MIN_SIDE)),
  );
  const box = { left: margin + Math.floor((room - boxWidth) / 2), top: 8, width: boxWidth, height };

  const image = new ImageData(
    Math.min(sample.columns, Math.ceil(box.width * devicePixelRatio)),
    Math.min(sample.rows, Math.ceil(box.height * devicePixelRatio)),
  );
  for (let y = 0, at = 0; y < image.height; y++) {
    const row = cellAt((y + 0.5) / image.height, sample.rows);
    for (let x = 0; x < image.width; x++) {
      const colour = colourOf(row, cellAt((x + 0.5) / image.width, sample.columns));
      for (let channel = 0; channel < 4; channel++) image.data[at++] = colour[channel] ?? 255;
    }
  }
  const style = Object.fromEntries(Object.entries(box).map(([side, px]) => [side, `${px}px`]));
  const canvas = h("canvas", { width: image.width, height: image.height, style });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return {
    box,
    canvas,
    marks: [axes(box, indexTicks(columnRange, box.width), ticks(rowRange, box.height / 45, 1), false)],
    cellAt: (x, y) => ({ row: cellAt(y, sample.rows), column: cellAt(x, sample.columns) }),
    placeOf: ({ row, column }) => ({ x: (column + 0.5) / sample.columns, y: (row + 0.5) / sample.rows }),
  };
}

/** @param {import("./axes.js").Box} box @param {import("./axes.js").Range} range */
function colourBar({ left, top, width, height }, range) {
  const x = left + width + BAR_GAP;
  const stops = COLOUR_MAP.filter((_, i) => i % 15 === 0).map((colour, i, all) =>
    svg("stop", { offset: i / (all.length - 1), "stop-color": cssColour(colour) }),
  );
  return svg(
    "g.axes",
    svg("linearGradient", { id: "colour-map", x1: 0, x2: 0, y1: 1, y2: 0 }, stops),
    svg("rect", { x, y: top, width: BAR_WIDTH, height, rx: 2, fill: "url(#colour-map)" }),
    upwards(ticks(range, height / 40)).map(({ at, label }) => [
      svg("path", { d: `M${x + BAR_WIDTH} ${top + at * height}h4` }),
      svg("text", { x: x + BAR_WIDTH + 7, y: top + at * height + 4 }, label),
    ]),
  );
}

/** @param {Scene} scene @returns {Drawing} */
export function drawHeatMap(scene) {
  const { value, range } = scene;
  const spare = BAR_GAP + BAR_WIDTH + Math.max(labelWidth(ticks(range, MAX_HEIGHT / 40)), 48);
  const drawing = drawCells(scene, spare, (row, column) => {
    const x = value(row, column);
    return Number.isFinite(x) ? COLOUR_MAP[cellAt(fraction(range, x), COLOUR_MAP.length)] : OTHER_COLOURS[x];
  });
  if (!Number.isNaN(range.low)) drawing.marks.push(colourBar(drawing.box, range));
  return drawing;
}

/** Channels go from 0 to 1 or to 255 if they fit in that, and else over their own range. @param {Scene} scene */
export function drawImage(scene) {
  const { value, range, sample } = scene;
  const full = range.low >= 0 && [1, 255].find((high) => range.high <= high);
  const scale = full ? { low: 0, high: full } : range;
  const colour = [0, 0, 0, 255];
  return drawCells(scene, 12, (row, column) => {
    for (let channel = 0; channel < sample.channels; channel++) {
      const x = value(row, column, channel);
      if (!Number.isFinite(x)) return OTHER_COLOURS[x];
      colour[channel] = 255 * fraction(scale, x);
    }
    return colour;
  });
}
