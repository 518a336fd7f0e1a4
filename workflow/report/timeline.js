// The timeline: one canvas the size of its window, on which only the rows in view are painted.
// The report and the web UI both use it.

/**
 * Times are seconds from `start`. In a job, a task and the three texts are places in their lists.
 * @typedef {{start: number, length: number, cycles: [string, number][], tasks: string[],
 *   texts: string[], jobs: number[][]}} TimelineData
 * @typedef {"ready" | "prepared" | "started" | "ended"} Moment
 * @typedef {Record<Moment, number> & {submit: number, critical: number, state: string, host: string,
 *   note: string, failed: boolean}} Job
 * @typedef {{name: string, jobs: Job[]}} Task
 * @typedef {Record<string, string>} Colours
 * @typedef {(job: Job) => boolean} Test
 */

const ROW = 20,
  AXIS = 44,
  FOOT = 6,
  MOST_HEIGHT = 560,
  MARGIN = 16,
  LEAST_DRAG = 5;
const TICKS = [
  0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900,
  1800, 3600, 7200, 10800, 21600, 43200, 86400,
];
// The axis has two lines: times, and beneath them cycles.
const TIME_LINE = 12,
  CYCLE_LINE = 31;
const FONT = "12px system-ui, sans-serif";

/** @param {string} id @returns {HTMLElement & HTMLInputElement} */
const element = (id) => /** @type {any} */ (document.getElementById(id));

/** @type {HTMLCanvasElement} */
let canvas;
/** @type {CanvasRenderingContext2D} */
let pen;
/** @type {HTMLElement} */
let scroller;
/** @type {HTMLElement} */
let tip;
/** @type {TimelineData} */
let data;
/** @type {Task[]} */
let tasks = [],
  rows = tasks;
let whole = [0, 1],
  [from, to] = whole,
  rowHeight = ROW,
  width = 0,
  height = 0,
  gutter = 0;
// Asking the browser how far it has scrolled is too slow to do for each row.
let scrolled = 0;
/** @type {{from: number, to: number} | null} */
let drag = null;

/** @param {number} time */
const xOf = (time) => gutter + ((time - from) / (to - from)) * (width - gutter - MARGIN);
/** @param {number} x */
const timeAt = (x) => from + ((x - gutter) / (width - gutter - MARGIN)) * (to - from);
/** @param {number} index */
const yOf = (index) => AXIS + index * rowHeight - scrolled;
/** @param {number} y */
const rowAt = (y) => Math.floor((y - AXIS + scrolled) / rowHeight);
/** @param {number} time */
const utc = (time) => new Date(Math.round((data.start + time) * 1000)).toISOString();
const isSqueezed = () => rowHeight < 12;

/** @param {number} seconds */
function duration(seconds) {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  let left = Math.round(seconds * 1000);
  const parts = [];
  for (const [unit, size] of Object.entries({ d: 86400000, h: 3600000, min: 60000 })) {
    if (left >= size) parts.push(`${Math.floor(left / size)} ${unit}`);
    left %= size;
  }
  if (left) parts.push(`${left / 1000} s`);
  return parts.join(" ");
}

/** @param {number} seconds */
const rough = (seconds) => duration(+seconds.toFixed(seconds < 1 ? 3 : seconds < 60 ? 1 : 0));

function layOut() {
  const text = element("filter").value.toLowerCase();
  rows = tasks.filter(
    (task) =>
      task.name.toLowerCase().includes(text) &&
      (!element("only-critical").checked || task.jobs.some((job) => job.critical)) &&
      (!element("only-failed").checked || task.jobs.some((job) => job.failed)),
  );
  const room = MOST_HEIGHT - AXIS - FOOT;
  rowHeight = element("fit").checked ? Math.min(ROW, room / Math.max(rows.length, 1)) : ROW;
  const full = Math.round(AXIS + FOOT + Math.max(rows.length * rowHeight, ROW));
  height = Math.min(full, MOST_HEIGHT);
  element("rows").style.height = `${full}px`;
  scroller.style.height = `${height}px`;
  width = scroller.clientWidth;
  canvas.style.width = `${width}px`;
  canvas.style.height = `${height}px`;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = FONT;
  const longest = rows.reduce(
    (most, task) => (task.name.length > most.length ? task.name : most),
    "",
  );
  gutter = Math.min(Math.max(pen.measureText(longest).width * 1.1 + 24, 90), width / 3);
  const count = (/** @type {Task[]} */ list) => list.length.toLocaleString("en");
  element("shown").textContent =
    `${count(rows)} of ${count(tasks)} tasks` + (isSqueezed() ? "; click to enlarge" : "");
  paint();
}

