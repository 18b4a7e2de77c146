/** Colours JSON, and the languages of the C family. */
import { h } from "../core/dom.js";

const MAX_CHARACTERS = 60000;
const KEYWORDS = `auto bool break case char class const constexpr continue default do double else enum export extern float
  for foreach half if inline int long namespace restrict return short signed size_t sizeof static struct switch task
  template typedef typename uchar uint ulong uniform union unsigned using varying void volatile while __constant
  __constant__ __device__ __global __global__ __host__ __kernel __local __restrict__ __shared__`;
const STRING = String.raw`"(?:[^"\\\n]|\\.)*"`;
const NUMBER = String.raw`\b\d[\w.]*`;

/** Each names its groups for their classes. */
const JSON_TOKENS = new RegExp(
  `(?<key>${STRING}(?=\\s*:))|(?<string>${STRING})|(?<literal>${NUMBER}|true|false|null)`,
  "g",
);
const C_TOKENS = new RegExp(
  String.raw`(?<comment>//.*|/\*[^]*?(?:\*/|(?![^])))|(?<string>${STRING})|(?<literal>${NUMBER})|` +
    String.raw`(?<key>#\w+|\b(?:${KEYWORDS.split(/\s+/).join("|")})\b)`,
  "g",
);

/** A long text stays plain, so that typing in it stays quick. @param {string} text @param {string} path */
export function highlight(text, path) {
  if (text.length > MAX_CHARACTERS) return [text];
  const pieces = [];
  let at = 0;
  for (const { 0: token, index, groups = {} } of text.matchAll(
    path.endsWith(".json") ? JSON_TOKENS : C_TOKENS,
  )) {
    pieces.push(
      text.slice(at, index),
      h("span", { class: Object.keys(groups).find((name) => groups[name]) }, token),
    );
    at = index + token.length;
  }
  return [...pieces, text.slice(at)];
}
