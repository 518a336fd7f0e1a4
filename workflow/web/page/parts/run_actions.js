// What can be done to the whole run.

import { h, redraw } from "../dom.js";
import { number } from "../format.js";
import { offer } from "../keys.js";
import { get, maySteer, messageOf } from "../session.js";
import { showBroadcasts } from "./broadcasts.js";
import { choices, openDialog } from "./dialog.js";
import { perform } from "./results.js";
import { button, commandLine } from "./widgets.js";

/** @import {LiveStatus} from "../types.js" */
/**
 * @typedef {{version: number, added: string[], removed: string[], changed: string[],
 *   settings: string[], files: string[], stale: string[], rerun: string | null}} Plan
 * @typedef {{plan: Plan, digest: string}} Preview
 */

const MOST_LISTED = 500;

/** @param {string} id */
function stop(id) {
  const form = { choice: "clean" };
  openDialog({
    title: `Stop ${id}?`,
    body: () =>
      choices(form, [
        ["clean", "Stop once its active jobs have ended"],
        ["now", "Stop now, and leave its jobs running"],
        ["kill", "Kill its jobs, and stop"],
      ]),
    commands: () => [{ name: "stop", body: { id, mode: form.choice } }],
    verb: "Stop",
    isDangerous: true,
    send: perform,
  });
}

/** @param {string} id @param {string} verb */
function start(id, verb) {
  const form = { choice: "running" };
  openDialog({
    title: `${verb} ${id}?`,
    body: () =>
      choices(form, [
        ["running", "Let it submit jobs"],
        ["paused", "Keep it paused"],
      ]),
    commands: () => [{ name: "play", body: { id, paused: form.choice === "paused" } }],
    verb,
    send: perform,
  });
}

/** @param {Preview} preview */
function planText({ plan }) {
  /** @type {[string, string, string[]][]} */
  const kinds = [
    ["Tasks added", "+", plan.added],
    ["Tasks removed", "−", plan.removed],
    ["Tasks changed", "~", plan.changed],
    ["Settings changed", "~", plan.settings],
    ["Files to install", "", plan.files],
    ["Finished tasks that become stale", "", plan.stale],
  ];
  const differs = kinds.some(([, mark, names]) => mark && names.length);
  return [
    h(
      "p",
      {},
      `The source ${differs ? "differs from" : "defines the same as"} version ${plan.version}.`,
    ),
    ...kinds
      .filter(([, , names]) => names.length)
      .map(([title, mark, names]) =>
        h(
          "section.plan",
          {},
          h("h3", {}, `${title} (${number(names.length)})`),
          h(
            "pre",
            {},
            names
              .slice(0, MOST_LISTED)
              .map((name) => `${mark} ${name}`.trim())
              .join("\n"),
            names.length > MOST_LISTED && `\nand ${number(names.length - MOST_LISTED)} more`,
          ),
        ),
      ),
    plan.rerun &&
      h(".advice", {}, h("small", {}, "To run those again afterwards"), commandLine(plan.rerun)),
  ];
}

/** Only the plan that was shown is applied. @param {string} id @param {LiveStatus} status */
function reload(id, status) {
  /** @type {Preview | null} */
  let preview = null;
  let problem = "";
  openDialog({
    title: `Reload ${id}?`,
    body: () => {
      if (problem)
        return [h("pre.error", {}, problem), h("p.faint", {}, "Nothing has been changed.")];
      return preview ? planText(preview) : h("p.faint", {}, "Reading the source…");
    },
    commands: () => (preview ? [{ name: "vr", body: { id, digest: preview.digest } }] : []),
    verb: status.can_start ? "Install and restart" : "Reload",
    send: perform,
  });
  get("vr-plan", { id })
    .then(
      (found) => {
        preview = found;
      },
      (error) => {
        problem = messageOf(error);
      },
    )
    .then(redraw);
}

/** @param {string} id @param {LiveStatus} status */
export function runActions(id, status) {
  if (!maySteer()) return null;
  const pause = status.state === "paused" ? "Resume" : "Pause",
    begin = status.seq ? "Restart" : "Start";
  /** @type {[unknown, string, string, () => void][]} */
  const actions = [
    [!status.can_start, pause, "P", () => perform([{ name: pause.toLowerCase(), body: { id } }])],
    [status.seq, "Reload", "R", () => reload(id, status)],
    [status.seq, "Broadcasts", "C", () => showBroadcasts(id)],
    [!status.can_start, "Stop", "S", () => stop(id)],
    [status.can_start, begin, "S", () => start(id, begin)],
  ];
  return h(
    ".actions",
    { role: "group", "aria-label": "Run actions" },
    actions
      .filter(([isOffered]) => isOffered)
      .map(([, label, key, act]) => {
        offer(
          key,
          label === "Broadcasts" ? "broadcasts in force" : `${label.toLowerCase()} the run`,
          act,
        );
        return button(label, act, { key: label, title: `${label} (${key})` });
      }),
  );
}