/** By way of an element, since a canvas does not know the page's colour scheme. @param {string} name */
function colourOf(name) {
  canvas.style.color = `var(--${name})`;
  return getComputedStyle(canvas).color;
}

function paint() {
  scrolled = scroller.scrollTop;
  const colours = Object.fromEntries(
    [
      "page",
      "panel",
      "ink",
      "faint",
      "line",
      "held",
      "submitted",
      "running",
      "failed",
      "critical",
    ].map((name) => [name, colourOf(name)]),
  );
  const first = Math.max(rowAt(AXIS), 0),
    last = Math.min(rowAt(height) + 1, rows.length);
  const ticks = tickTimes();
  pen.clearRect(0, 0, width, height);
  pen.textBaseline = "middle";
  pen.fillStyle = colours.line;
  for (const time of ticks) pen.fillRect(Math.round(xOf(time)), AXIS, 1, height);
  paintJobs(colours, first, last);
  paintNames(colours, first, last);
  pen.fillStyle = colours.panel;
  pen.fillRect(0, 0, width, AXIS - 2);
  pen.fillStyle = colours.faint;
  pen.fillText(`${utc(from).slice(0, 10)} UTC`, 8, TIME_LINE, gutter - 16);
  pen.fillText("Cycle", 8, CYCLE_LINE);
  const labels = ticks.map(tickLabel);
  ticks.forEach((time, index) => {
    const half = pen.measureText(labels[index]).width / 2;
    const left = Math.min(Math.max(xOf(time) - half, gutter), width - 2 * half - 4);
    pen.fillText(labels[index], left, TIME_LINE);
  });
  const marked = paintCycles(colours);
  canvas.setAttribute(
    "aria-label",
    `Times in UTC: ${labels.join(", ")}. Cycles: ${marked.join(", ")}.`,
  );
  if (drag) {
    pen.fillStyle = "#8884";
    pen.fillRect(drag.from, 0, drag.to - drag.from, height);
  }
  element("reset").disabled = from === whole[0] && to === whole[1];
}

function tickStep() {
  const least = (to - from) / Math.max((width - gutter) / 120, 1);
  return TICKS.find((each) => each >= least) ?? Math.ceil(least / 86400) * 86400;
}

// At round times of day.
function tickTimes() {
  const step = tickStep(),
    times = [];
  for (let n = Math.ceil((data.start + from) / step); n * step <= data.start + to; n++) {
    times.push(n * step - data.start);
  }
  return times;
}

/** @param {number} time */
function tickLabel(time) {
  const step = tickStep(),
    text = utc(time);
  if (step >= 86400) return text.slice(0, 10);
  const clock = `${text.slice(11, step < 1 ? 23 : step < 60 ? 19 : 16)}Z`;
  return text.slice(0, 10) === utc(from).slice(0, 10) ? clock : `${text.slice(5, 10)} ${clock}`;
}

/** Only those whose names have room. Returns the names. @param {Colours} colours */
function paintCycles(colours) {
  const marked = [];
  let free = gutter - 1;
  pen.strokeStyle = colours.faint;
  pen.lineWidth = 1;
  pen.setLineDash([3, 3]);
  pen.beginPath();
  for (const [name, time] of data.cycles) {
    const x = Math.round(xOf(time)) + 0.5;
    if (x < free || time > to) continue;
    pen.moveTo(x, CYCLE_LINE - 8);
    pen.lineTo(x, height);
    pen.fillText(name, x + 4, CYCLE_LINE);
    free = x + pen.measureText(name).width + 16;
    marked.push(name);
  }
  pen.stroke();
  pen.setLineDash([]);
  return marked;
}

