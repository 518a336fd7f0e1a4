// What can be done to tasks. The targets are fixed when an action is chosen, however the run moves on.

import { h } from "../dom.js";
import { counted, idOf, subjectOf } from "../format.js";
import { offer } from "../keys.js";
import { get, maySteer } from "../session.js";
import { askBroadcast } from "./broadcasts.js";
import { choices, field, openDialog } from "./dialog.js";
import { perform, tellFailure } from "./results.js";
import { button } from "./widgets.js";

/** @import {Command} from "../types.js" */
/**
 * Under a `filter`, a group stands for only its matching tasks.
 * @typedef {{id: string, keys: string[], filter?: string, onSent?: () => void}} Targets
 */

/** @param {Targets} targets */
function labelOf({ id, keys }) {
  if (keys.length > 1) return counted(keys.length, "target");
  return keys[0] ? idOf(keys[0]) : `all of ${id}`;
}

/** @param {string} name @param {Targets} targets @returns {Command} */
function commandOn(name, { id, keys }, more = {}) {
  return { name, body: { id, tasks: [...new Set(keys.map(idOf))], ...more } };
}

/** @param {Targets} targets */
const sender = (targets) => (/** @type {Command[]} */ commands) => {
  targets.onSent?.();
  perform(commands);
};

/** @param {string} name */
const atOnce = (name) => (/** @type {Targets} */ targets) =>
  sender(targets)([commandOn(name, targets)]);

/** @param {string} verb @param {string} note */
const confirmed =
  (verb, note, isDangerous = true) =>
  (/** @type {Targets} */ targets) =>
    openDialog({
      title: `${verb} ${labelOf(targets)}?`,
      body: () => h("p", {}, note),
      commands: () => [commandOn(verb.toLowerCase(), targets)],
      verb,
      isDangerous,
      send: sender(targets),
    });

/** @param {Targets} targets */
function trigger(targets) {
  const note = "Every task in it will run, in the graph's order, even if it has run before.";
  const isOneTask = targets.keys.length === 1 && subjectOf(targets.keys[0]).task;
  (isOneTask ? atOnce("trigger") : confirmed("Trigger", note, false))(targets);
}

/** @param {Targets} targets */
function set(targets) {
  const form = { choice: "required", names: "" };
  const commands = () => {
    const names = form.names.split(/[\s,]+/).filter(Boolean);
    /** @type {Record<string, object | false>} */
    const arguments_ = {
      required: {},
      failed: { outputs: ["failed"] },
      all: { prerequisites: ["all"] },
      // To `set`, no name at all means the required outputs.
      outputs: names.length > 0 && { outputs: names },
      prerequisites: names.length > 0 && { prerequisites: names },
    };
    const more = arguments_[form.choice];
    return more ? [commandOn("set", targets, more)] : [];
  };
  const body = () => [
    choices(form, [
      ["required", "Complete the required outputs"],
      ["failed", "Mark as failed"],
      ["outputs", "Complete outputs that you name"],
      ["all", "Satisfy all prerequisites"],
      ["prerequisites", "Satisfy prerequisites that you name"],
    ]),
    form.choice === "outputs" &&
      field(form, "names", "Outputs", { placeholder: "succeeded, expired" }),
    form.choice === "prerequisites" &&
      field(form, "names", "Prerequisites", { placeholder: "1/model:succeeded, xtrigger/LABEL" }),
  ];
  openDialog({
    title: `Set ${labelOf(targets)}`,
    body,
    commands,
    verb: "Set",
    send: sender(targets),
  });
}

/** @param {Targets} targets */
function rerun(targets) {
  const note =
    "It runs again, and so does all that has run after it. Their active jobs are killed.";
  openDialog({
    title: `Rerun ${labelOf(targets)}?`,
    body: () => h("p", {}, note),
    commands: () => [commandOn("trigger", targets, { downstream: true })],
    verb: "Rerun",
    isDangerous: true,
    send: sender(targets),
  });
}

/** @type {[string, string, (targets: Targets) => void][]} */
const ACTIONS = [
  ["Trigger", "t", trigger],
  ["Rerun", "T", rerun],
  ["Hold", "h", atOnce("hold")],
  ["Release", "H", atOnce("release")],
  ["Poll", "p", atOnce("poll")],
  [
    "Kill",
    "K",
    confirmed("Kill", "Active jobs will be killed. A task that is due a retry is then held."),
  ],
  ["Set", "s", set],
  [
    "Remove",
    "x",
    confirmed("Remove", "It leaves the pool and its flows' history, and any job is killed."),
  ],
  [
    "Broadcast",
    "B",
    (targets) => askBroadcast(targets.id, targets.keys, labelOf(targets), sender(targets)),
  ],
];

/** @param {Targets} targets @returns {Promise<Targets>} */
async function narrowed(targets) {
  const { id, filter } = targets;
  const keys = (
    await Promise.all(
      targets.keys.map((group) =>
        subjectOf(group).task ? [group] : get("matching", { id, group, filter }),
      ),
    )
  ).flat();
  if (!keys.length) throw new Error("no task there matches the filter");
  return { ...targets, keys: [...new Set(keys)] };
}

/** @param {Targets} targets */
export function taskActions(targets) {
  if (!maySteer()) return null;
  return h(
    ".actions",
    { role: "group", "aria-label": "Actions" },
    ACTIONS.map(([label, key, act]) => {
      const start = () => {
        if (!targets.filter?.trim()) act(targets);
        else
          narrowed(targets).then(act, (error) =>
            tellFailure(`Cannot ${label.toLowerCase()}`, error),
          );
      };
      offer(key, label.toLowerCase(), start);
      return button(label, start, { title: `${label} ${labelOf(targets)} (${key})` });
    }),
  );
}
