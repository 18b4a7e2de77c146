/** Numbers, sizes and times as people read them. */

/** @param {number} value */
export const whole = (value) => value.toLocaleString("en");

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

/** With at most `digits` that count, and no zeros after them. @param {number} value */
export function figure(value, digits = 6) {
  if (!Number.isFinite(value) || value === 0) return String(value);
  const size = Math.abs(value);
  if (size < 1e-4 || size >= 1e9) return value.toExponential(digits - 1).replace(/\.?0*e\+?/, "e");
  return String(Number.isInteger(value) ? value : Number(value.toPrecision(digits)));
}

/** @param {number} size */
export function bytes(size) {
  const power = Math.min(Math.floor(Math.log2(Math.max(size, 1)) / 10), 4);
  return `${figure(size / 1024 ** power, 3)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** @param {number} ms */
export function duration(ms) {
  if (ms === 0) return "0 ms";
  if (ms < 1) return `${figure(ms * 1000, 3)} µs`;
  if (ms < 1000) return `${figure(ms, 3)} ms`;
  if (ms < 60e3) return `${figure(ms / 1000, 3)} s`;
  const minutes = Math.floor(ms / 60e3);
  return minutes < 60
    ? `${minutes} min ${Math.floor(ms / 1000) % 60} s`
    : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** In the reader's zone, with its date unless that is today. @param {string} stamp */
export function moment(stamp) {
  const date = new Date(stamp);
  const isToday = date.toDateString() === new Date().toDateString();
  return date.toLocaleString([], { dateStyle: isToday ? undefined : "medium", timeStyle: "medium" });
}

/** @param {{dtype: string, shape?: (number | string)[]}} array */
export function arrayType({ dtype, shape }) {
  return shape === undefined ? dtype : `${dtype} [${[shape].flat().join(" × ")}]`;
}