/**
 * A layer at a time, so that where rows share a pixel the rarer thing is on top.
 * @param {Colours} colours @param {number} first @param {number} last
 */
function paintJobs(colours, first, last) {
  const pad = isSqueezed() ? 0 : rowHeight / 5,
    thick = Math.max(rowHeight - 2 * pad, 1);
  /** @param {(job: Job, y: number) => unknown} draw */
  const each = (draw) => {
    for (let index = first; index < last; index++) {
      for (const job of rows[index].jobs) {
        if (job.ended >= from && job.ready <= to) draw(job, Math.floor(yOf(index) + pad));
      }
    }
  };
  /** @type {(start: number, end: number, y: number, least: number) => [number, number, number, number]} */
  const box = (start, end, y, least) => {
    const left = Math.max(xOf(start), -9);
    return [left, y, Math.max(Math.min(xOf(end), width + 9) - left, least), thick];
  };
  // Bars that overlap on one line of pixels become one: painting costs far more than counting.
  /** @type {(colour: string, start: Moment, end: Moment, least: number, wanted: Test) => void} */
  const layer = (colour, start, end, least, wanted) => {
    let left = 0,
      right = 0,
      top = NaN;
    const flush = () => right > left && pen.fillRect(left, top, right - left, Math.ceil(thick));
    pen.fillStyle = colour;
    each((job, y) => {
      if (!wanted(job)) return;
      const [x, , length] = box(job[start], job[end], y, least);
      if (y === top && x <= right && x + length >= left) {
        left = Math.min(left, x);
        right = Math.max(right, x + length);
      } else {
        flush();
        [left, right, top] = [x, x + length, y];
      }
    });
    flush();
  };
  layer(colours.held, "ready", "prepared", 0, () => true);
  layer(colours.submitted, "prepared", "started", 0, () => true);
  layer(colours.running, "started", "ended", 2, (job) => !job.failed);
  layer(colours.failed, "started", "ended", 2, (job) => job.failed);
  pen.strokeStyle = colours.critical;
  pen.lineWidth = 1.5;
  each((job, y) => job.critical && pen.strokeRect(...box(job.ready, job.ended, y, 2)));
  pen.font = `bold ${isSqueezed() ? 12 : 15}px system-ui, sans-serif`;
  each((job, y) => job.failed && pen.fillText("\u00d7", xOf(job.ended) + 3, y + thick / 2 + 1));
  pen.font = FONT;
}

/** @param {Colours} colours @param {number} first @param {number} last */
function paintNames(colours, first, last) {
  pen.fillStyle = colours.page;
  pen.fillRect(0, 0, gutter - 1, height);
  pen.fillStyle = isSqueezed() ? colours.faint : colours.ink;
  const every = isSqueezed() ? Math.ceil((2 * ROW) / rowHeight) : 1;
  for (let index = first + Math.floor(every / 2); index < last; index += every) {
    pen.fillText(rows[index].name, 8, yOf(index) + rowHeight / 2, gutter - 16);
  }
}

/**
 * The job nearest to the pointer, among the rows that are within a few pixels of it.
 * @param {number} x @param {number} y
 */
function jobAt(x, y) {
  const reach = isSqueezed() ? 3 : 0;
  const first = Math.max(rowAt(y - reach), 0),
    last = Math.min(rowAt(y + reach), rows.length - 1);
  let best = null;
  for (let index = first; y >= AXIS && index <= last; index++) {
    for (const job of rows[index].jobs) {
      const away = Math.max(xOf(job.ready) - x, x - xOf(job.ended), 0) - (job.failed ? 6 : 0);
      if (!best || away < best.away) best = { away, job, task: rows[index] };
    }
  }
  return best;
}

