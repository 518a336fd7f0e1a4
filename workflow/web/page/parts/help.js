import { h } from "../dom.js";
import { offers } from "../keys.js";
import { openDialog } from "./dialog.js";

/** @type {Record<string, string>} */
const NAMES = { ArrowUp: "↑", ArrowDown: "↓", ArrowLeft: "←", ArrowRight: "→", Escape: "Esc" };

export function showKeys() {
  const lines = offers.map(({ keys, label }) =>
    h(
      "li",
      {},
      h(
        "span",
        {},
        keys.map((key) => h("kbd", {}, NAMES[key] ?? key)),
      ),
      label,
    ),
  );
  openDialog({ title: "Keys", body: () => h("ul.key-list", {}, lines) });
}
