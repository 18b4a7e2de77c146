/** Requests to the gateway. Paths are relative to the page, so that a proxy may put both under a prefix. */
import { replaceToken, token } from "./token.js";

/** A refusal, or a failed job's error. */
export class Problem extends Error {
  /** @param {{code: string, detail: string, pointer?: string | null}} problem */
  constructor({ code, detail, pointer }) {
    super(detail);
    this.code = code;
    this.pointer = pointer;
  }
}

export const connection = { isUp: true, onchange() {} };

/** @param {boolean} isUp */
function report(isUp) {
  connection.isUp = isUp;
  connection.onchange();
}

const unreachable = () => new Problem({ code: "unreachable", detail: "The gateway does not answer." });

/** For a body that fails to come, as when the gateway stops while it sends one. @param {Error} error @returns {never} */
export function cutShort(error) {
  throw error instanceof TypeError ? unreachable() : error;
}

/** Whether trying again later may help. @param {any} error */
export const isPassing = (error) => error.code === "unreachable" || error.code === "unavailable";

/**
 * The answer, if it is a success; otherwise it throws a Problem. It asks for the token when that is wanted.
 * @param {string} path @param {RequestInit} [options] @returns {Promise<Response>}
 */
export async function request(path, options = {}) {
  const sent = token();
  const headers = { ...options.headers, ...(sent && { Authorization: `Bearer ${sent}` }) };
  const response = await fetch(path, { cache: "no-store", ...options, headers }).catch((error) => {
    if (error.name === "AbortError") throw error;
    return null;
  });
  const isOurs = response?.ok || response?.headers.get("Content-Type")?.includes("json");
  report(Boolean(isOurs));
  if (!response || !isOurs) throw unreachable();
  if (response.ok) return response;
  if (response.status !== 401) throw new Problem(await response.json());
  await replaceToken(sent);
  return request(path, options);
}

/** @param {string} path @param {RequestInit} [options] @returns {Promise<any>} */
export async function json(path, options) {
  return (await request(path, options)).json().catch(cutShort);
}

/** A tag for paths, which escapes what is put into them. @param {TemplateStringsArray} parts @param {...string} names */
export const path = (parts, ...names) => String.raw(parts, ...names.map(encodeURIComponent));

/** The path of an array's `url` in another format. @param {string} url @param {"npy" | "bin" | "json"} format */
export const arrayPath = (url, format) => url.replace(/^\//, "").replace(/npy$/, format);
