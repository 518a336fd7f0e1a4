// Where the page is. It all follows the `#`, so a link can be pasted, and any base path works.

import { redraw } from "./dom.js";
import { signIn } from "./session.js";

/** @typedef {Record<string, string | number | null | undefined>} Params */

// Browsers ignore a page that changes its address as often as a held key repeats.
const WRITE_MS = 100;

/** @type {{view: string, params: Record<string, string | undefined>}} */
export const route = { view: "", params: {} };
let writing = 0;
// The address as last read or written.
let known = "";

/** @param {string} view @param {Params} [params] */
export function link(view, params = {}) {
  const query = Object.entries(params)
    .filter(([, value]) => value || value === 0)
    .map(([name, value]) => `${name}=${encodeURIComponent(String(value)).replaceAll("%2F", "/")}`);
  return `#/${view}${query.length ? "?" : ""}${query.join("&")}`;
}

/** Another view of this run. @param {string} view @param {string} [select] @param {Params} [params] */
export function runLink(view, select = route.params.select, params = {}) {
  return link(view, { id: route.params.id, select, ...params });
}

/** @param {string} address */
export function go(address) {
  write();
  location.hash = address;
  read();
}

/** Change this view's place, with no new entry in the history. @param {Params} params */
export function adjust(params) {
  for (const [name, value] of Object.entries(params)) route.params[name] = String(value ?? "");
  writing ||= setTimeout(write, WRITE_MS);
  redraw();
}

function write() {
  clearTimeout(writing);
  writing = 0;
  // A link has just been followed, and `read` is about to hear of it.
  if (location.hash !== known) return;
  history.replaceState(null, "", link(route.view, route.params));
  known = location.hash;
}

export function read() {
  known = location.hash;
  const [, view, query] = /^#?(?:\/([a-z]*)\??)?(.*)$/s.exec(location.hash) ?? [];
  const { token, ...params } = Object.fromEntries(new URLSearchParams(query));
  Object.assign(route, { view: view ?? "", params });
  if (token) {
    signIn(token);
    write();
  }
  redraw();
}
