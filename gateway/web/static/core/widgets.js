/** The pieces that views are made of. */
import { arrayPath, request } from "./api.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { moment } from "./format.js";
import { token } from "./token.js";

/** @typedef {import("./dom.js").Child} Child */

/** @param {Child} title @param {...Child} actions */
export const heading = (title, ...actions) => h("div.heading", h("h1", title), h("div.actions", actions));

/** @param {string} title @param {...Child} children */
export const card = (title, ...children) =>
  h("section.card", { "data-key": title }, h("h2", title), children);

/** @param {...Child} children */
export const empty = (...children) => h("div.empty", children);

/** A job's or a node's. @param {string} state */
export const stateBadge = (state) => h("span.state", { class: state }, state);

/** @param {string | null} stamp */
export const time = (stamp) => (stamp ? h("time", { datetime: stamp, title: stamp }, moment(stamp)) : "–");

/** @param {string} href @param {Child} label */
export const linkButton = (href, label) => h("a.button.primary", { href }, label);

/** Terms and their values; those with none are left out. @param {Record<string, Child>} terms */
export function facts(terms) {
  const known = Object.entries(terms).filter(([, value]) => value || value === 0);
  return h(
    "dl.facts",
    known.map(([term, value]) => h("div", h("dt", term), h("dd", value))),
  );
}

/**
 * @template Row
 * @param {Row[]} rows
 * @param {{title: string, cell: (row: Row) => Child, kind?: string}[]} columns `kind` is the cells' class
 * @param {(row: Row) => string} [key]
 */
export function table(rows, columns, key) {
  const head = columns.map(({ title, kind }) => h("th", { scope: "col", class: kind }, h("span", title)));
  const body = rows.map((row) =>
    h(
      "tr",
      { "data-key": key?.(row) },
      columns.map(({ cell, kind }) => h("td", { class: kind }, cell(row))),
    ),
  );
  return h("div.scroller", h("table", h("thead", h("tr", head)), h("tbody", body)));
}

/**
 * A refusal, a failed job's error, or anything else that was thrown.
 * @param {{code?: unknown, message?: string, detail?: string, pointer?: string | null}} error
 * @param {{pointer?: Child, detail?: Child}} [shown] in place of the plain text
 */
export function problem({ code, message, detail = message, pointer }, shown = {}) {
  return h(
    "div.problem",
    { role: "alert" },
    h(
      "p",
      h("strong", typeof code === "string" ? code : "error"),
      pointer && [" at ", shown.pointer ?? h("code", pointer)],
    ),
    h(code === "compile_error" ? "pre.compiler" : "p.detail", shown.detail ?? detail),
  );
}

/** Runs `work`, and shows what it throws. @param {string} label @param {() => Promise<unknown>} work */
async function attempt(label, work) {
  try {
    await work();
  } catch (/** @type {any} */ error) {
    await ask({ title: `${label} did not work`, text: error.message });
  }
}

/** A button for something that may fail. @param {string} label @param {() => Promise<unknown>} work @param {string} [subject] */
export function action(label, work, subject) {
  const attributes = { type: "button", "aria-label": subject && `${label} ${subject}` };
  return h("button", { ...attributes, onclick: () => attempt(label, work) }, label);
}

/** A link cannot carry the token, so with one the file comes by way of a request. @param {string} href @param {string} name @param {string} label */
export function download(href, name, label) {
  /** @param {Event} event */
  function onclick(event) {
    if (!token()) return;
    event.preventDefault();
    attempt("The download", async () => save(await (await request(href)).blob(), name));
  }
  return h("a.download", { href, download: name, onclick, "aria-label": `Download ${name}` }, label);
}

/** @param {Blob} blob @param {string} name */
export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60e3);
}

/** @param {string} url an array's @param {string} name */
export function arrayDownloads(url, name) {
  const formats = /** @type {const} */ (["npy", "bin", "json"]);
  return h(
    "span.downloads",
    formats.map((format) => download(arrayPath(url, format), `${name}.${format}`, `.${format}`)),
  );
}

/**
 * Buttons of which one is pressed.
 * @template T
 * @param {string} label @param {T[]} options @param {T} chosen @param {(option: T) => void} choose
 * @param {(option: T) => string} nameOf
 */
export function choices(label, options, chosen, choose, nameOf = String) {
  const buttons = options.map((option) =>
    h(
      "button",
      { type: "button", "aria-pressed": option === chosen, onclick: () => choose(option) },
      nameOf(option),
    ),
  );
  return h("div.choices", { role: "group", "aria-label": label, "data-key": label }, buttons);
}
