// All about the selection: what can be done to it, its stderr, why it is as it is, and its jobs.

import { h } from "../dom.js";
import {
  clock,
  counted,
  failure,
  idOf,
  number,
  PLAIN_EXITS,
  runTime,
  subjectOf,
} from "../format.js";
import { offer } from "../keys.js";
import { watch } from "../live.js";
import { go, route, runLink } from "../route.js";
import { concernLine } from "./heading.js";
import { taskActions } from "./task_actions.js";
import { badge, commandLine, sign, sizeOf, stateBar, table } from "./widgets.js";

/** @import {Child} from "../dom.js" */
/** @import {Answer} from "../live.js" */
/** @import {Explanation, Job, Row} from "../types.js" */
/** @import {Targets} from "./task_actions.js" */

const DEEPEST = 5;
const RELATED = [
  ["tree", "Tree", ""],
  ["logs", "Logs", "l"],
  ["graph", "Graph", "n"],
  ["grid", "History", ""],
  ["events", "Events", "e"],
];

/** @param {Child} title @param {Child[]} children */
const section = (title, ...children) => h("section", {}, h("h3", {}, title), ...children);

/** @param {{error: string | null}} answer */
const pending = ({ error }) => h("p.faint", {}, error ?? "Loading…");

/** @param {Row} row */
export function flags(row) {
  const flow = `flow ${row.flows.join(",") || "none"}`;
  const words = [
    row.queued && "queued",
    row.runahead && "runahead",
    row.skipped && "skipped",
    flow !== "flow 1" && row.state !== "removed" && flow,
  ];
  return [row.held && badge("held"), ...words.map((word) => word && h("span.flag", {}, word))];
}

/** @param {string} id @param {string} job */
function stderr(id, job) {
  /** @type {Answer<{lines: string[]}, unknown>} */
  const answer = watch("stderr", { id, subject: job });
  const lines = answer.data?.lines;
  return section(
    ["End of stderr", h("a", { href: runLink("logs", job, { file: "job.err" }) }, job)],
    lines?.length
      ? h("pre.stderr", {}, lines.join("\n"))
      : pending(lines ? { error: "It is empty." } : answer),
  );
}

/** @param {Answer<Explanation, unknown>} answer @param {boolean} isRun */
function why(answer, isRun) {
  if (!answer.data) return section("Why", pending(answer));
  const { summary, reasons, advice, attention } = answer.data;
  return section(
    "Why",
    h("p.summary", {}, summary),
    h(
      "ul.reasons",
      {},
      reasons.map(({ message, depth, task, job }) => {
        const other = task !== route.params.select && task && message.startsWith(task) ? task : "";
        return h(
          "li",
          { class: job ? "error" : "", style: { "--depth": Math.min(depth, DEEPEST) } },
          other && h("a", { href: runLink(route.view, other) }, other),
          message.slice(other.length),
        );
      }),
    ),
    !isRun && attention.length > 0 && h("ul.concerns", {}, attention.map(concernLine)),
    advice.map(({ purpose, command }) =>
      h(".advice", {}, h("small", {}, `To ${purpose}`), commandLine(command)),
    ),
  );
}

/** @param {string} id @param {string} subject */
function times(id, subject) {
  /** @type {Answer<{facts: Record<string, string>}, unknown>} */
  const { data } = watch("times", { id, subject });
  const facts = Object.entries(data?.facts ?? {});
  return (
    facts.length > 0 &&
    section(
      "Times",
      h(
        "dl",
        {},
        facts.map(([label, text]) => [
          h("dt.capital", {}, label),
          h("dd", { class: text.endsWith(" late") ? "error" : "" }, text),
        ]),
      ),
    )
  );
}

/** @param {Job[]} jobs @param {number} count @param {Job | undefined} chosen */
function jobList(jobs, count, chosen) {
  const rows = jobs.flatMap((job) => {
    const place = [
      job.host ?? job.platform,
      job.mode === "live" ? job.runner : job.mode,
      job.runner_id,
    ];
    return [
      h(
        "tr",
        { class: job === chosen && jobs.length > 1 ? "chosen" : "" },
        h("td", {}, h("a", { href: runLink("logs", job.id) }, job.id.split("/")[2])),
        h("td", {}, sign(job.state), failure(job) || job.state),
        h("td", {}, job.started_at && clock(job.started_at)),
        h("td", {}, runTime(job)),
        h("td.where", {}, [...new Set(place)].filter(Boolean).join(" ")),
      ),
      job.note &&
        !PLAIN_EXITS.includes(job.cause ?? "") &&
        h("tr.note", {}, h("td"), h("td", { colspan: 4 }, job.note)),
    ];
  });
  return section(
    count > jobs.length ? `The last ${jobs.length} of ${number(count)} jobs` : "Jobs",
    table(["Job", "State", "Started", "Ran", "Where"], rows, "jobs"),
  );
}

/** @param {Row} row */
function progress({ counts, in_pool: inPool }) {
  const done = `${number(counts.succeeded ?? 0)} of ${counted(sizeOf(counts), "task")} succeeded`;
  return h(
    ".progress",
    {},
    stateBar(counts),
    h("small", {}, `${done}; ${number(inPool)} in the pool`),
  );
}

/** @param {string} key @param {boolean} isPast Whether its cycle has left the tree. */
function related(key, isPast) {
  const { cycle, task } = subjectOf(key);
  const views = RELATED.filter(([view]) => view !== route.view && (task || view === "events"));
  return h(
    "nav.related",
    { "aria-label": "More about it" },
    views.map(([view, label, letter]) => {
      if (letter) offer(letter, `its ${label.toLowerCase()}`, () => go(runLink(view, key)));
      const place = view === "grid" ? { search: task, last: isPast ? cycle : "" } : {};
      return h("a", { href: runLink(view, key, place) }, label);
    }),
  );
}

/** @param {string} id @param {Targets} [targets] By default, the selection. */
export function detail(id, targets) {
  const key = route.params.select ?? "",
    { task, submit } = subjectOf(key);
  const subject = task ? idOf(key) : key;
  /** @type {Answer<{row: Row | null, count: number}, Job>} */
  const { data, rows: jobs } = watch("task", { id, subject });
  /** @type {Answer<Explanation, unknown>} */
  const explanation = watch("why", { id, subject });
  const row = data?.row,
    job = submit ? jobs.find((each) => each.id === key) : jobs[0];
  const cause = explanation.data?.reasons.findLast((reason) => reason.job)?.job;
  const own = job?.state === "failed" && ["live", "dummy"].includes(job.mode) && job.id;
  const state = submit ? job?.state : (row?.state ?? (task && explanation.data?.state));
  return h(
    "aside.detail",
    { "aria-label": "Detail" },
    h(
      "header",
      {},
      h("h2", {}, key.replace(/\/$/, "") || id),
      h(
        "p.states",
        {},
        state && badge(state),
        row?.state && flags(row),
        h("span.gap"),
        related(key, !row && jobs.length > 0),
      ),
      row && !task && progress(row),
      taskActions(targets ?? { id, keys: [key] }),
    ),
    own && stderr(id, own),
    why(explanation, !key),
    !own && cause && stderr(id, cause),
    times(id, subject),
    jobs.length > 0 && jobList(jobs, data?.count ?? 0, job),
  );
}