/** @param {{task: Task, job: Job}} found */
function describe({ task, job }) {
  const began = utc(job.prepared).replace(/\.\d+/, "");
  return [
    `${task.name}/${String(job.submit).padStart(2, "0")} ${job.state}`,
    job.note,
    `prepared at ${began}${job.host && ` (${job.host})`}`,
    `held back ${rough(job.prepared - job.ready)}, submitted ${rough(job.started - job.prepared)},` +
      ` running ${rough(job.ended - job.started)}`,
    job.critical && "on the critical path",
  ]
    .filter(Boolean)
    .join("\n");
}

function listen() {
  canvas.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    drag = { from: event.offsetX, to: event.offsetX };
    canvas.setPointerCapture(event.pointerId);
  });

  canvas.addEventListener("pointermove", (event) => {
    const found = drag ? null : jobAt(event.offsetX, event.offsetY);
    tip.hidden = !found;
    if (drag) {
      drag.to = event.offsetX;
      paint();
    } else if (found) {
      tip.textContent = describe(found);
      tip.style.left = "0";
      /** @param {number} wanted @param {number} size @param {number} room */
      const within = (wanted, size, room) => `${Math.max(Math.min(wanted, room - size - 20), 0)}px`;
      tip.style.left = within(event.clientX + 14, tip.offsetWidth, innerWidth);
      tip.style.top = within(event.clientY + 14, tip.offsetHeight, innerHeight);
    }
  });

  canvas.addEventListener("pointerup", (event) => {
    if (!drag) return;
    const [left, right] = [drag.from, drag.to].sort((a, b) => a - b);
    const [start, end] = [Math.max(timeAt(left), from), Math.min(timeAt(right), to)];
    drag = null;
    if (right - left >= LEAST_DRAG) {
      if (end - start > 0.001) [from, to] = [start, end];
    } else if (isSqueezed()) {
      const index = rowAt(event.offsetY);
      element("fit").checked = false;
      layOut();
      scroller.scrollTop = index * ROW - height / 2;
    }
    paint();
  });

  canvas.addEventListener("pointercancel", () => {
    drag = null;
    paint();
  });
  canvas.addEventListener("pointerleave", () => {
    tip.hidden = true;
  });
  scroller.addEventListener("scroll", () => {
    tip.hidden = true;
    paint();
  });
  element("reset").addEventListener("click", () => {
    [from, to] = whole;
    paint();
  });
  for (const id of ["filter", "only-critical", "only-failed", "fit"]) {
    element(id).addEventListener("input", layOut);
  }
}

/** A zoom stays on the same moments while the run goes on. @param {TimelineData} latest */
function show(latest) {
  if (latest !== data) {
    const isZoomed = from !== whole[0] || to !== whole[1],
      shift = isZoomed ? data.start - latest.start : 0;
    data = latest;
    tasks = data.tasks.map((name) => ({ name, jobs: [] }));
    for (const [
      task,
      submit,
      ready,
      prepared,
      started,
      ended,
      state,
      host,
      note,
      critical,
    ] of data.jobs) {
      tasks[task].jobs.push({
        submit,
        ready,
        prepared,
        started,
        ended,
        critical,
        state: data.texts[state],
        host: data.texts[host],
        note: data.texts[note],
        failed: data.texts[state].endsWith("failed"),
      });
    }
    whole = [0, Math.max(data.length, 0.001)];
    [from, to] = isZoomed ? [from + shift, to + shift] : whole;
  }
  layOut();
}

/** Takes over the elements that have its IDs, and returns the function that shows data in them. */
export function mountTimeline() {
  canvas = /** @type {HTMLCanvasElement} */ (document.getElementById("canvas"));
  pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  [scroller, tip, [from, to]] = [element("scroller"), element("tip"), whole];
  element("fit").checked = true;
  listen();
  return show;
}

const refresh = () => canvas?.isConnected && layOut();
addEventListener("resize", refresh);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", refresh);
