/** The queue and the history, a page at a time. */
import { json } from "../core/api.js";
import { h, patch } from "../core/dom.js";
import { poll } from "../core/poll.js";
import { empty, heading, linkButton, problem } from "../core/widgets.js";
import { jobTable } from "../job/status.js";

const STATES = ["queued", "running", "succeeded", "failed", "cancelled"];
const PAGE_JOBS = 50;
/** A search looks through as many as the gateway lists at once. */
const SEARCH_JOBS = 1000;

/** @param {Record<string, string | number | null>} values those that are empty are left out */
function queryOf(values) {
  const given = Object.entries(values).filter(([, value]) => value);
  return given.length ? `?${new URLSearchParams(given.map(([key, value]) => [key, String(value)]))}` : "";
}

/** @param {import("../main.js").Route} route */
export function jobsView({ query, signal }) {
  const [state, cursor] = [query.get("state"), query.get("cursor")];
  const [tabs, list] = [h("nav.choices", { "aria-label": "State" }), h("section.card", empty("Loading…"))];
  const field = h("input", {
    type: "search",
    placeholder: "Name, id, device or error code",
    "aria-label": "Search jobs",
    value: query.get("search"),
    oninput() {
      history.replaceState(null, "", address({ cursor }));
      refresh();
    },
  });
  /** @param {Record<string, string | null>} changes */
  const address = (changes) => `#/jobs${queryOf({ state, search: field.value, ...changes })}`;

  async function load() {
    patch(
      tabs,
      [null, ...STATES].map((each) =>
        h("a", { href: address({ state: each }), "aria-current": each === state }, each ?? "all"),
      ),
    );
    const search = field.value.trim().toLowerCase();
    const page = await json(`jobs${queryOf({ state, cursor, limit: search ? SEARCH_JOBS : PAGE_JOBS })}`, {
      signal,
    });
    const found = page.jobs.filter((/** @type {any} */ { name, id, error, placement }) =>
      [name, id, error?.code, ...placement.map((/** @type {any} */ { device }) => device)].some((text) =>
        text?.toLowerCase().includes(search),
      ),
    );
    const next = found.length > PAGE_JOBS ? found[PAGE_JOBS - 1].id : page.next;
    const nothing = search
      ? empty(page.next ? `None of these ${SEARCH_JOBS} jobs matches.` : "No job matches.")
      : empty(state || cursor ? `No ${state ?? "older"} jobs.` : "No jobs yet.");
    patch(
      list,
      found.length ? jobTable(found.slice(0, PAGE_JOBS), refresh) : nothing,
      (cursor || next) &&
        h(
          "nav.actions",
          { "aria-label": "Pages" },
          cursor && h("a.button", { href: address({}) }, "Newest"),
          next && h("a.button", { href: address({ cursor: next }) }, "Older"),
        ),
    );
  }
  const refresh = poll(load, { signal, everyMs: 1500, onError: (error) => patch(list, problem(error)) });
  return h(
    "div.stack",
    heading("Jobs", linkButton("#/editor", "New job")),
    h("div.controls", tabs, field),
    list,
  );
}
