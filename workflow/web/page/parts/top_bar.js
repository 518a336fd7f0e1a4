// The bar above every view, and the warning beneath it while the server is out of reach.

import { h } from "../dom.js";
import { clock, span } from "../format.js";
import { connection, now } from "../live.js";
import { link, route } from "../route.js";
import { session, signOut } from "../session.js";
import { showKeys } from "./help.js";
import { results, showResults } from "./results.js";
import { button, sign } from "./widgets.js";

const THEME = "weir-theme";
const root = document.documentElement;
root.dataset.theme = localStorage.getItem(THEME) ?? "";

const isDark = () =>
  root.dataset.theme
    ? root.dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;

function switchTheme() {
  root.dataset.theme = isDark() ? "light" : "dark";
  localStorage.setItem(THEME, root.dataset.theme);
}

export const brand = () => [h("img", { src: "web/page/icon.svg", alt: "" }), h("b", {}, "Weir")];

export function topBar() {
  /** @param {string} view @param {string} label */
  const place = (view, label) =>
    h("a", { href: link(view), "aria-current": route.view === view ? "page" : null }, label);
  const { user } = session;
  return h(
    "header.top",
    {},
    h("a.brand", { href: link(""), "aria-label": "Weir" }, brand()),
    h("nav", { "aria-label": "Site" }, place("", "Runs"), place("resources", "Resources")),
    h("span.gap"),
    connection.isOpen &&
      h(
        "span.live",
        { title: "The server was last heard from at this time" },
        h("i.sign.is-live"),
        clock(now() - (Date.now() - connection.heardAt) / 1000),
        h("span.wide-only", {}, " UTC"),
      ),
    results.length > 0 &&
      button(`Results ${results.length}`, showResults, { class: "quiet wide-only" }),
    user && h("span.user.wide-only", {}, user.name, h("small", {}, user.role)),
    button(isDark() ? "Light" : "Dark", switchTheme, { class: "quiet", title: "Change the theme" }),
    user && button("Keys", showKeys, { class: "quiet wide-only" }),
    button("Sign out", () => signOut(), { class: "quiet" }),
  );
}

export function disconnection() {
  if (!connection.hasFailed) return null;
  const age = Math.round((Date.now() - connection.heardAt) / 1000);
  return h(
    ".banner.is-disconnected",
    { role: "alert" },
    sign("disconnected"),
    h(
      "span",
      {},
      h("b", {}, "No connection to the server. "),
      connection.reason && `It said: ${connection.reason}. `,
      connection.heardAt > 0 && `This page is ${span(age)} old. `,
      "Trying again…",
    ),
  );
}
