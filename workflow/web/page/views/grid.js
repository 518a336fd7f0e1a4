// Tasks by cycles, through the whole of a run's history, and one task's durations over time.

import { h, withValue } from "../dom.js";
import { counted, runTime, secondsRun, span, subjectOf, twoDigits } from "../format.js";
import { offer } from "../keys.js";
import { watch } from "../live.js";
import { detail } from "../parts/detail.js";
import { Scroller } from "../parts/scroller.js";
import { button, notice, searchField, standIn } from "../parts/widgets.js";
import { adjust, route } from "../route.js";

/** @import {Answer} from "../live.js" */
/** @import {Span} from "../types.js" */
/**
 * @typedef {Span & {state: string, held: boolean, submit: number}} Cell
 * @typedef {{cycles: string[], older: string | null, newer: string | null, total: number,
 *   start: number}} Frame
 * @typedef {{name: string, cells: (Cell | null)[]}} Line
 */

const CELL_WIDTH = 26,
  MOST_COLUMNS = 120,
  LETTER_WIDTH = 7;
/** @type {Record<string, [number, number]>} */
const STEPS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

let shown = { id: "", scroller: new Scroller() };

/** @param {string} key @param {Cell} cell */
function describe(key, cell) {
  const job = cell.submit > 1 && `job ${twoDigits(cell.submit)}`;
  return [`${key} ${cell.state}`, cell.held && "held", job, runTime(cell)]
    .filter(Boolean)
    .join(", ");
}

/** @param {Line} line @param {string[]} cycles */
function row({ name, cells }, cycles) {
  const selected = subjectOf(route.params.select ?? "");
  return h(
    ".grid-row",
    { key: name, role: "row", class: name === selected.task ? "chosen" : "" },
    h("span.grid-name", { role: "rowheader", title: name }, name),
    cells.map((cell, column) => {
      const key = `${cycles[column]}/${name}`;
      return h("span.cell", {
        role: "gridcell",
        "data-key": key,
        "data-state": cell?.state,
        title: cell ? describe(key, cell) : key,
        class: cell
          ? `is-${cell.held ? "held" : cell.state}${cell.submit > 1 ? " again" : ""}`
          : "",
        "aria-selected": name === selected.task && cycles[column] === selected.cycle,
      });
    }),
  );
}

/** @param {string} id @param {string} name @param {string} last */
function durations(id, name, last) {
  /** @type {Answer<object, Cell & {cycle: string}>} */
  const { data, rows } = watch("durations", { id, name, last }, [id, name]);
  const bars = rows.map((cell) => ({ cell, seconds: secondsRun(cell) ?? 0 }));
  const good = bars
    .filter(({ cell }) => cell.state === "succeeded" && cell.started_at)
    .map(({ seconds }) => seconds)
    .sort((a, b) => a - b);
  const longest = Math.max(...bars.map(({ seconds }) => seconds), 0),
    median = good[good.length >> 1];
  /** @param {number} seconds */
  const share = (seconds) => `${(100 * seconds) / (longest || 1)}%`;
  return h(
    "figure.durations",
    {},
    h(
      "figcaption",
      {},
      h("b", {}, `Durations of ${name}`),
      data &&
        h(
          "small",
          {},
          counted(bars.length, "cycle"),
          good.length > 0 && ` · median ${span(median)}`,
          longest > 0 && ` · longest ${span(longest)}`,
        ),
    ),
    h(
      ".plot",
      {},
      good.length > 0 && h("i.median", { style: { bottom: share(median) } }),
      bars.map(({ cell, seconds }) => {
        const key = `${cell.cycle}/${name}`;
        return h(
          "button",
          {
            class: `is-${cell.state}`,
            title: describe(key, cell),
            tabindex: -1,
            "aria-pressed": key === route.params.select,
            onclick: () => adjust({ select: key }),
          },
          h("i", { style: { height: share(seconds) } }),
        );
      }),
    ),
    h(
      ".axis",
      { style: { "--bars": bars.length } },
      h("small", {}, rows[0]?.cycle),
      rows.length > 4 && h("small", {}, rows.at(-1)?.cycle),
    ),
  );
}

