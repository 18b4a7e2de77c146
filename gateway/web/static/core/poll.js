/** Work that is repeated while its view is shown. Nothing is asked of the gateway while the tab is hidden. */
import { isPassing } from "./api.js";

/** @param {number} ms */
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export async function visible() {
  while (document.hidden)
    await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
}

/**
 * Runs `work` until it returns true or `signal` ends it. What it throws goes to `onError`, unless the gateway
 * was out of reach, which the page says anyway; only `not_found` is final.
 * @param {() => Promise<boolean | void>} work
 * @param {{signal: AbortSignal, everyMs?: number, onError?: (error: Error) => void}} options
 * @returns {() => void} has it run again at once
 */
export function poll(work, { signal, everyMs = 1000, onError = reportError }) {
  let wake = () => {};
  (async () => {
    for (await visible(); !signal.aborted; await visible()) {
      const woken = new Promise((resolve) => (wake = () => resolve(null)));
      try {
        if (await work()) return;
      } catch (/** @type {any} */ error) {
        if (error.name !== "AbortError" && !isPassing(error)) onError(error);
        if (error.code === "not_found") return;
      }
      await Promise.race([woken, pause(everyMs)]);
    }
  })();
  return () => wake();
}
