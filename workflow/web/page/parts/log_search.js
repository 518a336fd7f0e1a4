// A search of a whole log. The server reads it a stretch at a time, and the matches show as they come.

import { h, redraw } from "../dom.js";
import { bytes, counted } from "../format.js";
import { get, messageOf } from "../session.js";
import { button } from "./widgets.js";

/**
 * @typedef {{id: string, task: string, file: string}} Source
 * @typedef {{start: number, end: number, text: string}} Piece
 * @typedef {{lines: Piece[], next: number | null, isBusy: boolean, problem: string}} Found
 */

const ENOUGH = 200,
  MOST_MARKS = 500;

/** The text, with its matches marked. @param {string} content @param {string} wanted */
export function marked(content, wanted) {
  const text = content.replaceAll("\r\n", "\n");
  if (!wanted) return [text];
  const parts = text.split(new RegExp(`(${wanted.replace(/[^\w\s]/g, "\\$&")})`, "i"));
  const rest = parts.splice(2 * MOST_MARKS).join("");
  return [...parts.map((part, index) => (index % 2 ? h("mark", {}, part) : part)), rest];
}

export class LogSearch {
  text = "";
  /** @type {Found} */
  #found = { lines: [], next: null, isBusy: false, problem: "" };

  /** @param {Source} source */
  constructor(source) {
    this.source = source;
  }

  /** @param {string} text */
  seek(text) {
    if (text === this.text) return;
    this.text = text;
    this.#readFrom(text ? 0 : null);
  }

  /** @param {number | null} start */
  async #readFrom(start) {
    /** @type {Found} */
    const found = (this.#found = { lines: [], next: start, isBusy: true, problem: "" });
    try {
      while (found === this.#found && found.next !== null && found.lines.length < ENOUGH) {
        const more = await get("log/search", {
          ...this.source,
          text: this.text,
          start: found.next,
        });
        Object.assign(found, { lines: [...found.lines, ...more.lines], next: more.next });
        redraw();
      }
    } catch (error) {
      found.problem = messageOf(error);
    }
    found.isBusy = false;
    redraw();
  }

  /** @param {string} at @param {(start: number) => void} choose */
  draw(at, choose) {
    const { lines, next, isBusy, problem } = this.#found;
    return h(
      "aside.matches",
      { "aria-label": "Matches" },
      h(
        "p",
        { role: "status" },
        h("b", {}, counted(lines.length, "matching line")),
        isBusy && h("small", {}, `searching, at ${bytes(next ?? 0)}…`),
        !isBusy && next !== null && !problem && button("Further on", () => this.#readFrom(next)),
      ),
      problem && h("p.error", {}, problem),
      lines.map(({ start, text }) =>
        h(
          "button.match",
          { "aria-pressed": at === String(start), onclick: () => choose(start) },
          marked(text.trimEnd(), this.text),
        ),
      ),
    );
  }
}
