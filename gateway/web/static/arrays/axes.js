/** Scales, their ticks, and the axes of a plot. */
import { svg } from "../core/dom.js";
import { figure } from "../core/format.js";

/**
 * @typedef {{low: number, high: number}} Range
 * @typedef {{left: number, top: number, width: number, height: number}} Box in pixels
 * @typedef {{at: number, label: string}} Tick `at` is from 0 to 1
 */

const CHARACTER_PX = 6.8;

/** Where in the range a value lies, from 0 to 1. @param {Range} range @param {number} value */
export function fraction({ low, high }, value) {
  if (low === high) return value === low ? 0.5 : Number(value > low);
  // Halves keep the difference of the largest doubles finite.
  return Number.isFinite(high - low)
    ? (value - low) / (high - low)
    : (value / 2 - low / 2) / (high / 2 - low / 2);
}

/** At most about `count`, at round numbers. @param {Range} range @param {number} count @returns {Tick[]} */
export function ticks(range, count, minStep = 0) {
  const { low, high } = range;
  if (!(low < high)) return low === high ? [{ at: 0.5, label: figure(low) }] : [];
  const largest = Math.max(Math.abs(low), Math.abs(high));
  const parts = Math.max(count, 2);
  const rough = Math.max(high / parts - low / parts, minStep, largest * 1e-15, 1e-300);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((multiple) => multiple * power >= rough) ?? 10);
  const digits = Math.min(Math.max(Math.ceil(Math.log10(largest / step)) + 1, 1), 17);
  const found = [];
  for (let i = Math.ceil(low / step); i * step <= high && found.length <= parts; i++)
    found.push({ at: fraction(range, i * step), label: figure(i * step, digits) });
  return found;
}

/** The room that their labels need beside an axis. @param {Tick[]} marks */
export function labelWidth(marks) {
  return Math.ceil(12 + CHARACTER_PX * Math.max(3, ...marks.map(({ label }) => label.length)));
}

/** As many whole numbers as there is room for along `width`. @param {Range} range @param {number} width */
export function indexTicks(range, width) {
  return ticks(range, width / (30 + CHARACTER_PX * String(Math.ceil(range.high)).length), 1);
}

/** Labels below and left of the box; `y` counts from its top. @param {Box} box @param {Tick[]} x @param {Tick[]} y */
export function axes({ left, top, width, height }, x, y, hasGrid = true) {
  const bottom = top + height;
  return svg(
    "g.axes",
    x.map(({ at, label }) => [
      svg("path", { d: `M${left + at * width} ${bottom}v4` }),
      svg("text", { x: left + at * width, y: bottom + 17, "text-anchor": "middle" }, label),
    ]),
    y.map(({ at, label }) => [
      svg("path", { d: `M${left - 4} ${top + at * height}h${hasGrid ? width + 4 : 4}` }),
      svg("text", { x: left - 8, y: top + at * height + 4, "text-anchor": "end" }, label),
    ]),
    svg("path", { d: `M${left} ${bottom}h${width}` }),
  );
}

/** For an axis whose values rise upwards. @param {Tick[]} marks @returns {Tick[]} */
export const upwards = (marks) => marks.map(({ at, label }) => ({ at: 1 - at, label }));
