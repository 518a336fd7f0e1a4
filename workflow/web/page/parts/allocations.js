// The runs' Slurm allocations: why each waits, and how well each has been used.

import { h } from "../dom.js";
import { ago, counted, number } from "../format.js";
import { link } from "../route.js";
import { badge, meter, table } from "./widgets.js";

/**
 * @typedef {{workflow: string, platform: string, number: number, runner_id: string | null,
 *   state: string, reason: string | null, cause: string | null, hosts: string, cores: number,
 *   free_cores: number, asked_at: number, ends_at: number | null, ended_at: number | null,
 *   jobs_run: number, used: number | null, live: boolean}} Allocation
 */

/** @type {Record<string, string>} */
const SIGNS = {
  submitting: "preparing",
  queued: "waiting",
  starting: "submitted",
  running: "running",
  leaving: "stopping",
  ended: "stopped",
  unknown: "failed",
};

/** @param {Allocation} allocation */
function when({ asked_at: asked, ends_at: ends, ended_at: ended }) {
  if (!asked) return "";
  return ended ? `ended ${ago(ended)}` : ends ? `ends ${ago(ends)}` : `asked for ${ago(asked)}`;
}

/** @param {Allocation} each */
function line(each) {
  const { cores, used, ended_at: ended } = each,
    held = cores - each.free_cores;
  const notes = [each.reason, !each.live && !ended && "as its last scheduler left it"];
  return h(
    "tr",
    { key: `${each.workflow} ${each.number}` },
    h("th", { scope: "row" }, `${each.platform} ${each.runner_id ?? `#${each.number}`}`),
    h("td", {}, badge(each.cause ? "failed" : SIGNS[each.state], each.cause ?? each.state)),
    h("td", {}, h("a", { href: link("tree", { id: each.workflow }) }, each.workflow)),
    h("td", {}, each.hosts),
    meter("Cores", cores > 0 && !ended ? held / cores : null, `${number(held)} / ${number(cores)}`),
    meter(
      "Used",
      used,
      `${Math.round(100 * (used ?? 0))}% · ${counted(each.jobs_run, "job")} done`,
    ),
    h("td.faint.when", {}, when(each)),
    h("td.holders", {}, notes.filter(Boolean).join("; ")),
  );
}

/** @param {Allocation[]} allocations */
export function allocationTable(allocations) {
  const headings = [
    "Allocation",
    "State",
    "Run",
    "Nodes",
    "Cores in use",
    "Core time used",
    "When",
    "Reason",
  ];
  return h(
    "section.card.overflow",
    { "aria-label": "Allocations" },
    table(headings, allocations.map(line), "nodes"),
  );
}
