/** A job's trace as bars over time: a lane for the queue, and one for each device. */
import { fraction, ticks } from "../arrays/axes.js";
import { h, patch } from "../core/dom.js";
import { bytes, counted, duration } from "../core/format.js";
import { choices, download } from "../core/widgets.js";

/** @typedef {{cat: string, name: string, ts: number, dur: number, args: Record<string, any>}} Span times in µs */

const CATEGORIES = ["queue", "compile", "transfer", "step"];
const MAX_ROWS = 12;
const MAX_SPANS = 3000;
const [WHOLE, STEPS] = ["Whole job", "Steps"];

/** @param {Span} span */
function describe({ name, ts, dur, args }) {
  return [
    `${name}: ${duration(dur / 1000)} from ${duration(ts / 1000)}`,
    args.runs > 1 && `${counted(args.runs, "run")}, ${duration(args.run_ms)} in all`,
    args.bytes > 0 && bytes(args.bytes),
    args.pointer,
    args.part !== undefined && `part ${args.part}`,
    args.attempt > 1 && `attempt ${args.attempt}`,
    args.reference && "for the reference",
    args.state,
  ]
    .filter(Boolean)
    .join(" · ");
}

/** It stands for many runs, which fill little of it. @param {Span} span */
const isSparse = ({ dur, args }) => args.runs > 1 && 1000 * args.run_ms < dur / 4;

/** Rows in which, up to a number of them, no spans overlap. @param {Span[]} spans in order of their starts */
function pack(spans) {
  /** @type {Span[][]} */
  const rows = [];
  for (const span of spans) {
    const free = rows.find((row) => row[row.length - 1].ts + row[row.length - 1].dur <= span.ts + 0.001);
    if (free || rows.length === MAX_ROWS) (free ?? rows[MAX_ROWS - 1]).push(span);
    else rows.push([span]);
  }
  return rows;
}

/** @param {Span[]} spans */
const extent = (spans) => ({
  low: Math.min(...spans.map(({ ts }) => ts)),
  high: Math.max(...spans.map(({ ts, dur }) => ts + dur)),
});

/** @param {number} share */
const percent = (share) => `${100 * share}%`;

/** @param {import("../arrays/axes.js").Range} range in µs @param {number} width */
function ruler({ low, high }, width) {
  const [unit, size] = high >= 2e6 ? ["s", 1e6] : ["ms", 1e3];
  const marks = ticks({ low: low / size, high: high / size }, width / 130);
  return h(
    "div.ruler",
    { "aria-hidden": true },
    marks.map(({ at, label }) => h("span", { style: { left: percent(at) } }, `${label} ${unit}`)),
  );
}

/** @param {string} id the job's */
export function timeline(id) {
  const element = h("section.card.timeline", { hidden: true });
  /** @type {Span[]} */
  let spans = [];
  let isCut = false;
  let scope = WHOLE;
  let reading = "";

  /** @param {Span} span @param {import("../arrays/axes.js").Range} range */
  function bar(span, range) {
    const [from, to] = [span.ts, span.ts + span.dur].map((at) =>
      Math.min(Math.max(fraction(range, at), 0), 1),
    );
    const text = describe(span);
    const onclick = () => {
      reading = text;
      render();
    };
    const style = { left: percent(from), width: percent(to - from) };
    return h(
      isSparse(span) ? "button.span.sparse" : "button.span",
      { class: span.cat, title: text, "aria-label": text, style, onclick },
      h("span", span.name),
    );
  }

  function render() {
    const steps = spans.filter(({ cat }) => cat === "step");
    const range = extent(scope === STEPS && steps.length ? steps : spans);
    const shown = spans.filter(({ ts, dur }) => ts <= range.high && ts + dur >= range.low);
    const lanes = [...Map.groupBy(shown, ({ args }) => args.device ?? "queue")].map(([name, own]) =>
      h(
        "div.lane",
        { role: "group", "aria-label": name, "data-key": name },
        h("span.name", name),
        h(
          "div",
          pack(own).map((row) =>
            h(
              "div.row",
              row.map((span) => bar(span, range)),
            ),
          ),
        ),
      ),
    );
    /** @param {string} chosen */
    const choose = (chosen) => {
      scope = chosen;
      render();
    };
    patch(
      element,
      h(
        "div.card-head",
        h("h2", "Timeline"),
        steps.length > 0 && choices("Span of time", [WHOLE, STEPS], scope, choose),
        h("span.downloads", download(`jobs/${id}/trace`, `${id}.trace.json`, "Trace for Perfetto")),
      ),
      lanes,
      h("div.lane", h("span"), ruler(range, element.clientWidth)),
      h(
        "p.legend",
        CATEGORIES.map((name) => h("span", h(`i.swatch.${name}`), name)),
        shown.some(isSparse) && h("span", "A pale bar is many short runs, from the first to the last."),
        isCut && h("span", "Later spans are left out."),
        h("span.note", { role: "status" }, reading),
      ),
    );
  }

  /** @param {{traceEvents: (Span & {ph: string})[], otherData: {truncated: boolean}}} trace */
  function update({ traceEvents, otherData }) {
    const all = traceEvents.filter(({ ph }) => ph === "X").sort((a, b) => a.ts - b.ts);
    spans = all.slice(0, MAX_SPANS);
    isCut = otherData.truncated || all.length > MAX_SPANS;
    element.hidden = spans.length === 0;
    if (spans.length) render();
  }
  return { element, update };
}
