// A log. It opens at its end and follows it; scrolling up leaves the end, and reads on by pieces.

import { h, redraw, withValue } from "../dom.js";
import { bytes, idOf, subjectOf, twoDigits } from "../format.js";
import { offer } from "../keys.js";
import { watch } from "../live.js";
import { LogSearch, marked } from "../parts/log_search.js";
import { tellFailure } from "../parts/results.js";
import { badge, button, notice, searchField, segments, standIn } from "../parts/widgets.js";
import { adjust, route, runLink } from "../route.js";
import { get, maySteer, messageOf } from "../session.js";

/** @import {Answer} from "../live.js" */
/** @import {Job} from "../types.js" */
/** @import {Piece, Source} from "../parts/log_search.js" */

const FILES = ["job.out", "job.err", "job.status"],
  OPERATORS_FILES = ["job", "job-activity.log"];
const MOST_PIECES = 24,
  NEAR_END = 40,
  NEAR_EDGE = 400;

class Reader {
  /** @type {Piece[] | null} Null while it follows the end. */
  pieces = null;
  /** @type {Piece[]} */
  drawn = [];
  isReading = false;
  isAtEnd = false;
  problem = "";
  // The byte that the address names, as last acted on.
  at = "";
  /** @type {{start: number, offset: number} | null} A piece, and how far down the screen to keep it. */
  anchor = null;
  // Where following last left the scroll bar.
  followedTo = 0;

  /** @param {Source} source */
  constructor(source) {
    this.source = source;
    this.search = new LogSearch(source);
  }

  follow() {
    [this.pieces, this.at, this.problem] = [null, "", ""];
    adjust({ at: "" });
  }

  /** Even if the address names that byte already. @param {number} start */
  goTo(start) {
    this.at = "";
    adjust({ at: start });
  }

  /** @param {string} at */
  async jump(at) {
    const start = Number(at);
    [this.at, this.pieces, this.isReading] = [at, [], true];
    const around = await Promise.all([this.read({ end: start }), this.read({ start })]);
    if (this.at !== at) return;
    this.pieces = around.flatMap((piece) => (piece?.text ? [piece] : []));
    [this.anchor, this.isReading, this.isAtEnd] = [{ start, offset: 80 }, false, false];
    redraw();
  }

  /** @param {{start?: number, end?: number}} range @returns {Promise<Piece | null>} */
  read(range) {
    return get("log", { ...this.source, ...range }).catch((error) => {
      this.problem = messageOf(error);
      return null;
    });
  }

  /** @param {HTMLElement} element @param {boolean} isEarlier */
  async extend(element, isEarlier) {
    const pieces = this.pieces,
      edge = pieces?.at(isEarlier ? 0 : -1);
    if (!pieces || !edge || this.isReading || this.problem) return;
    this.isReading = true;
    const piece = await this.read(isEarlier ? { end: edge.start } : { start: edge.end });
    this.isReading = false;
    if (this.pieces !== pieces) return;
    this.isAtEnd = !isEarlier && !piece?.text;
    if (piece?.text) {
      const offset = (blockAt(element, edge.start)?.offsetTop ?? 0) - element.scrollTop;
      this.anchor = { start: edge.start, offset };
      this.pieces = isEarlier
        ? [piece, ...pieces].slice(0, MOST_PIECES)
        : [...pieces, piece].slice(-MOST_PIECES);
    }
    redraw();
  }

  /** @param {HTMLElement} element */
  onScroll(element) {
    const { scrollTop: top, scrollHeight, clientHeight } = element,
      below = scrollHeight - top - clientHeight;
    if (!this.pieces) {
      if (below < NEAR_END || top >= this.followedTo) return;
      [this.pieces, this.isAtEnd] = [this.drawn, false];
    }
    if (top < NEAR_EDGE && this.pieces[0]?.start) this.extend(element, true);
    else if (below < NEAR_EDGE && !this.isAtEnd) this.extend(element, false);
  }

  /** @param {HTMLElement} element */
  keepPlace(element) {
    if (!this.pieces) {
      element.scrollTop = element.scrollHeight;
      this.followedTo = element.scrollTop;
    } else if (this.anchor) {
      element.scrollTop =
        (blockAt(element, this.anchor.start)?.offsetTop ?? 0) - this.anchor.offset;
      this.anchor = null;
    }
  }
}

/** @param {HTMLElement} element @param {number} start @returns {HTMLElement | null} */
const blockAt = (element, start) => element.querySelector(`[data-start="${start}"]`);

/** @type {Reader | null} */
let current = null;

