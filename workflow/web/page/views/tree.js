// A run's cycles, families, tasks and jobs, with the detail of the selection beside them.

import { h } from "../dom.js";
import { failure, keyOf, number, runTime, subjectOf, twoDigits } from "../format.js";
import { offer } from "../keys.js";
import { watch } from "../live.js";
import { detail, flags } from "../parts/detail.js";
import { watchHeading } from "../parts/heading.js";
import { Scroller } from "../parts/scroller.js";
import { taskActions } from "../parts/task_actions.js";
import { button, searchField, sign, standIn, stateBar, STATES, tally } from "../parts/widgets.js";
import { adjust, go, route, runLink } from "../route.js";
import { maySteer } from "../session.js";

/** @import {Answer} from "../live.js" */
/** @import {Row, Subject} from "../types.js" */
/**
 * @typedef {Answer<{total: number, start: number, index: number, selected: Subject,
 *   problem: string | null, is_partial?: boolean}, Row>} Lines
 */

const MOST_FOLDS = 1000;

/** What the user has done to one run's tree. It outlasts the socket, and a look at another view. */
class Place {
  scroller = new Scroller();
  /** @type {Map<string, boolean>} */
  folds = new Map();
  foldAll = "";
  /** @type {Set<string>} */
  marks = new Set();
  // The selection as last drawn, and the filter that it was made under.
  selected = "";
  selectedUnder = "";
  mustShow = false;
  // What the server is asked to find.
  seek = "";
  /** @type {number | null} A row to select once it has come. */
  wanted = null;

  /** @param {string} id */
  constructor(id) {
    this.id = id;
  }

  /** @param {string} key */
  select(key) {
    [this.selected, this.selectedUnder] = [key, route.params.filter ?? ""];
    adjust({ select: key });
  }

  /** For a selection that comes from a link or a search. @param {string} key */
  reveal(key) {
    for (const [group, isOpen] of this.folds) {
      if (!isOpen && (!group || subjectOf(group).cycle === subjectOf(key).cycle))
        this.folds.delete(group);
    }
    this.select(key);
    this.mustShow = true;
  }

  /** @param {Row} row @param {boolean} isOpen */
  setOpen(row, isOpen) {
    const key = keyOf(row.subject);
    this.folds.delete(key);
    this.folds = new Map([...this.folds.set(key, isOpen)].slice(-MOST_FOLDS));
    this.select(key);
  }

  /** @param {string} fold */
  setAll(fold) {
    this.folds.clear();
    this.foldAll = fold;
    if (fold !== "none") this.reveal(subjectOf(this.selected).cycle);
  }

  /** @param {string} key */
  mark(key) {
    if (!this.marks.delete(key)) this.marks.add(key);
  }
}

let place = new Place("");

/** @param {Row} row */
const canOpen = ({ subject, submit }) => !subject.submit && (!subject.task || submit > 0);

/** @param {Row} row */
function open(row) {
  if (row.subject.submit) go(runLink("logs", keyOf(row.subject)));
  else if (canOpen(row)) place.setOpen(row, !row.is_open);
}

/** @param {Row} row @param {number} index */
function line(row, index) {
  const { subject, job } = row,
    key = keyOf(subject);
  const state = subject.submit ? job?.state : row.state;
  const name = subject.submit ? `job ${twoDigits(subject.submit)}` : subject.task || subject.family;
  /** @param {() => void} act */
  const only = (act) => (/** @type {Event} */ event) => {
    event.stopPropagation();
    act();
  };
  return h(
    ".row",
    {
      key,
      id: `row-${index}`,
      role: "treeitem",
      "data-key": key,
      "data-state": state,
      class: subject.task ? "" : "group",
      style: { "--depth": row.depth },
      "aria-level": row.depth + 1,
      "aria-selected": key === place.selected,
      "aria-expanded": canOpen(row) ? row.is_open : null,
      onclick: () => place.select(key),
      ondblclick: () => open(row),
    },
    maySteer() &&
      h("input", {
        type: "checkbox",
        tabindex: -1,
        "aria-label": `Mark ${key || place.id}`,
        checked: place.marks.has(key),
        disabled: Boolean(subject.submit),
        onclick: only(() => place.mark(key)),
        ondblclick: only(() => {}),
      }),
    h(
      "span.name",
      {},
      h(
        "i.fold",
        canOpen(row) ? { onclick: only(() => open(row)), ondblclick: only(() => {}) } : {},
      ),
      state && sign(state),
      h("span", {}, name || subject.cycle || place.id),
    ),
    subject.task
      ? [
          h("span.state", { class: `is-${state}` }, state, !subject.submit && flags(row)),
          h(
            "span.job",
            {},
            job &&
              [
                !subject.submit && job.submit > 1 && `job ${twoDigits(job.submit)}`,
                failure(job),
                job.host !== "localhost" && job.host,
              ]
                .filter(Boolean)
                .join(" · "),
          ),
          h("span.time", {}, job && runTime(job)),
        ]
      : [tally(row.counts), stateBar(row.counts)],
  );
}

/** @param {Lines} lines */
function followSelection({ data, rows, fresh }) {
  if (!data || !fresh || data.is_partial) return;
  if (place.seek) {
    place.seek = "";
    place.reveal(keyOf(data.selected));
  } else if (place.mustShow) {
    place.mustShow = false;
    place.scroller.show(data.index);
  }
  const row =
    place.wanted === null ? null : rows[Math.min(place.wanted, data.total - 1) - data.start];
  if (row) {
    place.wanted = null;
    place.select(keyOf(row.subject));
  }
}