/** @param {Frame} frame @param {Line[]} lines */
function offerKeys({ cycles, start, older, newer }, lines) {
  offer(Object.keys(STEPS).join(" "), "move", (key) => {
    const { cycle, task } = subjectOf(route.params.select ?? ""),
      [down, right] = STEPS[key];
    const at = lines.findIndex(({ name }) => name === task),
      column = cycles.indexOf(cycle);
    const to = at < 0 ? 0 : Math.max(Math.min(at + down, lines.length - 1), 0);
    const point = column < 0 ? cycles.at(-1) : (cycles[column + right] ?? cycle);
    if (lines[to]) adjust({ select: `${point}/${lines[to].name}` });
    shown.scroller.show(start + to);
  });
  offer("[", "older cycles", () => older && adjust({ last: older }));
  offer("]", "newer cycles", () => newer && adjust({ last: newer }));
}

/** @param {Frame | null} frame */
function toolbar(frame) {
  const last = route.params.last ?? "";
  return h(
    ".toolbar",
    {},
    searchField("search", "Search tasks"),
    h("small.legend.wide-only", {}, h("span.cell.again"), "ran more than once"),
    h("span.gap"),
    h("input.short.wide-only", {
      placeholder: "Go to cycle",
      "aria-label": "Go to cycle",
      value: last,
      onchange: withValue((text) => adjust({ last: text.trim() })),
    }),
    h(
      ".segments",
      {},
      button("Older", () => adjust({ last: frame?.older }), { disabled: !frame?.older }),
      button("Newer", () => adjust({ last: frame?.newer }), { disabled: !frame?.newer }),
      button("Latest", () => adjust({ last: "" }), { "aria-pressed": !last }),
    ),
  );
}

/** @param {Frame} frame @param {Line[]} lines @param {number} nameWidth */
function cellTable({ cycles, total, start }, lines, nameWidth) {
  const { scroller } = shown,
    longest = Math.max(...cycles.map((cycle) => cycle.length));
  scroller.headHeight = longest > 3 ? longest * LETTER_WIDTH + 16 : 28;
  const head = h(
    ".grid-head",
    {
      role: "row",
      class: longest > 3 ? "upright" : "",
      style: { height: `${scroller.headHeight}px` },
    },
    h("span.grid-name", { role: "columnheader" }, counted(total, "task")),
    cycles.map((cycle) =>
      h(
        "span",
        {
          role: "columnheader",
          "data-key": cycle,
          class: cycle === subjectOf(route.params.select ?? "").cycle ? "chosen" : "",
        },
        cycle,
      ),
    ),
  );
  /** @param {{target: HTMLElement}} event */
  const onclick = ({ target }) => target.dataset.key && adjust({ select: target.dataset.key });
  const props = {
    role: "grid",
    "aria-label": "Tasks by cycles",
    onclick,
    style: { "--name": `${nameWidth}px` },
  };
  return scroller.draw(
    props,
    total,
    start,
    lines.map((line) => row(line, cycles)),
    head,
  );
}

/** @param {string} id */
export function grid(id) {
  if (shown.id !== id) shown = { id, scroller: new Scroller() };
  const { last = "", search = "", select = "" } = route.params,
    { scroller } = shown;
  const width = scroller.width || (innerWidth > 900 ? 0.6 * innerWidth : innerWidth);
  const nameWidth = Math.min(180, Math.round(width / 3));
  const columns = Math.max(
    Math.min(Math.floor((width - nameWidth - 8) / CELL_WIDTH), MOST_COLUMNS),
    1,
  );
  /** @type {Answer<Frame, Line>} */
  const answer = watch("grid", { id, last, search, columns, ...scroller.window }, id);
  const { data, rows } = answer,
    { task } = subjectOf(select);
  if (data) offerKeys(data, rows);
  return h(
    ".split",
    {},
    h(
      "section.pane",
      {},
      toolbar(data),
      !data
        ? standIn(answer)
        : data.total
          ? cellTable(data, rows, nameWidth)
          : notice("No task matches"),
      task && durations(id, task, last),
    ),
    detail(id),
  );
}
