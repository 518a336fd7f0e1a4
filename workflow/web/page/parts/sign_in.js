import { h, withValue } from "../dom.js";
import { session, signIn } from "../session.js";
import { brand } from "./top_bar.js";

let typed = "";

/** @param {Event} event */
function submit(event) {
  event.preventDefault();
  signIn(typed.trim());
  typed = "";
}

export function signInForm() {
  return h(
    "main.sign-in",
    {},
    h(
      "form",
      { onsubmit: submit },
      h("h1.brand", {}, brand()),
      session.problem && h("p.error", { role: "alert" }, `Signed out: ${session.problem}.`),
      h(
        "label",
        {},
        "Token",
        h("input", {
          type: "password",
          required: true,
          autofocus: true,
          autocomplete: "current-password",
          value: typed,
          oninput: withValue((text) => {
            typed = text;
          }),
        }),
      ),
      h("button.primary", {}, "Sign in"),
      h(
        "p.faint",
        {},
        "If these runs are yours, open the link that ",
        h("code", {}, "weir web"),
        " printed. Otherwise ask their owner to run ",
        h("code", {}, "weir token add NAME"),
        ".",
      ),
    ),
  );
}
