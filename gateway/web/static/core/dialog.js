/** Questions that hold up the page until they are answered. */
import { h } from "./dom.js";

/**
 * @typedef {object} Question
 * @property {string} title
 * @property {import("./dom.js").Child} [text]
 * @property {string} [verb] on the button that agrees; without one there is only a way out
 * @property {{label: string} & import("./dom.js").Attributes} [field] an input, by its attributes
 * @property {boolean} [isDangerous]
 * @property {boolean} [isRequired] it cannot be dismissed
 */

/** What was typed, "" for a plain yes, or null for no. @param {Question} question @returns {Promise<string | null>} */
export function ask({ title, text, verb, field, isDangerous, isRequired }) {
  const { label, ...attributes } = field ?? {};
  const input = field && h("input", { required: true, spellcheck: "false", autofocus: true, ...attributes });
  const dismiss = () => dialog.close();
  const dialog = h(
    "dialog",
    { "aria-label": title },
    h(
      "form",
      { method: "dialog" },
      h("h2", title),
      h("p", text),
      input && h("label.field", label, input),
      h(
        "div.actions",
        !isRequired && h("button", { type: "button", onclick: dismiss }, verb ? "Go back" : "Close"),
        verb && h(isDangerous ? "button.primary.danger" : "button.primary", { value: "yes" }, verb),
      ),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      if (isRequired && !dialog.returnValue) return dialog.showModal();
      dialog.remove();
      resolve(dialog.returnValue ? (input?.value.trim() ?? "") : null);
    };
  });
}

/** @param {string} title @param {string} text @param {string} verb */
export async function confirmed(title, text, verb) {
  return (await ask({ title, text, verb, isDangerous: true })) !== null;
}
