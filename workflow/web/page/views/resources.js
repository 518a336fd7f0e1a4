// The nodes that Weir places jobs on, by partition, and who holds them.

import { h } from "../dom.js";
import { bytes, clock, counted, number } from "../format.js";
import { watch } from "../live.js";
import { allocationTable } from "../parts/allocations.js";
import { field, openDialog } from "../parts/dialog.js";
import { perform } from "../parts/results.js";
import { badge, button, meter, notice, searchField, standIn, table } from "../parts/widgets.js";
import { link, route } from "../route.js";
import { maySteer } from "../session.js";

/** @import {Answer} from "../live.js" */
/** @import {Allocation} from "../parts/allocations.js" */
/**
 * @typedef {{cores: number, free_cores: number, gpus: number, free_gpus: number, memory: number,
 *   free_memory: number}} Amounts
 * @typedef {Amounts & {name: string, platform: string, hosts: string, is_stopped: boolean}} Partition
 * @typedef {Amounts & {partition: string, node: string, state: string, jobs: string[], held: number,
 *   orphans: string[], reason: string | null, deadline: number | null, is_lent: boolean}} Host
 * @typedef {{total: number, partitions: Partition[], double_bookings: string[],
 *   elsewhere: Record<string, string>, waiting: Record<string, number>,
 *   allocations: Allocation[]}} Cluster
 */

/**
 * @param {string} label @param {number} free @param {number} all
 * @param {(amount: number) => string} show
 */
const inUse = (label, free, all, show = number) =>
  meter(label, all ? 1 - free / all : null, `${show(all - free)} / ${show(all)}`);

/** @param {Amounts} of */
const meters = (of) => [
  inUse("Cores", of.free_cores, of.cores),
  inUse("GPUs", of.free_gpus, of.gpus),
  inUse("Memory", of.free_memory, of.memory, bytes),
];

/** @param {string} hosts */
function drain(hosts) {
  const form = { reason: "" };
  openDialog({
    title: `Drain ${hosts}?`,
    body: () => [
      h("p", {}, "No new jobs go there, and running ones finish."),
      field(form, "reason", "Reason"),
    ],
    commands: () => [{ name: "drain", body: { hosts, ...form } }],
    verb: "Drain",
    isDangerous: true,
    send: perform,
  });
}

/** @param {string} hosts @param {Host[]} members */
function actions(hosts, members) {
  // Slurm drains its own nodes.
  const isDrained = members.filter((node) => !node.is_lent).map((node) => node.reason !== null);
  return h(
    "td.figure",
    {},
    maySteer() && [
      isDrained.includes(false) &&
        button("Drain", () => drain(hosts), { "aria-label": `Drain ${hosts}` }),
      isDrained.includes(true) &&
        button("Undrain", () => perform([{ name: "undrain", body: { hosts } }]), {
          "aria-label": `Undrain ${hosts}`,
        }),
    ],
  );
}

/** @param {Host} node */
function nodeLine(node) {
  const jobs = node.jobs.map((job) => {
    const [id, select] = job.split("//"),
      isOrphan = node.orphans.includes(job);
    return h(
      "a",
      { href: link("tree", { id, select }) },
      job,
      isOrphan && " (its scheduler is not running)",
    );
  });
  const killing = node.deadline && `; jobs are killed at ${clock(node.deadline)}`;
  return h(
    "tr",
    { key: `${node.partition} ${node.node}` },
    h("td.member", {}, node.node),
    h("td", {}, badge(node.state)),
    meters(node),
    h(
      "td.holders",
      {},
      node.reason !== null && h("span", {}, node.reason || "no reason given", killing),
      jobs,
      node.held > jobs.length && h("span.faint", {}, `and ${number(node.held - jobs.length)} more`),
    ),
    actions(node.node, [node]),
  );
}

/** @param {Cluster} cluster @param {Host[]} nodes */
function nodeTable({ partitions, waiting, elsewhere }, nodes) {
  const rows = partitions.flatMap((partition) => {
    const { name, platform } = partition,
      members = nodes.filter((node) => node.partition === name);
    const notes = [
      waiting[platform] && `${counted(waiting[platform], "request")} waiting for ${platform}`,
      elsewhere[platform] && `in use from ${elsewhere[platform]}, where its jobs and drains show`,
    ];
    return [
      h(
        "tr.group",
        { key: name },
        h("th", { scope: "rowgroup" }, name),
        h("td", {}, partition.is_stopped && badge("stopped")),
        meters(partition),
        h("td.holders.faint", {}, notes.filter(Boolean).join("; ")),
        actions(partition.hosts, members),
      ),
      ...members.map(nodeLine),
    ];
  });
  const headings = [
    "Partition and node",
    "State",
    "Cores in use",
    "GPUs in use",
    "Memory in use",
    "Jobs",
    "",
  ];
  return h(".card.overflow", {}, table(headings, rows, "nodes"));
}

export function resources() {
  /** @type {Answer<Cluster, Host>} */
  const answer = watch("resources", { search: route.params.search ?? "" }, "resources");
  const { data, rows } = answer;
  return h(
    ".sheet",
    {},
    h(
      ".toolbar",
      {},
      searchField("search", "Search nodes and jobs"),
      h("span.gap"),
      data &&
        h(
          "small",
          {},
          data.total > rows.length && `The first ${rows.length} of `,
          counted(data.total, "node"),
        ),
    ),
    h(
      "",
      {},
      data?.double_bookings.map((text) =>
        h("p.error", { role: "alert" }, `Double booking: ${text}`),
      ),
    ),
    data?.allocations.length ? allocationTable(data.allocations) : null,
    !data ? standIn(answer) : rows.length ? nodeTable(data, rows) : notice("No node matches"),
  );
}
