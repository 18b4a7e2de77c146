/** Fetches a region of an array: all of it if it is small, else rows from all over it. */
import { arrayPath, cutShort, request } from "../core/api.js";
import { DTYPES } from "./dtypes.js";

/**
 * @typedef {{dtype: string, shape: number[], url: string}} Stored
 * @typedef {object} Plane the last axes of an array, at one index of each of the others
 * @property {number} first its first element's flat index
 * @property {number} rows
 * @property {number} columns
 * @property {number} channels
 * @typedef {{top: number, left: number, rows: number, columns: number}} Region
 * @typedef {object} Sample Its own rows and columns count from 0.
 * @property {Region} region what it covers, which is narrower than what was asked if rows are very long
 * @property {number} rows
 * @property {number} columns
 * @property {number} channels
 * @property {number} runRows how many rows at a time are neighbours in the plane too
 * @property {(row: number) => number} rowIndex in the plane
 * @property {(row: number, column: number, channel?: number) => string} text
 * @property {(part: string) => Values} values
 * @typedef {(row: number, column: number, channel?: number) => number} Values
 */

const MAX_ELEMENTS = 2 ** 22;
const MAX_BYTES = 2 ** 25;
const MIN_RUNS = 32;
const MAX_RUNS = 256;
const N_CONNECTIONS = 4;
/** Rows this short are fetched whole and many at a time. */
const SHORT_ROW_ELEMENTS = 16;
const SHORT_ROW_RUNS = 128;
const RUN_ELEMENTS = 4096;

/**
 * Runs of rows, each of which is one request. `pitch` is the columns fetched of each row, from `left`.
 * @param {Plane} plane @param {Region} region @param {number} budget in elements
 */
function plan(plane, region, budget) {
  const rowElements = plane.columns * plane.channels;
  const wholeRows = { left: 0, pitch: plane.columns, columns: region.columns };
  if (region.rows * rowElements <= budget) return { ...wholeRows, runs: 1, runRows: region.rows };
  if (rowElements <= SHORT_ROW_ELEMENTS)
    return { ...wholeRows, runs: SHORT_ROW_RUNS, runRows: Math.floor(RUN_ELEMENTS / rowElements) };
  const affordable = Math.floor(budget / (region.columns * plane.channels));
  const runs = Math.min(Math.max(affordable, MIN_RUNS), MAX_RUNS, region.rows);
  const columns = Math.min(region.columns, Math.floor(budget / runs / plane.channels));
  return { left: region.left, pitch: columns, columns, runs, runRows: 1 };
}

/** @param {Stored} array @param {Plane} plane @param {Region} region @param {AbortSignal} signal @returns {Promise<Sample>} */
export async function fetchSample(array, plane, region, signal) {
  const { size, parts, text } = DTYPES[array.dtype];
  const { left, pitch, columns, runs, runRows } = plan(
    plane,
    region,
    Math.min(MAX_ELEMENTS, MAX_BYTES / size),
  );
  const cellBytes = plane.channels * size;
  const runBytes = runRows * pitch * cellBytes;
  /** @param {number} run */
  const firstRow = (run) => region.top + Math.round((run * (region.rows - runRows)) / Math.max(runs - 1, 1));

  const bytes = new Uint8Array(runs * runBytes);
  let next = 0;
  async function fetchRuns() {
    for (let run = next++; run < runs; run = next++) {
      const start = plane.first * size + (firstRow(run) * plane.columns + left) * cellBytes;
      const headers = { Range: `bytes=${start}-${start + runBytes - 1}` };
      const response = await request(arrayPath(array.url, "bin"), { headers, signal });
      if (Number(response.headers.get("Content-Length") ?? runBytes) !== runBytes) {
        response.body?.cancel();
        throw new Error("The bytes that came are not those of this array. Has it been replaced?");
      }
      bytes.set(new Uint8Array(await response.arrayBuffer().catch(cutShort)), run * runBytes);
    }
  }
  await Promise.all(Array.from({ length: N_CONNECTIONS }, fetchRuns));

  const view = new DataView(bytes.buffer);
  const skipped = region.left - left;
  /** @param {number} row @param {number} column @param {number} channel */
  const at = (row, column, channel) => (row * pitch + skipped + column) * cellBytes + channel * size;
  return {
    region: { ...region, columns },
    rows: runs * runRows,
    columns,
    channels: plane.channels,
    runRows,
    rowIndex: (row) => firstRow(Math.floor(row / runRows)) + (row % runRows),
    text: (row, column, channel = 0) => text(view, at(row, column, channel)),
    values(part) {
      const read = parts[part];
      return (row, column, channel = 0) => read(view, at(row, column, channel));
    },
  };
}

/**
 * @typedef {object} Summary `low`, `high` and `mean` are of the finite values, and NaN if there are none.
 * @property {number} low
 * @property {number} high
 * @property {number} mean
 * @property {Record<string, number>} others how many are "NaN", "Infinity" and "-Infinity"
 */

/** @param {{rows: number, columns: number, channels: number}} size @param {Values} value @returns {Summary} */
export function summarize({ rows, columns, channels }, value) {
  const total = rows * columns * channels;
  let [low, high, share, nans, above, below] = [Infinity, -Infinity, 0, 0, 0, 0];
  for (let row = 0; row < rows; row++)
    for (let column = 0; column < columns; column++)
      for (let channel = 0; channel < channels; channel++) {
        const x = value(row, column, channel);
        if (Number.isNaN(x)) nans++;
        else if (x === Infinity) above++;
        else if (x === -Infinity) below++;
        else {
          low = Math.min(low, x);
          high = Math.max(high, x);
          share += x / total; // a plain sum could overflow
        }
      }
  const finite = total - nans - above - below;
  const others = { NaN: nans, Infinity: above, "-Infinity": below };
  if (!finite) return { low: NaN, high: NaN, mean: NaN, others };
  return { low, high, mean: Math.min(Math.max(share * (total / finite), low), high), others };
}
