// Sends commands, and shows what became of each.

import { h, redraw } from "../dom.js";
import { clock, number } from "../format.js";
import { offer } from "../keys.js";
import { now } from "../live.js";
import { messageOf, post } from "../session.js";
import { openDialog, shortened } from "./dialog.js";
import { badge, button, commandLine } from "./widgets.js";

/** @import {Command, Result} from "../types.js" */
/** @typedef {{command: string, at: number, result: Result | null}} Entry */

const MOST_KEPT = 200,
  MOST_LINES = 200;
// A failure stays until it is dismissed.
const SHOWN_SECONDS = 15;

/** @type {Entry[]} The latest first. */
export const results = [];
/** @type {Entry[]} */
let latest = [];

/** @param {Command[]} commands */
export async function perform(commands) {
  const entries = commands.map(({ name }) => ({
    command: `weir ${name} …`,
    at: now(),
    result: null,
  }));
  latest = entries;
  for (const [index, { name, body }] of commands.entries()) {
    /** @type {Entry} */
    const entry = entries[index];
    results.unshift(entry);
    results.splice(MOST_KEPT);
    redraw();
    // So that a command which never reaches its scheduler can be read too.
    const line = post(`${name}/line`, body).then(
      ({ command }) => {
        entry.command = command;
      },
      () => {},
    );
    line.then(redraw);
    const result = await post(name, body).catch((error) => ({ error: messageOf(error) }));
    await line;
    Object.assign(entry, { result, at: now() });
    if (!latest.includes(entry) && hasFailed(result)) latest = [...latest, entry];
    redraw();
  }
}

/** For what goes wrong before there is a command. @param {string} title @param {unknown} error */
export function tellFailure(title, error) {
  openDialog({ title, body: () => h("p.error", {}, messageOf(error)) });
}

/** @param {Result} result */
const hasFailed = (result) => Boolean(result.error || result.unmatched?.length);

/** @param {Result} result */
function linesOf({ error, changed = [], notes = [], unchanged = [], unmatched = [], data }) {
  const lines = [
    error,
    ...unmatched.map(({ pattern, hint }) => `nothing matches "${pattern}"${hint && `: ${hint}`}`),
    changed.length + unchanged.length > 1 &&
      `${number(changed.length)} changed, ${number(unchanged.length)} unchanged`,
    ...(notes.length ? notes : changed.map((task) => `${task}: changed`)),
    ...unchanged.map(({ task, reason }) => `${task}: unchanged: ${reason}`),
    ...(data?.broadcasts ?? []).map(([point, name, path, value]) => {
      const item = path.map((part, at) => (at < path.length - 1 ? `[${part}]` : part)).join("");
      return `${point}/${name}: ${item} = ${value}`;
    }),
    ...(data?.warnings ?? []).map((text) => `warning: ${text}`),
  ].filter(Boolean);
  if (lines.length > MOST_LINES)
    lines.splice(MOST_LINES, Infinity, `and ${lines.length - MOST_LINES} more`);
  return lines.join("\n") || "there was nothing to do";
}

/** @param {Result | null} result */
function verdict(result) {
  if (!result) return badge("preparing", "Waiting for the answer");
  if (hasFailed(result)) return badge("failed", result.changed?.length ? "Done in part" : "Failed");
  const hasActed =
    result.changed?.length || result.notes?.length || result.data?.broadcasts?.length;
  return hasActed ? badge("succeeded", "Done") : badge("removed", "No change");
}

/** @param {Entry} entry */
function card({ command, at, result }) {
  return h(
    ".result",
    {},
    h(
      "p",
      {},
      verdict(result),
      h("small", {}, clock(at), result?.request && ` · request ${result.request}`),
    ),
    commandLine(shortened(command)),
    result && h("pre", {}, linesOf(result)),
  );
}

export function showResults() {
  const body = () =>
    results.length ? results.map(card) : h("p.faint", {}, "Nothing has been done yet.");
  openDialog({ title: "Results", body });
}

export function latestResult() {
  offer("m", "results of your commands", showResults);
  latest = latest.filter(
    ({ result, at }) => !result || hasFailed(result) || now() < at + SHOWN_SECONDS,
  );
  const dismiss = () => {
    latest = [];
  };
  if (latest.length) offer("Escape", "dismiss the result", dismiss);
  return h(
    ".toast",
    { role: "status" },
    latest.length > 0 && [
      button("×", dismiss, { class: "quiet", "aria-label": "Dismiss" }),
      latest.map(card),
    ],
  );
}
