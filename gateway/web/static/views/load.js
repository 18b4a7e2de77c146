/** How busy each device has been, from the growth of the gateway's counters. */
import { request } from "../core/api.js";
import { h, svg } from "../core/dom.js";

const N_READINGS = 60;
/** After a longer gap, as when the tab was hidden, the history starts again. */
const MAX_GAP_S = 5;
const BUSY = /^quern_device_busy_seconds_total\{.*?\bdevice="([^"]*)".*\} (\S+)$/gm;

/** @type {Map<string, {atS: number, busyS: number, shares: number[]}>} */
const histories = new Map();

/** @param {AbortSignal} signal */
export async function readLoad(signal) {
  const metrics = await (await request("metrics", { signal })).text();
  const atS = performance.now() / 1000;
  for (const [, device, count] of metrics.matchAll(BUSY)) {
    const [last, busyS] = [histories.get(device), Number(count)];
    const shares =
      last && atS - last.atS < MAX_GAP_S && busyS >= last.busyS
        ? [...last.shares, Math.min((busyS - last.busyS) / (atS - last.atS), 1)]
        : [];
    histories.set(device, { atS, busyS, shares: shares.slice(-N_READINGS) });
  }
}

/** The latest share of time, and a chart of the last minute. @param {string} device */
export function loadGauge(device) {
  const shares = histories.get(device)?.shares ?? [];
  const first = N_READINGS - shares.length;
  const outline = shares.map((share, i) => `V${1 - share}H${first + i + 1}`).join("");
  return h(
    "div.gauge",
    h("span", "Busy, over the last minute"),
    h("b", shares.length ? `${Math.round(100 * shares[shares.length - 1])}% now` : "–"),
    svg(
      "svg.load",
      { viewBox: `0 0 ${N_READINGS} 1`, preserveAspectRatio: "none", "aria-hidden": true },
      svg("path", { d: `M${first} 1${outline}V1z` }),
    ),
  );
}
