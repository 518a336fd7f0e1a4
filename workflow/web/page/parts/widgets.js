// The small pieces that views share. A state always has a shape of its own, as well as a colour.

import { h, withValue } from "../dom.js";
import { ago, clock, number, span } from "../format.js";
import { offer } from "../keys.js";
import { adjust, route } from "../route.js";

/** @import {Child, Props} from "../dom.js" */
/** @import {Counts, Deadline} from "../types.js" */

// The most urgent first. A held task is also counted under its state.
export const STATES = [
  "failed",
  "submit-failed",
  "running",
  "submitted",
  "preparing",
  "waiting",
  "held",
  "succeeded",
  "expired",
  "removed",
];

/** @param {string} state */
export const sign = (state) =>
  h("i.sign", { class: `is-${state}`, role: "img", "aria-label": state });

/** @param {string} state @param {string} [text] */
export function badge(state, text = state) {
  return h("span.badge", { class: `is-${state}` }, h("i.sign", { class: `is-${state}` }), text);
}

/** @param {Counts} counts */
export const sizeOf = (counts) =>
  Object.values(counts).reduce((a, b) => a + b, 0) - (counts.held ?? 0);

/** @param {Counts} counts */
export function tally(counts) {
  return h(
    "span.tally",
    {},
    STATES.filter((state) => counts[state]).map((state) =>
      h("span", { title: `${number(counts[state])} ${state}` }, sign(state), number(counts[state])),
    ),
  );
}

/** @param {Counts} counts */
export function stateBar(counts) {
  const parts = STATES.filter((state) => counts[state] && state !== "held").reverse();
  parts.sort((a, b) => Number(a === "waiting") - Number(b === "waiting"));
  return h(
    "span.bar",
    { "aria-hidden": true },
    parts.map((state) => h("i", { class: `is-${state}`, style: { "flex-grow": counts[state] } })),
  );
}

/** A cell of a table. @param {string} label @param {number | null} share @param {string} text */
export function meter(label, share, text) {
  const filled = h("i.is-running", { style: { width: `${100 * (share ?? 0)}%` } });
  return h(
    "td.amount",
    { "data-label": label },
    share !== null && h("span.meter", {}, h("span.bar", {}, filled), text),
  );
}

/** @param {string} label @param {() => void} onclick @param {Props} [props] */
export const button = (label, onclick, props = {}) =>
  h("button", { type: "button", onclick, ...props }, label);

/**
 * One of a few, side by side.
 * @param {string} label @param {[string, string][]} choices Values and their labels.
 * @param {string} chosen @param {(value: string) => void} choose
 */
export function segments(label, choices, chosen, choose) {
  return h(
    ".segments",
    { role: "group", "aria-label": label },
    choices.map(([value, text]) =>
      button(text, () => choose(value), { "aria-pressed": value === chosen }),
    ),
  );
}

/** A field that is part of the address. @param {string} param @param {string} label @param {Props} props */
export function searchField(param, label, props = {}) {
  offer("/", label.toLowerCase(), () =>
    document.querySelector("main [type=search]")?.closest("input")?.focus(),
  );
  return h("input", {
    type: "search",
    placeholder: label,
    "aria-label": label,
    maxlength: 1000,
    spellcheck: "false",
    autocapitalize: "off",
    value: route.params[param] ?? "",
    oninput: withValue((text) => adjust({ [param]: text })),
    ...props,
  });
}

/** @param {string} title @param {Child[]} text */
export const notice = (title, ...text) =>
  h(
    ".notice",
    {},
    h("h2", {}, title),
    text.map((each) => h("p", {}, typeof each === "string" ? prose(each) : each)),
  );

export const waiting = () => h(".notice.loading", { role: "status" }, h("p", {}, "Loading…"));

/** What stands in for an answer that has not come. @param {{error: string | null}} answer */
export const standIn = ({ error }) => (error ? notice("This cannot be shown", error) : waiting());

/** @param {string} text */
export function commandLine(text) {
  /** @param {Event} event */
  const select = (event) =>
    getSelection()?.selectAllChildren(/** @type {Node} */ (event.currentTarget));
  return h("code.command", { onclick: select }, text);
}

/** The server's messages put commands in backticks. @param {string} text */
export const prose = (text) =>
  text.split(/`([^`]*)`/).map((part, at) => (at % 2 ? h("code", {}, part) : part));

/** @param {Deadline} due */
export function deadline(due) {
  const finish = due.expected ?? due.earliest,
    late = finish === null ? 0 : finish - due.deadline;
  let outlook = due.blocked_by ? `blocked by ${due.blocked_by}` : "no estimate yet";
  if (due.blocked_by === due.task) outlook = "blocked";
  if (due.expected !== null) {
    outlook = `expected ${clock(due.expected)}, ${span(Math.abs(late))} ${late > 0 ? "late" : "to spare"}`;
  }
  return h(
    "span.deadline",
    { class: due.at_risk ? "at-risk" : "" },
    h(
      "span",
      {},
      due.at_risk && sign("late"),
      `${due.task} `,
      h("b", { title: clock(due.deadline) }, `due ${ago(due.deadline)}`),
    ),
    h("small", {}, outlook),
  );
}

/** @param {string[]} headings @param {Child} rows @param {string} kind */
export const table = (headings, rows, kind) =>
  h(
    "table",
    { class: kind },
    h(
      "thead",
      {},
      h(
        "tr",
        {},
        headings.map((text) => h("th", { scope: "col" }, text)),
      ),
    ),
    h("tbody", {}, rows),
  );
