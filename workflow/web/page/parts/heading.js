// What stands above each of a run's views: its state, its tabs, and what needs attention.

import { h } from "../dom.js";
import { ago, clock, counted, keyOf } from "../format.js";
import { offer } from "../keys.js";
import { watch } from "../live.js";
import { go, route, runLink } from "../route.js";
import { runActions } from "./run_actions.js";
import { badge, deadline, sign, tally } from "./widgets.js";

/** @import {Answer} from "../live.js" */
/** @import {Concern, Heading, LiveStatus} from "../types.js" */

const MOST_FAILED = 3;
// Somebody chose these, so they are no faults.
export const REMINDERS = ["broadcast", "skipped", "held"];

/** @param {string} id @returns {Answer<Heading, unknown>} */
export const watchHeading = (id) => watch("run", { id });

/** @param {LiveStatus} status */
function standing({ state, note, as_of: asOf }) {
  if (!note && state !== "disconnected") return null;
  const what = state === "stopped" ? "Its last event was at" : "What you see is from";
  const age = asOf && state !== "stalled" && ` ${what} ${clock(asOf)}, ${ago(asOf)}.`;
  return h(
    ".banner",
    { class: `is-${state}`, role: "status" },
    sign(state ?? "waiting"),
    h("span", {}, h("b.capital", {}, state), `: ${note}.`, age),
  );
}

/** @param {Concern} concern */
export function concernLine({ kind, message, command }) {
  return h(
    "li",
    { title: command },
    badge(REMINDERS.includes(kind) ? "reminder" : "attention", kind),
    h("span.message", {}, message),
  );
}

/** @param {Heading} heading */
function attention({ failed, status }) {
  if (!failed.length && !status.attention.length) return null;
  const links = failed
    .slice(0, MOST_FAILED)
    .map(keyOf)
    .map((key) => h("a", { href: runLink("tree", key) }, key));
  const all = h(
    "a",
    { href: runLink("tree", "", { filter: ":failed,submit-failed" }) },
    "and more",
  );
  return h(
    "ul.attention",
    { "aria-label": "Needs attention" },
    failed.length > 0 && h("li", {}, badge("failed"), links, failed.length > MOST_FAILED && all),
    status.attention.map(concernLine),
  );
}

/** @param {string} id @param {Heading | null} heading @param {string[]} views */
export function runHeading(id, heading, views) {
  views.forEach((view, index) => offer(`${index + 1}`, view, () => go(runLink(view))));
  const status = heading?.status;
  return h(
    "header.run",
    {},
    h(
      ".run-title",
      {},
      h("h1", {}, heading?.id ?? id),
      h("span.run-state", {}, badge(status?.state ?? "waiting", status?.state ?? "connecting")),
      heading &&
        h(
          "span",
          { title: `${counted(heading.root.in_pool, "task")} in the pool` },
          tally(heading.root.counts),
        ),
      h("span.gap"),
      heading?.deadline &&
        h("a.plain", { href: runLink("tree", heading.deadline.task) }, deadline(heading.deadline)),
    ),
    h(
      ".run-tabs",
      {},
      h(
        "nav",
        { "aria-label": "Views" },
        views.map((view) =>
          h(
            "a.capital",
            { href: runLink(view), "aria-current": view === route.view ? "page" : null },
            view,
          ),
        ),
      ),
      status?.state && runActions(id, status),
    ),
    status && standing(status),
    heading && attention(heading),
  );
}
