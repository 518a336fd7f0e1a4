// Setting a broadcast, and listing and cancelling those in force.

import { h, redraw } from "../dom.js";
import { subjectOf } from "../format.js";
import { get } from "../session.js";
import { closeDialog, field, openDialog } from "./dialog.js";
import { perform, tellFailure } from "./results.js";
import { button, table } from "./widgets.js";

/** @import {Command} from "../types.js" */
/** @typedef {{[name: string]: Settings | unknown}} Settings */

/**
 * A command for each cycle, since one would reach every named task in every named cycle.
 * @param {string} id @param {string[]} keys @param {string} label @param {(all: Command[]) => void} send
 */
export function askBroadcast(id, keys, label, send) {
  /** @type {Map<string, Set<string>>} */
  const namespaces = new Map();
  for (const { cycle, task, family } of keys.map(subjectOf)) {
    const point = cycle || "*";
    namespaces.set(point, (namespaces.get(point) ?? new Set()).add(task || family || "root"));
  }
  const form = { item: "", value: "" };
  const commands = () =>
    [...(form.item.trim() ? namespaces : [])].map(([point, names]) => ({
      name: "broadcast",
      body: {
        id,
        points: [point],
        namespaces: [...names],
        settings: { [form.item.trim()]: form.value },
      },
    }));
  const body = () => [
    h("p", {}, "Overrides one runtime setting for jobs that have yet to be submitted."),
    field(form, "item", "Setting", { placeholder: "[environment]NAME, or execution time limit" }),
    field(form, "value", "Value", { rows: 2 }),
  ];
  openDialog({ title: `Broadcast to ${label}`, body, commands, verb: "Broadcast", send });
}

/** @param {Settings} settings @returns {[string, string][]} */
function flattened(settings, sections = "") {
  return Object.entries(settings).flatMap(([name, value]) =>
    value && typeof value === "object" && !Array.isArray(value)
      ? flattened(/** @type {Settings} */ (value), `${sections}[${name}]`)
      : [[sections + name, String(value ?? "")]],
  );
}

/** @param {string} id */
export function showBroadcasts(id) {
  /** @type {Record<string, Record<string, Settings>> | null} */
  let inForce = null;
  /** @param {string} point @param {string} name @param {string} item */
  const cancel = (point, name, item) => () => {
    closeDialog();
    perform([
      { name: "broadcast", body: { id, points: [point], namespaces: [name], cancel: [item] } },
    ]);
  };
  const body = () => {
    if (!inForce) return h("p.faint", {}, "Loading…");
    const rows = Object.entries(inForce).flatMap(([point, byName]) =>
      Object.entries(byName).flatMap(([name, settings]) =>
        flattened(settings).map(([item, value]) =>
          h(
            "tr",
            {},
            h("td", {}, `${point}/${name}`),
            h("td", {}, item),
            h("td", {}, h("code", {}, value)),
            h(
              "td",
              {},
              button("Cancel", cancel(point, name, item), { "aria-label": `Cancel ${item}` }),
            ),
          ),
        ),
      ),
    );
    if (!rows.length)
      return h("p.faint", {}, "None is in force. Select tasks, and choose Broadcast.");
    return table(["To", "Setting", "Value", ""], rows, "broadcasts");
  };
  openDialog({ title: "Broadcasts in force", body });
  get("broadcasts", { id }).then(
    (found) => {
      inForce = found;
      redraw();
    },
    (error) => tellFailure("Cannot list the broadcasts", error),
  );
}
