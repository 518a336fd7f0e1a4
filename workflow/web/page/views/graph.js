// The graph around a task, from left to right, with families folded.

import { h } from "../dom.js";
import { counted, idOf, keyOf, subjectOf } from "../format.js";
import { watch } from "../live.js";
import { detail } from "../parts/detail.js";
import { layOut, NODE_HEIGHT, NODE_WIDTH } from "../parts/graph_layout.js";
import { watchHeading } from "../parts/heading.js";
import { button, notice, segments, sign, standIn, STATES, tally } from "../parts/widgets.js";
import { adjust, route, runLink } from "../route.js";

/** @import {Answer} from "../live.js" */
/** @import {Counts, Subject} from "../types.js" */
/**
 * @typedef {{subject: Subject, size: number, counts: Counts}} GraphNode
 * @typedef {{source: number, target: number, outputs: string[]}} GraphEdge
 */

const DEPTHS = ["1", "2", "3", "4", "5"];
// A graph that is a little too wide shrinks; past this, it scrolls.
const LEAST_ZOOM = 0.8;

let centredOn = "";

const unfolded = () => (route.params.unfold ?? "").split(",").filter(Boolean);

/** @param {GraphNode} node */
function open({ subject }) {
  if (subject.family) adjust({ unfold: [...unfolded(), subject.family].join(",") });
  else adjust({ around: keyOf(subject), select: keyOf(subject) });
}

/** @param {GraphNode} node @param {{x: number, y: number}} at @param {boolean} isCentre */
function box(node, { x, y }, isCentre) {
  const { subject, counts, size } = node,
    key = keyOf(subject);
  const state = STATES.find((each) => counts[each] && each !== "held") ?? "unspawned";
  return h(
    "button.node",
    {
      key,
      "data-key": key,
      "data-state": state,
      "aria-pressed": key === route.params.select,
      class: `is-${state}${subject.family ? " family" : ""}${isCentre ? " centre" : ""}`,
      title: `${idOf(key)}: ${subject.family ? counted(size, "task") : state}`,
      style: {
        left: `${x}px`,
        top: `${y}px`,
        width: `${NODE_WIDTH}px`,
        height: `${NODE_HEIGHT}px`,
      },
      onclick: () => adjust({ select: key }),
      ondblclick: () => open(node),
    },
    h(
      "span",
      {},
      !subject.family && sign(state),
      !subject.family && counts.held > 0 && sign("held"),
      h("b", {}, subject.task || subject.family),
      subject.family && h("small", {}, `×${size}`),
    ),
    subject.family && Object.keys(counts).length ? tally(counts) : h("small", {}, subject.cycle),
  );
}

/** @param {GraphNode[]} nodes @param {GraphEdge[]} edges */
function drawing(nodes, edges) {
  const { places, curves, width, height } = layOut(nodes.length, edges);
  const shape = `${keyOf(nodes[0].subject)} ${width} ${height}`;
  /** @param {HTMLElement} element */
  const after = (element) => {
    const zoom = Math.max(Math.min(element.offsetWidth / (width + 1), 1), LEAST_ZOOM);
    element.style.setProperty("--zoom", String(zoom));
    if (centredOn === shape && element.dataset.placed) return;
    [centredOn, element.dataset.placed] = [shape, "yes"];
    const [x, y] = [places[0].x + NODE_WIDTH / 2, places[0].y];
    element.scrollTo(zoom * x - element.clientWidth / 2, zoom * y - element.clientHeight / 2);
  };
  const arrow = h(
    "marker",
    {
      id: "arrow",
      viewBox: "0 0 8 8",
      refX: 8,
      refY: 4,
      markerWidth: 6,
      markerHeight: 6,
      orient: "auto",
    },
    h("path", { d: "M0 0L8 4L0 8z" }),
  );
  const labels = edges.map(
    ({ outputs }, index) =>
      outputs.join() !== "succeeded" &&
      h(
        "small.edge-label",
        {
          style: { left: `${curves[index].x}px`, top: `${curves[index].y}px` },
        },
        outputs.join(", "),
      ),
  );
  return h(
    ".graph",
    { after },
    h(
      ".drawing",
      { style: { width: `${width}px`, height: `${height}px` } },
      h(
        "svg",
        { width, height, "aria-hidden": true },
        h("defs", {}, arrow),
        curves.map(({ path }) => h("path.edge", { d: path, "marker-end": "url(#arrow)" })),
      ),
      h("", {}, labels),
      h(
        "",
        {},
        nodes.map((node, index) => box(node, places[index], index === 0)),
      ),
    ),
  );
}

/** The selection or, failing that, a task that matters now. @param {string} id */
function firstCentre(id) {
  const key = route.params.select ?? "",
    { data } = watchHeading(id);
  if (subjectOf(key).task) return idOf(key);
  if (data?.failed.length) return keyOf(data.failed[0]);
  /** @type {Answer<{selected: Subject}, unknown>} */
  const found = watch("tree", {
    id,
    count: 1,
    filter: ":running,submitted,waiting",
    seek: "match",
  });
  return found.data && (found.data.selected.task ? keyOf(found.data.selected) : "");
}

/** @param {string} id */
export function graph(id) {
  const task = route.params.around || firstCentre(id),
    depth = route.params.depth || "2";
  if (task === null) return standIn({ error: null });
  if (!task)
    return notice(
      "Select a task to see the graph around it",
      h("a", { href: runLink("tree") }, "Tree"),
    );
  if (!route.params.around) adjust({ around: task, select: route.params.select || task });
  /** @type {Answer<{edges: GraphEdge[], limit: string | null}, GraphNode>} */
  const answer = watch("graph", { id, task, depth: Number(depth), unfolded: unfolded() }, id);
  const { data, rows } = answer,
    chosen = rows.slice(1).find((node) => keyOf(node.subject) === route.params.select);
  return h(
    ".split",
    {},
    h(
      "section.pane",
      {},
      h(
        ".toolbar",
        {},
        h("span.subject", {}, h("span.faint", {}, "Around "), task),
        h(
          "span.labelled",
          {},
          h("small", {}, "Steps"),
          segments(
            "Steps",
            DEPTHS.map((each) => [each, each]),
            depth,
            (steps) => adjust({ depth: steps }),
          ),
        ),
        h("span.gap"),
        chosen && button(chosen.subject.family ? "Unfold it" : "Centre on it", () => open(chosen)),
        unfolded().length > 0 && button("Fold families", () => adjust({ unfold: "" })),
      ),
      data ? drawing(rows, data.edges) : standIn(answer),
      data?.limit && h("p.hint", {}, `Some of the graph is left out: ${data.limit}.`),
    ),
    detail(id),
  );
}
