/** The ways to show an array, and which of them suit a shape. */
import { drawLines, drawPoints } from "./graphs.js";
import { drawHeatMap, drawImage } from "./pictures.js";

/**
 * @typedef {object} Mode
 * @property {string} label
 * @property {number} axes how many of the array's last axes it shows: rows, then columns, then channels
 * @property {(last: number) => boolean} [fits] given the length of the last axis
 * @property {(scene: import("./plot.js").Scene) => import("./plot.js").Drawing} [draw] none for a table
 * @property {"rows" | "cells"} [zooms]
 * @property {boolean} [readsRows] the cursor reads every column of a row
 */

const MAX_SERIES = 8;

/** @satisfies {Record<string, Mode>} */
const MODES = {
  image: {
    label: "Image",
    axes: 3,
    fits: (last) => last === 3 || last === 4,
    draw: drawImage,
    zooms: "cells",
  },
  heat: { label: "Heat map", axes: 2, draw: drawHeatMap, zooms: "cells" },
  points: {
    label: "Points",
    axes: 2,
    fits: (last) => last >= 2 && last <= 4,
    draw: drawPoints,
    readsRows: true,
  },
  columns: {
    label: "Columns",
    axes: 2,
    fits: (last) => last <= MAX_SERIES,
    draw: drawLines,
    zooms: "rows",
    readsRows: true,
  },
  line: { label: "Line", axes: 1, fits: (last) => last > 1, draw: drawLines, zooms: "rows" },
  table: { label: "Values", axes: 2 },
};

/** @param {number[]} shape @returns {Mode[]} */
export function modesFor(shape) {
  /** @param {Mode} mode */
  const suits = ({ draw, axes, fits }) =>
    !draw || (axes <= shape.length && (fits?.(shape[shape.length - 1]) ?? true));
  return Object.values(MODES).filter(suits);
}

/** @param {number[]} shape @returns {Mode} */
export function bestMode(shape) {
  const [last = 1, second = 1, third = 1] = shape.toReversed();
  if (last * second * third <= 4) return MODES.table;
  if (second === 1 && last > 1) return MODES.line;
  if (MODES.image.fits(last) && Math.min(second, third) > 4) return MODES.image;
  if (last > MAX_SERIES || (last > 1 && second <= 4 * last)) return MODES.heat;
  return MODES.points.fits(last) ? MODES.points : MODES.columns;
}
