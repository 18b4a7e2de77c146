/** The colour map: a path through Oklab from dark violet to pale yellow, in steps that look equally large. */

/** @typedef {number[]} Colour */

const N_COLOURS = 256;
const N_POINTS = 2048;

/** Linear sRGB, which lies outside 0 to 1 for a colour that screens lack. @param {Colour} oklab */
function linearRgb([lightness, a, b]) {
  const l = (lightness + 0.3963378 * a + 0.2158038 * b) ** 3;
  const m = (lightness - 0.1055613 * a - 0.0638542 * b) ** 3;
  const s = (lightness - 0.0894842 * a - 1.2914855 * b) ** 3;
  return [
    4.0767417 * l - 3.3077116 * m + 0.2309699 * s,
    -1.268438 * l + 2.6097574 * m - 0.3413194 * s,
    -0.0041961 * l - 0.7034186 * m + 1.7076147 * s,
  ];
}

/** @param {number} linear */
function encode(linear) {
  const x = Math.min(Math.max(linear, 0), 1);
  return Math.round(255 * (x <= 0.0031308 ? 12.92 * x : 1.055 * x ** (1 / 2.4) - 0.055));
}

/** Lightness rises evenly, and the chroma is low enough for sRGB all the way. @param {number} t from 0 to 1 */
function pathAt(t) {
  const chroma = 0.07 + 0.105 * Math.sin(Math.PI * t);
  const hue = ((275 + 195 * t) * Math.PI) / 180;
  return [0.2 + 0.77 * t, chroma * Math.cos(hue), chroma * Math.sin(hue)];
}

function makeMap() {
  const points = Array.from({ length: N_POINTS }, (_, i) => pathAt(i / (N_POINTS - 1)));
  let length = 0;
  const distances = points.map(
    (point, i) => (length += Math.hypot(...point.map((x, axis) => x - points[Math.max(i - 1, 0)][axis]))),
  );
  return Array.from({ length: N_COLOURS }, (_, i) => {
    const index = distances.findIndex((distance) => distance >= length * (i / (N_COLOURS - 1)));
    return linearRgb(points[index]).map(encode);
  });
}

/** @type {Colour[]} */
export const COLOUR_MAP = makeMap();

/** For what is not finite; none of them is in the map. @type {Record<string, Colour>} */
export const OTHER_COLOURS = { NaN: [140, 146, 152], Infinity: [70, 225, 235], "-Infinity": [30, 160, 90] };

/** @param {Colour} colour */
export const cssColour = (colour) => `rgb(${colour.join(" ")})`;
