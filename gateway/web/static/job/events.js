/** A job's server-sent events, read through fetch, since an EventSource cannot send the token. */
import { path, request } from "../core/api.js";
import { poll } from "../core/poll.js";

/**
 * Gives each event once, in order, until `done`. A stream that breaks, or is closed because the tab is hidden,
 * is taken up again where it stopped.
 * @param {string} id @param {AbortSignal} signal @param {(type: string, data: any) => void} onEvent
 */
export function readEvents(id, signal, onEvent) {
  let lastId = "";
  let isDone = false;

  /** @param {string} block */
  function take(block) {
    const fields = Object.fromEntries(block.split("\n").map((line) => line.split(/: (.*)/s, 2)));
    if (!fields.data) return;
    lastId = fields.id;
    isDone = fields.event === "done";
    onEvent(fields.event, JSON.parse(fields.data));
  }

  async function read() {
    const stop = new AbortController();
    document.addEventListener("visibilitychange", () => stop.abort(), { signal: stop.signal });
    try {
      const response = await request(path`jobs/${id}/events`, {
        headers: lastId ? { "Last-Event-ID": lastId } : {},
        signal: AbortSignal.any([signal, stop.signal]),
      });
      const reader = /** @type {ReadableStream} */ (response.body)
        .pipeThrough(new TextDecoderStream())
        .getReader();
      for (let rest = ""; ; ) {
        const { value } = await reader.read().catch(() => ({ value: undefined }));
        if (value === undefined) return isDone;
        const blocks = (rest + value).split("\n\n");
        rest = blocks.pop() ?? "";
        blocks.forEach(take);
      }
    } finally {
      stop.abort();
    }
  }
  // Whoever reads the job itself hears of the same refusals.
  poll(read, { signal, onError() {} });
}
