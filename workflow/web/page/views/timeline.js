// The timeline and the critical path of `weir report`, live. The report's own script paints it.

import { mountTimeline } from "../../../report/timeline.js";
import { h, withValue } from "../dom.js";
import { counted, span } from "../format.js";
import { watch } from "../live.js";
import { notice, sign, standIn, table } from "../parts/widgets.js";
import { adjust, route, runLink } from "../route.js";

/** @import {TimelineData} from "../../../report/timeline.js" */
/** @import {Answer} from "../live.js" */
/**
 * @typedef {Record<string, number>} Phases
 * @typedef {{number: number, job: string, state: string, after: string, phases: Phases}} Step
 * @typedef {{timeline: TimelineData, cycles: string, jobs: number, steps: number, shares: Phases,
 *   labels: Record<string, string>}} Figures
 */

/** @type {{root: HTMLElement, show: (data: TimelineData) => void} | null} */
let mounted = null;

/** @param {string} phase @param {string} label */
const key = (phase, label) => h("span.key", {}, h("i", { class: `phase-${phase}` }), label);

/** @param {Phases} phases */
const lengthOf = (phases) => Object.values(phases).reduce((a, b) => a + b, 0);

/** @param {Phases} phases @param {number} whole */
function bar(phases, whole) {
  return h(
    "span.phases",
    {},
    Object.entries(phases).map(([phase, seconds]) =>
      h("i", { class: `phase-${phase}`, style: { width: `${(100 * seconds) / (whole || 1)}%` } }),
    ),
  );
}

/** @param {Figures} figures */
function chart({ timeline: data, labels }) {
  /** @param {string} id @param {string} label */
  const check = (id, label) => h("label", {}, h("input", { type: "checkbox", id }), label);
  /** @param {HTMLElement} root */
  const after = (root) => {
    if (mounted?.root !== root) mounted = { root, show: mountTimeline() };
    mounted.show(data);
  };
  return h(
    "section.card.timeline",
    { key: `chart ${route.params.cycles}`, after },
    h(
      ".toolbar",
      {},
      h("input", {
        type: "search",
        id: "filter",
        placeholder: "Search tasks",
        "aria-label": "Search tasks",
      }),
      check("only-critical", "Critical path"),
      check("only-failed", "Failures"),
      check("fit", "Fit all rows"),
      h("button", { id: "reset" }, "Reset zoom"),
      h("span.gap"),
      h("output", { id: "shown" }),
    ),
    h(
      "",
      { id: "scroller", tabindex: 0 },
      h("", { id: "rows" }, h("canvas", { id: "canvas", role: "img" })),
    ),
    h(
      ".keys",
      {},
      ["held", "submitted", "running"].map((phase) => key(phase, labels[phase])),
      key("failed", "Failed (×)"),
      key("critical", "Critical path"),
      h("span.gap"),
      h("small", {}, "Point at a job for its details; drag across to zoom in."),
    ),
    h("output", { id: "tip", hidden: true }),
  );
}

/** @param {Figures} figures @param {Step[]} steps */
function path({ shares, labels, steps: count }, steps) {
  const whole = lengthOf(shares),
    widest = Math.max(...steps.map((step) => lengthOf(step.phases)));
  const rows = steps.map((step) =>
    h(
      "tr",
      {},
      h("td.faint", {}, step.number),
      h("td", {}, sign(step.state), h("a", { href: runLink("tree", step.job) }, step.job)),
      h("td.faint", {}, step.after),
      Object.values(step.phases).map((seconds) =>
        h("td.figure", {}, seconds < 0.05 ? "–" : span(seconds)),
      ),
      h("td", {}, bar(step.phases, widest)),
    ),
  );
  return h(
    "section.card.path",
    {},
    h("h2", {}, "Critical path"),
    h(
      "p.faint",
      {},
      `The chain of ${counted(count, "job")} that set the length of these cycles.`,
      count > steps.length && ` These are its ${steps.length} longest steps.`,
    ),
    bar(shares, whole),
    h(
      ".keys",
      {},
      Object.entries(shares).map(([phase, seconds]) =>
        key(phase, `${labels[phase]} ${span(seconds)}`),
      ),
    ),
    h(
      ".overflow",
      {},
      table(["Step", "Job", "Waited for", ...Object.values(labels), ""], rows, "steps"),
    ),
  );
}

/** @param {string} id */
export function timeline(id) {
  const cycles = route.params.cycles ?? "";
  /** @type {Answer<Figures, Step>} */
  const answer = watch("timeline", { id, cycles });
  const { data, rows } = answer,
    drawn = data?.timeline.jobs.length ?? 0;
  return h(
    ".sheet",
    {},
    h(
      ".toolbar",
      {},
      h(
        "label",
        {},
        "Cycles",
        h("input.long", {
          placeholder: data?.cycles || "FIRST..LAST",
          value: cycles,
          spellcheck: "false",
          title: "A cycle, a range as in 1..5, or a glob. By default, the latest.",
          onchange: withValue((text) => adjust({ cycles: text.trim() })),
        }),
      ),
      h("span.gap"),
      data &&
        h(
          "small",
          {},
          data.jobs > drawn && `The latest ${counted(drawn, "job")} are drawn, of `,
          counted(data.jobs, "job"),
        ),
    ),
    !data ? standIn(answer) : drawn ? [chart(data), path(data, rows)] : notice("No jobs yet"),
  );
}