/** @param {Lines} lines @param {number} at The selection's place in the rows, or -1. */
function offerKeys({ data, rows }, at) {
  if (!data) return;
  const index = place.wanted ?? (at < 0 ? data.index : data.start + at),
    row = rows[at];
  /** @param {number} target */
  const move = (target) => () => {
    const to = Math.max(Math.min(target, data.total - 1), 0),
      there = rows[to - data.start];
    place.wanted = there ? null : to;
    if (there) place.select(keyOf(there.subject));
    place.scroller.show(to);
  };
  offer("j ArrowDown", "down", move(index + 1));
  offer("k ArrowUp", "up", move(index - 1));
  offer("PageDown", "a page down", move(index + place.scroller.pageRows));
  offer("PageUp", "a page up", move(index - place.scroller.pageRows));
  offer("g Home", "the first row", move(0));
  offer("G End", "the last row", move(Infinity));
  offer("Enter", "fold or unfold; open a job's log", () => row && open(row));
  offer("ArrowRight", "unfold", () => row && canOpen(row) && place.setOpen(row, true));
  offer("ArrowLeft", "fold, or go to the parent", () => {
    if (row?.is_open) place.setOpen(row, false);
    else place.seek = "parent";
  });
  offer("+", "unfold everything", () => place.setAll("none"));
  offer("-", "fold families, and then cycles", foldMore);
  offer("F", "the next failure", () => {
    place.seek = "failure";
  });
  if (maySteer())
    offer("Space", "mark", () => row && !row.subject.submit && place.mark(place.selected));
  offer("Escape", "clear the filter, and then the marks", () => {
    if (route.params.filter) setFilter("");
    else place.marks.clear();
  });
}

function foldMore() {
  place.setAll(["families", "cycles"].includes(place.foldAll) ? "cycles" : "families");
}

/** @param {string} filter */
function setFilter(filter) {
  adjust({ filter });
  if (filter) place.scroller.show(0);
  else place.reveal(place.selected);
}

/** Each adds its state to the filter, or takes it out. @param {string} id @param {string} filter */
function stateChips(id, filter) {
  const counts = watchHeading(id).data?.root.counts ?? {};
  const chosen = (filter.match(/:\S*/g) ?? [])
    .flatMap((word) => word.split(/[:,]/))
    .filter(Boolean);
  const names = filter.replace(/:\S*/g, "").trim();
  const offered = STATES.filter((state) => counts[state] || chosen.includes(state));
  return h(
    ".chips",
    { role: "group", "aria-label": "Filter by state" },
    offered.map((state) => {
      const isOn = chosen.includes(state);
      const then = isOn ? chosen.filter((each) => each !== state) : [...chosen, state];
      const onclick = () => setFilter(`${names} ${then.length ? ":" : ""}${then.join(",")}`.trim());
      return h(
        "button",
        { key: state, "aria-pressed": isOn, onclick },
        h("i.sign", { class: `is-${state}` }),
        state,
      );
    }),
  );
}

/** @param {string} id @param {string} filter */
function toolbar(id, filter) {
  /** @param {KeyboardEvent & {target: HTMLInputElement}} event */
  const onkeydown = (event) => {
    if (event.key !== "Enter") return;
    place.seek = "match";
    document.getElementById("tree")?.focus();
  };
  const oninput = (/** @type {{target: HTMLInputElement}} */ event) =>
    setFilter(event.target.value);
  return h(
    ".toolbar",
    {},
    searchField("filter", "Search tasks", { oninput, onkeydown }),
    stateChips(id, filter),
    h("span.gap"),
    h(
      "span.folding.wide-only",
      {},
      button("Fold", foldMore, { class: "quiet" }),
      button("Unfold", () => place.setAll("none"), { class: "quiet" }),
    ),
  );
}

/** @param {string} id */
export function tree(id) {
  if (place.id !== id) place = new Place(id);
  const filter = route.params.filter ?? "",
    { marks, scroller } = place;
  if ((route.params.select ?? "") !== place.selected) place.reveal(route.params.select ?? "");
  /** @type {Lines} */
  const lines = watch(
    "tree",
    {
      id,
      filter,
      ...scroller.window,
      fold: place.foldAll,
      folds: [...place.folds],
      seek: place.seek,
      // A task stays in sight if its state stops matching, but not under a new filter.
      selected: filter === place.selectedUnder ? place.selected : "",
    },
    id,
  );
  followSelection(lines);
  const { data, rows } = lines,
    at = rows.findIndex((row) => keyOf(row.subject) === place.selected);
  offerKeys(lines, at);
  const list =
    data &&
    scroller.draw(
      {
        id: "tree",
        role: "tree",
        "aria-label": "Tasks",
        "aria-busy": !lines.fresh,
        "aria-activedescendant": at < 0 ? null : `row-${data.start + at}`,
      },
      data.total,
      data.start,
      rows.map((row, index) => line(row, data.start + index)),
    );
  const side = detail(id, { id, keys: [place.selected], filter });
  return h(
    ".split",
    {},
    h(
      "section.pane",
      {},
      toolbar(id, filter),
      list ?? standIn(lines),
      data?.is_partial &&
        h("p.hint", { role: "status" }, "These are the first tasks. Reading the rest…"),
      filter && data?.total === 1 && h("p.hint", {}, data.problem ?? "No task matches."),
      marks.size > 0 &&
        h(
          ".toolbar.marked",
          { role: "group", "aria-label": "Marked" },
          h("b", {}, `${number(marks.size)} marked`),
          taskActions({ id, keys: [...marks], filter, onSent: () => marks.clear() }),
          button("Clear", () => marks.clear(), { class: "quiet" }),
        ),
    ),
    side,
  );
}
