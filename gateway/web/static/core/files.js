/** The two ways in for the user's files: a button, and a drop anywhere on the page. */
import { h } from "./dom.js";

/** @param {string} label @param {(files: File[]) => void} onFiles */
export function chooseFiles(label, onFiles, isPrimary = false) {
  const input = h("input", {
    type: "file",
    multiple: true,
    hidden: true,
    onchange() {
      onFiles([...input.files]);
      input.value = "";
    },
  });
  return [
    h("button", { type: "button", class: isPrimary && "primary", onclick: () => input.click() }, label),
    input,
  ];
}

/** @param {(files: File[]) => void} onFiles @param {AbortSignal} signal */
export function takeDrops(onFiles, signal) {
  /** @param {DragEvent} event */
  function react(event) {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dropping", event.type === "dragover");
    if (event.type === "drop") onFiles([...event.dataTransfer.files]);
  }
  for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"]))
    addEventListener(type, react, { signal });
}