/** @param {Source} source */
async function download(source) {
  try {
    const { url } = await get("log/ticket", source);
    Object.assign(document.createElement("a"), { href: url, download: "" }).click();
  } catch (error) {
    tellFailure("Cannot download the log", error);
  }
}

/** @param {Reader} reader */
function text(reader) {
  /** @type {Answer<{host: string}, Piece> | null} */
  const tail = reader.pieces ? null : watch("log", reader.source);
  if (tail && !tail.data) return standIn(tail);
  const pieces = (reader.drawn = reader.pieces ?? tail?.rows ?? []),
    before = pieces[0]?.start ?? 0;
  if (tail && !pieces.some((piece) => piece.text)) return notice("Nothing has been written to it");
  return h(
    ".log",
    {
      tabindex: 0,
      role: "region",
      "aria-label": "Log",
      onscroll: (/** @type {{target: HTMLElement}} */ { target }) => reader.onScroll(target),
      after: (/** @type {HTMLElement} */ element) => reader.keepPlace(element),
    },
    before > 0 && h("p.edge", {}, `${bytes(before)} before this`),
    pieces.map(({ start, text: content }) =>
      h("pre", { key: start, "data-start": start }, marked(content, reader.search.text)),
    ),
    reader.problem && h("p.error", {}, reader.problem),
  );
}

/** @param {Reader} reader */
function controls(reader) {
  const follow = () => reader.follow();
  offer("G", "follow the end", follow);
  offer("g", "the start of the log", () => reader.goTo(0));
  return [
    h("span.gap"),
    searchField("search", "Search the whole log", {
      oninput: withValue((typed) => typed || adjust({ search: "" })),
      onchange: withValue((search) => adjust({ search })),
    }),
    button("Start", () => reader.goTo(0)),
    button("Follow", follow, { "aria-pressed": !reader.pieces }),
    button("Download", () => download(reader.source)),
  ];
}

/** @param {Job[]} jobs @param {Job} job @param {string} file */
function pickers(jobs, job, file) {
  const task = idOf(job.id),
    files = maySteer() ? [...FILES, ...OPERATORS_FILES] : FILES;
  // Without a job in the address, the view moves on to a retry by itself.
  const choose = withValue((key) => adjust({ select: key === jobs[0].id ? task : key, at: "" }));
  return [
    h("a.subject", { href: runLink("tree") }, task),
    h(
      "select",
      { "aria-label": "Job", value: job.id, onchange: choose },
      jobs.map((each) =>
        h("option", { value: each.id }, `job ${twoDigits(subjectOf(each.id).submit ?? 0)}`),
      ),
    ),
    badge(job.state),
    segments(
      "File",
      files.map((name) => [name, name]),
      file,
      (name) => adjust({ file: name, at: "" }),
    ),
  ];
}

/** @param {Source} source @param {import("../dom.js").Child} heading */
function pane(source, heading) {
  if (!current || JSON.stringify(current.source) !== JSON.stringify(source))
    current = new Reader(source);
  const reader = current,
    { at = "", search = "" } = route.params;
  if (at && at !== reader.at) reader.jump(at);
  reader.search.seek(search);
  return h(
    "section.pane",
    {},
    h(".toolbar", {}, heading, controls(reader)),
    h(
      ".log-split",
      {},
      text(reader),
      search && reader.search.draw(at, (start) => reader.goTo(start)),
    ),
  );
}

/** @param {string} id */
export function logs(id) {
  const key = route.params.select ?? "",
    { task, submit } = subjectOf(key);
  const toTree = h("a", { href: runLink("tree") }, "Back to the tree");
  if (!task) {
    if (maySteer())
      return pane({ id, task: "", file: "job.out" }, h("b.subject", {}, "The scheduler's log"));
    return notice(
      "Select a task to read its logs",
      "Only an operator can read the scheduler's log.",
      toTree,
    );
  }
  /** @type {Answer<object, Job>} */
  const answer = watch("task", { id, subject: idOf(key) });
  if (!answer.data) return standIn(answer);
  const jobs = answer.rows,
    job = submit ? jobs.find((each) => each.id === key) : jobs[0];
  if (submit && !job)
    return pane({ id, task: key, file: route.params.file || "job.out" }, h("b.subject", {}, key));
  // Until a job is submitted, nobody knows which host has its files.
  if (!job || job.state === "preparing") return notice(`${idOf(key)} has no logs yet`, toTree);
  // Chosen once, so that the file does not change under a reader when the job fails.
  if (!route.params.file) adjust({ file: job.state === "failed" ? "job.err" : "job.out" });
  const file = route.params.file ?? "";
  return pane({ id, task: job.id, file }, pickers(jobs, job, file));
}
