// Places a small graph in columns, so that edges point right and cross little.

/** @typedef {{source: number, target: number}} Edge */

export const NODE_WIDTH = 140,
  NODE_HEIGHT = 46;
const COLUMN = NODE_WIDTH + 40,
  ROW = NODE_HEIGHT + 18,
  MARGIN = 20,
  SWEEPS = 4;

/**
 * Each node's column. Folding can make a loop, whose last edge is ignored.
 * @param {number[][]} before @param {number[][]} after
 */
function columnsOf(before, after) {
  /** @type {number[]} */
  const columns = [];
  /** @type {number[]} */
  const finished = [];
  /** @param {number} node @returns {number} */
  const visit = (node) => {
    if (columns[node] === undefined) {
      columns[node] = -1;
      columns[node] = Math.max(-1, ...before[node].map(visit)) + 1;
      finished.push(node);
    }
    return columns[node];
  };
  before.forEach((_, node) => visit(node));
  // What leads to a node moves up close to it.
  for (const node of finished.reverse()) {
    const next = Math.min(...after[node].map((other) => columns[other]));
    if (next !== Infinity && after[node].length > before[node].length)
      columns[node] = Math.max(next - 1, columns[node]);
  }
  return columns;
}

/** @param {number} count @param {Edge[]} edges */
export function layOut(count, edges) {
  /** @param {Edge[]} links @param {number} length @param {keyof Edge} from @param {keyof Edge} to */
  const lists = (links, length, from, to) => {
    /** @type {number[][]} */
    const found = Array.from({ length }, () => []);
    for (const link of links) found[link[from]].push(link[to]);
    return found;
  };
  const columns = columnsOf(
    lists(edges, count, "target", "source"),
    lists(edges, count, "source", "target"),
  );
  // A long edge takes a place in each column that it crosses, so that it passes behind no node.
  const ways = edges.map(({ source, target }) => {
    const way = [source];
    for (let column = columns[source] + 1; column < columns[target]; column++)
      way.push(columns.push(column) - 1);
    return [...way, target];
  });
  const steps = ways.flatMap((way) =>
    way.slice(1).map((target, index) => ({ source: way[index], target })),
  );
  const sides = [
    lists(steps, columns.length, "target", "source"),
    lists(steps, columns.length, "source", "target"),
  ];
  /** @type {number[][]} */
  const stacks = Array.from({ length: Math.max(...columns) + 1 }, () => []);
  columns.forEach((column, node) => stacks[column].push(node));
  /** @param {number} node */
  const heightOf = (node) => (node < count ? ROW : ROW / 3);
  const heights = stacks.map((stack) => stack.reduce((sum, node) => sum + heightOf(node), 0));
  const height = Math.max(...heights) + 2 * MARGIN,
    middles = columns.map(() => 0);
  for (let sweep = 0; sweep <= SWEEPS; sweep++) {
    for (const column of sweep % 2 ? [...stacks.keys()].reverse() : stacks.keys()) {
      /** @param {number} node */
      const pull = (node) => {
        const others = sides[sweep % 2][node];
        return others.length
          ? others.reduce((sum, other) => sum + middles[other], 0) / others.length
          : middles[node];
      };
      let y = (height - heights[column]) / 2;
      for (const node of stacks[column].sort((a, b) => pull(a) - pull(b))) {
        middles[node] = y + heightOf(node) / 2;
        y += heightOf(node);
      }
    }
  }
  const lefts = columns.map((column) => MARGIN + column * COLUMN);
  return {
    width: 2 * MARGIN + (stacks.length - 1) * COLUMN + NODE_WIDTH,
    height,
    places: lefts.slice(0, count).map((x, node) => ({ x, y: middles[node] - NODE_HEIGHT / 2 })),
    curves: ways.map((way) => curve(way.map((node) => [lefts[node], middles[node]]))),
  };
}

/** A path through the nodes, and where its label goes. @param {number[][]} stops */
function curve(stops) {
  const bend = (COLUMN - NODE_WIDTH) / 2;
  const parts = stops.slice(1).map(([x, y], index) => {
    const [left, top] = stops[index],
      from = left + NODE_WIDTH;
    return `${index ? "L" : "M"}${from} ${top}C${from + bend} ${top} ${x - bend} ${y} ${x} ${y}`;
  });
  return { path: parts.join(""), x: stops[1][0] - bend, y: (stops[0][1] + stops[1][1]) / 2 };
}
