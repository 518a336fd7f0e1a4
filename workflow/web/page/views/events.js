// The event log, the latest first, with who asked for what.

import { h } from "../dom.js";
import { clock, idOf, twoDigits } from "../format.js";
import { watch } from "../live.js";
import { button, notice, segments, sign, standIn, table } from "../parts/widgets.js";
import { adjust, route, runLink } from "../route.js";

/** @import {Answer} from "../live.js" */
/**
 * @typedef {{seq: number, timestamp: number, name: string, task: string | null, submit: number | null,
 *   request: string | null, context: Record<string, any>}} Logged
 */

const PAGE = 100,
  LONGEST = 400;
/** @type {[string, string][]} */
const KINDS = [
  ["", "All"],
  ["requests", "Requests"],
  ["problems", "Problems"],
];
/** @type {Record<string, string>} */
const SIGNS = {
  start: "running",
  submit: "submitted",
  prepare: "preparing",
  hold: "held",
  pause: "held",
  stall: "stalled",
  exception: "attention",
  retry: "late",
  died: "disconnected",
  unreachable: "disconnected",
  shutdown: "stopped",
  request: "request",
  "xtrigger-failed": "attention",
  expire: "expired",
  remove: "removed",
};

/** @param {unknown} value @returns {string} */
function wording(value) {
  if (Array.isArray(value)) return value.map(wording).join(value.some(Array.isArray) ? "; " : " ");
  return value && typeof value === "object" ? JSON.stringify(value) : String(value);
}

/** @param {Logged} event @param {Map<string | null, string>} users */
function line({ seq, timestamp, name, task, submit, request, context }, users) {
  const { user, command, ...rest } = context,
    key = submit ? `${task}/${twoDigits(submit)}` : task;
  const state = name === "finish" ? context.state : SIGNS[name];
  const facts = Object.entries(rest).filter(([, value]) => value !== null && value !== "");
  return h(
    "tr",
    { key: seq, class: name === "request" ? "request" : "" },
    h("td.faint.when", { title: `Event ${seq}` }, clock(timestamp)),
    h("td.event", {}, state ? sign(state) : h("i.sign"), name),
    h("td", {}, key && h("a", { href: runLink("tree", key) }, key)),
    h(
      "td.facts",
      {},
      command && h("b", {}, command),
      facts.map(([label, value]) => {
        const text = wording(value);
        return h(
          "span",
          {},
          h("small", {}, `${label} `),
          text.length > LONGEST ? `${text.slice(0, LONGEST)}…` : text,
        );
      }),
    ),
    h("td.who", {}, user ?? users.get(request)),
    h(
      "td",
      {},
      request &&
        h(
          "a.id",
          { href: runLink("events", "", { request }), title: "All that it caused" },
          request,
        ),
    ),
  );
}

/** @param {string} id */
export function events(id) {
  const { select = "", kind = "", request = "", before } = route.params;
  /** @type {Answer<object, Logged>} */
  const answer = watch("events", {
    id,
    subject: select,
    kind,
    request,
    before: Number(before) || null,
    count: PAGE,
  });
  const { data, rows } = answer;
  const users = new Map(
    rows
      .filter((row) => row.request && row.context.user)
      .map((row) => [row.request, row.context.user]),
  );
  /** @param {string} label @param {string} param */
  const narrowing = (label, param) =>
    button(`${label} ×`, () => adjust({ [param]: "", before: "" }), {
      class: "chip",
      title: "Show the rest too",
    });
  return h(
    "section.pane",
    {},
    h(
      ".toolbar",
      {},
      segments("Kind", KINDS, kind, (chosen) => adjust({ kind: chosen, before: "" })),
      select && narrowing(`Of ${idOf(select)}`, "select"),
      request && narrowing(`Request ${request}`, "request"),
      h("span.gap"),
      h(
        ".segments",
        {},
        button("Older", () => adjust({ before: rows.at(-1)?.seq }), {
          disabled: rows.length < PAGE,
        }),
        button("Latest", () => adjust({ before: "" }), { "aria-pressed": !before }),
      ),
    ),
    !data
      ? standIn(answer)
      : !rows.length
        ? notice("No such events")
        : h(
            ".overflow",
            { tabindex: 0 },
            table(
              ["Time", "Event", "Task", "Details", "Asked by", "Request"],
              rows.map((row) => line(row, users)),
              "events",
            ),
          ),
  );
}
