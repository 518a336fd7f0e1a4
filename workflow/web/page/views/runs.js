// All runs, with those that need somebody first.

import { h } from "../dom.js";
import { ago, counted, number } from "../format.js";
import { offer } from "../keys.js";
import { watch } from "../live.js";
import { REMINDERS } from "../parts/heading.js";
import {
  badge,
  deadline,
  notice,
  prose,
  searchField,
  sign,
  standIn,
  table,
  tally,
} from "../parts/widgets.js";
import { link, route } from "../route.js";

/** @import {Answer} from "../live.js" */
/** @import {Concern, Counts, Deadline} from "../types.js" */
/**
 * @typedef {{id: string, standing: string, state: string | null, note: string, counts: Counts,
 *   last_event_at: number | null, ending: string | null, attention: Concern[],
 *   missed: Record<string, number>, deadline: Deadline | null}} Listed
 */

// Each with its sign and its label.
const STANDINGS = [
  ["dead", "disconnected", "Dead or silent"],
  ["stalled", "stalled", "Stalled"],
  ["failed", "failed", "With failures"],
  ["late", "late", "Late"],
  ["attention", "attention", "With warnings"],
  ["live", "running", "Healthy"],
  ["stopped", "stopped", "Stopped"],
];

/** @param {Listed} run */
function remarks(run) {
  const failed = (run.counts.failed ?? 0) + (run.counts["submit-failed"] ?? 0);
  const others = run.attention.filter(
    ({ kind }) => ![...REMINDERS, "overdue", "at-risk"].includes(kind),
  );
  const note = run.note || others[0]?.message;
  return [
    failed > 0 && badge("failed", `${number(failed)} failed`),
    ...Object.entries(run.missed).map(([word, count]) => badge("late", `${number(count)} ${word}`)),
    ...[...new Set(others.map(({ kind }) => kind))].map((kind) => badge("attention", kind)),
    note && h("span.faint", {}, prose(note)),
  ];
}

/** @param {Listed} run */
function line(run) {
  const state = run.state === "stopped" && run.ending ? run.ending : run.state;
  return h(
    "tr",
    { key: run.id, class: `standing-${run.standing}` },
    h("th", { scope: "row" }, h("a", { href: link("tree", { id: run.id }) }, run.id)),
    h("td", {}, badge(state ?? "waiting", state ?? "asking")),
    h("td", {}, Object.keys(run.counts).length > 0 && tally(run.counts)),
    h("td.remarks", {}, remarks(run)),
    h("td", {}, run.deadline && deadline(run.deadline)),
    h("td.faint.when", {}, run.last_event_at && ago(run.last_event_at)),
  );
}

/** @param {string} key */
function moveFocus(key) {
  const links = [...document.querySelectorAll("main tbody th")].map((cell) =>
    cell.querySelector("a"),
  );
  const step = ["j", "ArrowDown"].includes(key) ? 1 : -1;
  links[links.findIndex((each) => each === document.activeElement) + step]?.focus();
}

export function runs() {
  const search = route.params.search ?? "";
  /** @type {Answer<{total: number}, Listed>} */
  const answer = watch("runs", { search }, "runs");
  const { data, rows } = answer;
  offer("j k ArrowDown ArrowUp", "move", moveFocus);
  const tiles = STANDINGS.map(([standing, state, label]) => {
    const count = rows.filter((run) => run.standing === standing).length;
    return h(
      "li",
      { class: count ? `is-${state}` : "none" },
      h("b", {}, number(count)),
      h("span", {}, sign(state), label),
    );
  });
  const empty = search
    ? notice("No run matches")
    : notice("No runs yet", "Start one with `weir vip ./my-workflow`.");
  return h(
    ".sheet",
    {},
    h("ul.tiles", { "aria-label": "Runs by standing" }, tiles),
    h(
      ".toolbar",
      {},
      searchField("search", "Search runs"),
      h("span.gap"),
      data &&
        h(
          "small",
          {},
          data.total > rows.length && `The first ${rows.length} of `,
          counted(data.total, "run"),
        ),
    ),
    !data
      ? standIn(answer)
      : !rows.length
        ? empty
        : table(
            ["Run", "State", "Task pool", "Needs attention", "Next deadline", "Last event"],
            rows.map(line),
            "runs card",
          ),
  );
}
