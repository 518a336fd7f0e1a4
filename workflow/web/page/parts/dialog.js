// The one dialog. If it gives commands, it shows their `weir` lines before anything is sent.

import { h, redraw, withValue } from "../dom.js";
import { messageOf, post } from "../session.js";

/** @import {Child, Props} from "../dom.js" */
/** @import {Command} from "../types.js" */
/**
 * @typedef {object} Dialog
 * @property {string} title
 * @property {() => Child} body
 * @property {() => Command[]} [commands] None while the form is not complete.
 * @property {string} [verb]
 * @property {boolean} [isDangerous]
 * @property {(commands: Command[]) => void} [send]
 */

const LONGEST_LINE = 2000;

/** @type {Dialog | null} */
let open = null;
let opened = 0;
let lines = { of: "", text: "", error: "" };

/** @param {Dialog} made */
export function openDialog(made) {
  open = made;
  opened++;
  lines = { of: "", text: "", error: "" };
  redraw();
}

/** Closing the element, and not only removing it, gives the focus back. */
export function closeDialog() {
  document.querySelector("dialog")?.close();
  open = null;
  redraw();
}

/** @param {Command[]} commands */
function linesOf(commands) {
  const of = JSON.stringify(commands);
  if (lines.of !== of) {
    const asked = (lines = { ...lines, of });
    Promise.all(commands.map(({ name, body }) => post(`${name}/line`, body)))
      .then((answers) => ({ text: answers.map((each) => each.command).join("\n"), error: "" }))
      .catch((error) => ({ text: "", error: messageOf(error) }))
      .then((found) => Object.assign(asked, found))
      .then(redraw);
  }
  return lines;
}

/** @param {string} text */
export const shortened = (text) =>
  text.length > LONGEST_LINE ? `${text.slice(0, LONGEST_LINE)} …` : text;

export function dialog() {
  if (!open) return null;
  const { title, body, verb, isDangerous, send } = open,
    shown = opened;
  const current = open.commands ?? (() => []);
  const commands = current(),
    { text, error } = linesOf(commands);
  /** @param {Event} event */
  const submit = (event) => {
    event.preventDefault();
    const chosen = current();
    if (!chosen.length) return;
    closeDialog();
    send?.(chosen);
  };
  return h(
    "dialog",
    {
      key: `dialog ${shown}`,
      "aria-label": title,
      onclose: () => {
        if (shown === opened) open = null;
      },
      after: (/** @type {HTMLDialogElement} */ element) => {
        if (element.dataset.shown) return;
        element.dataset.shown = "yes";
        element.showModal();
      },
    },
    h(
      "form",
      { onsubmit: submit },
      h("h2", {}, title),
      h(".dialog-body", {}, body()),
      commands.length > 0 &&
        (error ? h("p.error", {}, error) : h("code.command", {}, shortened(text) || "…")),
      h(
        "footer",
        {},
        h("button", { type: "button", onclick: closeDialog }, verb ? "Cancel" : "Close"),
        verb &&
          h(
            "button",
            { class: isDangerous ? "danger" : "primary", disabled: !commands.length },
            verb,
          ),
      ),
    ),
  );
}

/**
 * @template {Record<string, string>} Form
 * @param {Form} form @param {keyof Form & string} name @param {string} label @param {Props} [props]
 */
export function field(form, name, label, props = {}) {
  const oninput = withValue((text) => Object.assign(form, { [name]: text }));
  return h(
    "label.field",
    {},
    label,
    h(props.rows ? "textarea" : "input", {
      value: form[name],
      oninput,
      spellcheck: "false",
      autocapitalize: "off",
      ...props,
    }),
  );
}

/** @param {{choice: string}} form @param {[string, string][]} options Values and their labels. */
export function choices(form, options) {
  return h(
    ".choices",
    { role: "radiogroup" },
    options.map(([choice, label]) =>
      h(
        "label",
        {},
        h("input", {
          type: "radio",
          name: "choice",
          checked: form.choice === choice,
          onchange: () => {
            form.choice = choice;
          },
        }),
        label,
      ),
    ),
  );
}
