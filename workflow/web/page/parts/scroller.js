// A list of any length, of which only the rows near the screen are asked for and drawn.

import { h, redraw } from "../dom.js";

/** @import {Child, Props} from "../dom.js" */

export const ROW_HEIGHT = 28;
// The window moves in steps of this many rows, so that most scrolling asks for nothing.
const STEP = 15,
  MOST_ROWS = 300;

export class Scroller {
  top = 0;
  width = 0;
  height = innerHeight;
  /** @type {number | null} */
  #wantedTop = null;
  /** @type {HTMLElement | null} */
  #element = null;

  /** The height of what stays above the rows. */
  headHeight = 0;

  get pageRows() {
    return Math.max(Math.floor((this.height - this.headHeight) / ROW_HEIGHT), 1);
  }

  get window() {
    const first = Math.floor(this.top / ROW_HEIGHT / STEP);
    const count = (Math.ceil(this.height / ROW_HEIGHT / STEP) + 3) * STEP;
    return { start: Math.max(first - 1, 0) * STEP, count: Math.min(count, MOST_ROWS) };
  }

  /** A row that is far away comes to the middle. @param {number} index */
  show(index) {
    const y = index * ROW_HEIGHT,
      room = this.height - this.headHeight;
    const near = Math.max(Math.min(this.top, y), y + ROW_HEIGHT - room);
    const top = Math.abs(near - this.top) > 2 * ROW_HEIGHT ? Math.max(y - room / 2, 0) : near;
    if (top !== this.top) this.top = this.#wantedTop = top;
    redraw();
  }

  /** @param {Props} props @param {number} total @param {number} start @param {Child} rows @param {Child} head */
  draw(props, total, start, rows, head = null) {
    const onscroll = () => {
      this.top = this.#wantedTop ?? this.#element?.scrollTop ?? 0;
    };
    return h(
      ".scroller",
      { tabindex: 0, onscroll, after: this.#measure, ...props },
      head,
      h(
        "",
        {
          role: "none",
          style: { height: `${total * ROW_HEIGHT}px`, "padding-top": `${start * ROW_HEIGHT}px` },
        },
        rows,
      ),
    );
  }

  #measure = (/** @type {HTMLElement} */ element) => {
    // A new element means that the user has come back to the view.
    if (this.#wantedTop !== null || element !== this.#element) element.scrollTop = this.top;
    [this.#element, this.#wantedTop] = [element, null];
    const { clientWidth: width, clientHeight: height, scrollTop: top } = element;
    if (width !== this.width || height !== this.height || top !== this.top) redraw();
    Object.assign(this, { width, height, top });
  };
}
