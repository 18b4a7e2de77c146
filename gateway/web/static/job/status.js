/** What a job is doing, in the pieces that lists, its own view and the editor share. */
import { path, request } from "../core/api.js";
import { h } from "../core/dom.js";
import { duration, whole } from "../core/format.js";
import { action, card, stateBadge, table, time } from "../core/widgets.js";
import { hasEnded } from "./follow.js";

/** @typedef {import("./follow.js").Job} Job @typedef {import("./follow.js").Story} Story */

const MAX_LOOPS = 4;

/** @param {Job} job @param {() => void} [then] */
export function cancelButton(job, then) {
  const cancel = () => request(path`jobs/${job.id}/cancel`, { method: "POST" }).then(then);
  return !hasEnded(job) && action("Cancel", cancel, job.id);
}

/** @param {Job} job */
export function where({ placement }) {
  const devices = [...new Set(placement.map((/** @type {any} */ { device }) => device))];
  const note = placement.some((/** @type {any} */ { emulated }) => emulated) ? " (emulated)" : "";
  return (devices.length > 1 ? `${devices.length} devices` : (devices[0] ?? "–")) + note;
}

/** Why it waits, or how far its loops are. @param {Job} job @param {Story["progress"]} progress */
export function activity(job, progress) {
  if (job.state === "queued") return h("p.notice", `Waiting for ${job.waiting_for ?? "its turn"}`);
  if (job.state !== "running") return null;
  const loops = [...progress].sort(([a], [b]) => a.length - b.length).slice(0, MAX_LOOPS);
  if (!loops.length) return h("div.loop", h("progress", { "aria-label": "Running" }));
  return loops.map(([pointer, { done, total }]) =>
    h(
      "label.loop",
      h("code", pointer),
      h("progress", total ? { value: done, max: total } : {}),
      h("span", whole(done), total && ` of ${whole(total)}`),
    ),
  );
}

/** @param {Story} story */
export function logCard({ job, log }) {
  const text = job && hasEnded(job) ? job.log : log;
  // The reversed box keeps the end in sight as the text grows, unless the reader has scrolled away.
  return (
    text && card("Log", h("div.log", { tabindex: 0, role: "region", "aria-label": "Log" }, h("pre", text)))
  );
}

/** @param {Job[]} jobs @param {() => void} refresh */
export function jobTable(jobs, refresh) {
  return table(
    jobs,
    [
      {
        title: "Job",
        kind: "wide",
        cell: (job) => [
          h("a", { href: `#/jobs/${job.id}` }, job.name || job.id),
          job.name && h("small.id", job.id),
        ],
      },
      {
        title: "State",
        cell: (job) => [
          stateBadge(job.state),
          h("small", job.waiting_for ? `waits for ${job.waiting_for}` : job.error?.code),
        ],
      },
      { title: "Device", kind: "optional", cell: where },
      { title: "Submitted", kind: "optional", cell: (job) => time(job.submitted_at) },
      {
        title: "Run",
        kind: "number optional",
        cell: ({ timing }) => (timing.run_ms ? duration(timing.run_ms) : "–"),
      },
      { title: "Total", kind: "number optional", cell: ({ timing }) => duration(timing.total_ms) },
      { title: "Actions", kind: "buttons", cell: (job) => cancelButton(job, refresh) },
    ],
    (job) => job.id,
  );
}
