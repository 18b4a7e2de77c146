/** A text area with line numbers, colours and a mark. Its own text is clear, and lies over a coloured copy. */
import { h, patch } from "../core/dom.js";
import { highlight } from "./highlight.js";

/** @param {string} text */
const countLines = (text) => text.split("\n").length;

/** @param {string} path @param {string} text @param {(text: string) => void} onEdit */
export function codeArea(path, text, onEdit) {
  const [numbers, copy] = ["numbers", "copy"].map((name) => h(`pre.${name}`, { "aria-hidden": true }));
  const marker = h("div.marker", { hidden: true });
  const area = h("textarea", { "aria-label": path, wrap: "off", spellcheck: "false", autocapitalize: "off" });
  area.value = text;

  function paint() {
    patch(numbers, Array.from({ length: countLines(area.value) }, (_, i) => i + 1).join("\n"));
    patch(copy, highlight(`${area.value}\n`, path));
    area.scrollTo(0, 0);
  }
  area.oninput = () => {
    marker.hidden = true;
    paint();
    onEdit(area.value);
  };
  area.onkeydown = (/** @type {KeyboardEvent} */ event) => {
    if (event.key !== "Enter" || event.ctrlKey || event.metaKey || event.isComposing) return;
    const before = area.value.slice(0, area.selectionStart);
    const [indent] = /^[ \t]*/.exec(before.slice(before.lastIndexOf("\n") + 1)) ?? [];
    // No other way of inserting text can be undone.
    if (document.execCommand("insertText", false, `\n${indent}`)) event.preventDefault();
  };
  paint();

  /** Marks the lines of these characters, and selects them. @param {import("./json.js").Extent} extent */
  function mark({ start, end }) {
    marker.style.setProperty("--first", countLines(area.value.slice(0, start)) - 1);
    marker.style.setProperty("--count", countLines(area.value.slice(start, end)));
    marker.hidden = false;
    area.setSelectionRange(start, end);
    area.focus({ preventScroll: true });
    marker.scrollIntoView({ block: "nearest" });
  }
  return { element: h("div.code", h("div.sheet", marker, numbers, copy, area)), mark };
}
