/** What datasets and functions share. */
import { path, request } from "../core/api.js";
import { confirmed } from "../core/dialog.js";
import { action } from "../core/widgets.js";

/** For an input. */
export const NAME_FIELD = {
  label: "Name",
  pattern: "[A-Za-z0-9_\\-][A-Za-z0-9_.\\-]{0,127}",
  title: "Up to 128 letters, digits, _, - and ., with no . first",
};

/** @param {"datasets" | "functions"} kind @param {string} name @param {() => void} then */
export function deleteButton(kind, name, then) {
  async function remove() {
    if (
      !(await confirmed(
        `Delete ${name}?`,
        "Jobs that have already been accepted are not affected.",
        "Delete",
      ))
    )
      return;
    await request(path`${kind}/${name}`, { method: "DELETE" });
    then();
  }
  return action("Delete", remove, name);
}
