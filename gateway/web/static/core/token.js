/** The gateway's token. It lasts as long as the tab, and travels only in a header. */
import { ask } from "./dialog.js";

const KEY = "quern.token";

/** @type {Promise<void> | null} */
let asking = null;

export const token = () => sessionStorage.getItem(KEY);

export const forgetToken = () => sessionStorage.removeItem(KEY);

/** Asks once, however many requests were refused. @param {string | null} refused */
export async function replaceToken(refused) {
  if (token() !== refused) return;
  asking ??= ask({
    title: refused ? "That token was refused" : "This gateway needs its token",
    text: "It is the text of the gateway's --token-file. This tab keeps it until it is closed.",
    field: { label: "Token", type: "password", autocomplete: "off", pattern: "[ -~]+" },
    verb: "Continue",
    isRequired: true,
  }).then((given) => {
    sessionStorage.setItem(KEY, given ?? "");
    asking = null;
  });
  await asking;
}
