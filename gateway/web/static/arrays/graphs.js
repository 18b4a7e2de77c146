/** Line plots and scatter plots. */
import { svg } from "../core/dom.js";
import { axes, fraction, indexTicks, labelWidth, ticks, upwards } from "./axes.js";
import { summarize } from "./sample.js";

/** @typedef {import("./plot.js").Scene} Scene @typedef {import("./plot.js").Drawing} Drawing */

const LINE_HEIGHT = 240;
const SCATTER_HEIGHT = 340;
const MAX_DOTS = 64;
const MAX_POINTS = 20000;

/** With a little room at both ends. @param {import("./axes.js").Range} range */
function padded({ low, high }) {
  const room = high / 25 - low / 25;
  return { low: Math.max(low - room, -Number.MAX_VALUE), high: Math.min(high + room, Number.MAX_VALUE) };
}

/** @param {number} width @param {number} height @param {import("./axes.js").Range} range of the upright axis */
function frame(width, height, range) {
  const marks = upwards(ticks(range, height / 40));
  const left = labelWidth(marks);
  return { marks, box: { left, top: 8, width: Math.max(width - left - 20, 60), height } };
}

/** @param {import("./axes.js").Box} box @param {{x: number, y: number}} place */
const point = (box, { x, y }) =>
  `${(box.left + x * box.width).toFixed(1)} ${(box.top + y * box.height).toFixed(1)}`;

/** A line for each column. Rows that share a pixel give their least and greatest, so no spike is lost. @param {Scene} scene @returns {Drawing} */
export function drawLines({ sample, value, range, width }) {
  const upright = padded(range);
  const along = { low: sample.region.top, high: sample.region.top + sample.region.rows - 1 };
  const { marks, box } = frame(width, LINE_HEIGHT, upright);
  /** @param {number} row */
  const xOf = (row) => fraction(along, sample.rowIndex(row));
  /** @param {number} x */
  const yOf = (x) => Math.min(Math.max(1 - fraction(upright, x), 0), 1);

  /** @param {number} column */
  function line(column) {
    const stride = Math.ceil(sample.rows / box.width / 2);
    let [path, dots, hasGap] = ["", "", true];
    for (let first = 0, rows = 0; first < sample.rows; first += rows) {
      // The next run lies far from this one, so their rows share no pixel.
      rows = Math.min(stride, sample.runRows - (first % sample.runRows));
      const { low, high } = summarize({ rows, columns: 1, channels: 1 }, (row) => value(first + row, column));
      if (!Number.isNaN(low)) {
        const [from, to] = [low, high].map((x) => point(box, { x: xOf(first), y: yOf(x) }));
        path += `${hasGap ? "M" : "L"}${from}L${to}`;
        if (sample.rows <= MAX_DOTS) dots += `M${from}h0`;
      }
      hasGap = Number.isNaN(low);
    }
    return svg(`g.series-${column}`, svg("path.line", { d: path }), svg("path.dots", { d: dots }));
  }
  return {
    box,
    marks: [
      axes(box, indexTicks(along, box.width), marks),
      ...Array.from({ length: sample.columns }, (_, i) => line(i)),
    ],
    cellAt: (x) => ({ row: Math.round(x * (sample.rows - 1)), column: 0 }),
    placeOf: ({ row }) => ({ x: xOf(row), y: sample.columns === 1 ? yOf(value(row, 0)) : NaN }),
  };
}

/** A point for each row, at its first two columns. @param {Scene} scene @returns {Drawing} */
export function drawPoints({ sample, value, width }) {
  const size = { rows: sample.rows, columns: 1, channels: 1 };
  const [along, upright] = [0, 1].map((column) => padded(summarize(size, (row) => value(row, column))));
  const { marks, box } = frame(width, SCATTER_HEIGHT, upright);
  /** @param {{row: number}} cell */
  const placeOf = ({ row }) => ({
    x: fraction(along, value(row, 0)),
    y: 1 - fraction(upright, value(row, 1)),
  });
  const stride = Math.ceil(sample.rows / MAX_POINTS);
  const places = Array.from({ length: Math.ceil(sample.rows / stride) }, (_, i) => i * stride)
    .filter((row) => Number.isFinite(value(row, 0)) && Number.isFinite(value(row, 1)))
    .map((row) => ({ row, ...placeOf({ row }) }));
  const dots = svg("path.dots", {
    d: places.map((place) => `M${point(box, place)}h0`).join(""),
    style: { "stroke-width": places.length > 2000 ? 2 : 5 },
  });
  return {
    box,
    marks: [axes(box, ticks(along, box.width / 90), marks), svg("g.series-0", dots)],
    note: `Column 1 against column 0${stride > 1 ? `, for one row in ${stride}` : ""}.`,
    placeOf,
    cellAt(x, y) {
      /** @param {{x: number, y: number}} place */
      const distance = (place) => Math.hypot((place.x - x) * box.width, (place.y - y) * box.height);
      const nearest = places.reduce(
        (best, place) => (distance(place) < distance(best) ? place : best),
        places[0],
      );
      return { row: nearest?.row ?? 0, column: 0 };
    },
  };
}
