// The keyboard. Views offer keys as they draw, so `?` lists exactly those that work here.

import { redraw, redrawNow } from "./dom.js";

/** @typedef {{keys: string[], label: string, act: (key: string) => void}} Offer */

/** @type {Offer[]} */
export const offers = [];

/** @param {string} keys As in "j ArrowDown". @param {string} label @param {Offer["act"]} act */
export function offer(keys, label, act) {
  offers.push({ keys: keys.split(" "), label, act });
}

addEventListener("keydown", (event) => {
  const target = /** @type {HTMLElement} */ (event.target);
  const key = event.key === " " ? "Space" : event.key;
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]"))
    return;
  if (target.matches("input:not([type=checkbox]), select, textarea")) {
    if (key === "Escape") target.blur();
    return;
  }
  if (target.matches("a, button, input, summary") && ["Enter", "Space"].includes(key)) return;
  redrawNow();
  const found = offers.findLast((each) => each.keys.includes(key));
  if (found) {
    event.preventDefault();
    found.act(key);
    redraw();
  }
});
