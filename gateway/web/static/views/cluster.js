/** Nodes and their devices, and the latest jobs. */
import { json, path, request } from "../core/api.js";
import { h, patch } from "../core/dom.js";
import { bytes, counted, whole } from "../core/format.js";
import { poll } from "../core/poll.js";
import { action, card, facts, heading, linkButton, problem, stateBadge } from "../core/widgets.js";
import { jobTable } from "../job/status.js";
import { loadGauge, readLoad } from "./load.js";

/** @typedef {Record<string, any>} Described as the API describes it */

const N_LATEST = 5;
const MAX_COUNTED = 100;
const MAX_BLOCKS = 24;

/** @param {Described} block */
function blockChip({ tag, bytes: size, state, pinned, first_row }) {
  const notes = [
    bytes(size),
    first_row !== undefined && `from row ${first_row}`,
    state === "ready" && "on the node",
    pinned && "pinned",
  ];
  // Any other block is a job's output, tagged ID/name.
  const href = tag.includes("/") ? `#/jobs/${tag.split("/")[0]}` : `#/datasets/${tag}`;
  return h("li", h("a.chip", { href }, tag, h("small", notes.filter(Boolean).join(", "))));
}

/** @param {Described} device */
function limits(device) {
  return h(
    "details",
    h("summary", "Limits"),
    facts({
      Backends: device.backends.join(", "),
      float64: device.float64 ? "yes" : "no",
      "Largest buffer": device.max_buffer_bytes > 0 && bytes(device.max_buffer_bytes),
      "Work-group": device.max_work_group_size > 0 && whole(device.max_work_group_size),
      "Local memory": device.local_memory_bytes > 0 && bytes(device.local_memory_bytes),
    }),
  );
}

/** @param {Described} device */
function devicePanel(device) {
  const { id, blocks, memory_used_bytes: used, memory_bytes: size } = device;
  return h(
    "div.device",
    { "data-key": id },
    h("h3", id, h("span.chip", device.kind)),
    h("p.muted", `${device.name} · ${device.languages.join(", ")}`),
    h(
      "div.gauges",
      loadGauge(id),
      h(
        "div.gauge",
        h("span", "Memory"),
        h("b", `${bytes(used)} of ${bytes(size)}`),
        h("progress", { value: used, max: size, "aria-label": `Memory in use on ${id}` }),
      ),
    ),
    blocks.length > 0 &&
      h(
        "ul.chips",
        { "aria-label": "Resident blocks" },
        blocks.slice(0, MAX_BLOCKS).map(blockChip),
        blocks.length > MAX_BLOCKS && h("li.muted", `and ${whole(blocks.length - MAX_BLOCKS)} more`),
      ),
    limits(device),
  );
}

/** @param {Record<string, boolean> | null} sandbox */
function confinement(sandbox) {
  const entries = Object.entries(sandbox ?? {});
  /** @param {string} label @param {boolean} wanted */
  function list(label, wanted) {
    const names = entries
      .filter(([, isConfined]) => isConfined === wanted)
      .map(([name]) => name.replaceAll("_", " "));
    return names.length > 0 && h(wanted ? "span" : "span.warning", `${label}: ${names.join(", ")}. `);
  }
  return entries.length > 0 && h("p.muted.sandbox", list("Confined", true), list("Not confined", false));
}

/** @param {Described} node @param {Described[]} devices @param {() => void} refresh */
function nodeCard({ name, host, state, reason, jobs, sandbox }, devices, refresh) {
  const isDraining = state === "draining";
  const drain = () =>
    request(path`nodes/${name}/drain`, { method: isDraining ? "DELETE" : "POST" }).then(refresh);
  return h(
    "section.card.node",
    { "data-key": name },
    h(
      "div.card-head",
      h("h2", name),
      stateBadge(state),
      h("span.muted", [host !== name && host, counted(jobs, "job")].filter(Boolean).join(" · ")),
      h(
        "div.actions",
        (isDraining || state === "up") && action(isDraining ? "Resume" : "Drain", drain, name),
      ),
    ),
    reason && h("p.notice", reason),
    devices.map(devicePanel),
    confinement(sandbox),
  );
}

/** @param {string} label @param {string} value @param {string} [href] */
const tile = (label, value, href) =>
  h(href ? "a.card.tile" : "div.card.tile", { href }, h("span", label), h("b", value));

/** @param {string} label @param {string} state @param {Described} page */
const jobsTile = (label, state, { jobs, next }) =>
  tile(label, `${jobs.length}${next ? "+" : ""}`, `#/jobs?state=${state}`);

/** @param {import("../main.js").Route} route */
export function clusterView({ signal }) {
  const body = h("div.stack");
  async function load() {
    const paths = ["nodes", "devices", `jobs?limit=${N_LATEST}`];
    paths.push(...["running", "queued"].map((state) => `jobs?state=${state}&limit=${MAX_COUNTED}`));
    const [[{ nodes }, { devices }, { jobs }, running, queued]] = await Promise.all([
      Promise.all(paths.map((each) => json(each, { signal }))),
      readLoad(signal),
    ]);
    const devicesOf = Map.groupBy(devices, (/** @type {Described} */ { node }) => node);
    const nodesUp = nodes.filter(
      (/** @type {Described} */ { state }) => state === "up" || state === "draining",
    ).length;
    const invitation = h(
      "div.card.invitation",
      h("p", "No jobs yet. Run an example, or open a kernel of your own in the editor."),
      linkButton("#/editor?example=heat/heat.json", "Try heat diffusion"),
    );
    patch(
      body,
      jobs.length === 0 && invitation,
      h(
        "div.tiles",
        tile("Nodes up", `${nodesUp} of ${nodes.length}`),
        tile("Devices", whole(devices.length)),
        jobsTile("Running", "running", running),
        jobsTile("Queued", "queued", queued),
      ),
      h(
        "div.columns",
        nodes.map((/** @type {Described} */ node) => nodeCard(node, devicesOf.get(node.name) ?? [], refresh)),
      ),
      jobs.length > 0 && card("Latest jobs", jobTable(jobs, refresh)),
    );
  }
  const refresh = poll(load, { signal, onError: (error) => patch(body, problem(error)) });
  return h("div.stack", heading("Cluster", linkButton("#/editor", "New job")), body);
}
