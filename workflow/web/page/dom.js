// Views return plain descriptions of elements, and `patch` makes the page match them. Text only ever
// becomes text nodes and attribute values, so nothing that a user wrote can be markup.

/**
 * @typedef {{tag: string, props: Props, children: (Made | string)[]}} Made
 * @typedef {Made | string | number | null | undefined | boolean} Single
 * @typedef {Single | (Single | Single[])[]} Child
 * @typedef {Record<string, any>} Props
 */

const SVG_TAGS = new Set(["svg", "path", "rect", "defs", "marker"]);
// As in a terminal, control characters and those that reorder text are shown and not obeyed.
// eslint-disable-next-line no-control-regex
const CONTROLS = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g;

/** @type {WeakMap<Node, Made>} */
const madeFrom = new WeakMap();
/** @type {(() => void)[]} */
let afterwards = [];
let draw = () => {};
let isDue = false;

/**
 * An element, as in `h("a.link", {href}, "text")`. Besides attributes, props are `on...` handlers,
 * `style` as an object, `key`, and `after`, which gets the element after each drawing.
 * @param {string} selector @param {Props} [props] @param {Child[]} children @returns {Made}
 */
export function h(selector, props = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const names = [...classes, props.class].filter(Boolean).join(" ");
  return {
    tag: tag || "div",
    props: names ? { ...props, class: names } : props,
    children: children.flat(2).map((child) => {
      if (typeof child === "object" && child) return child;
      // An empty text keeps the place of what is left out, so that its siblings keep their elements.
      return typeof child === "string" || typeof child === "number" ? String(child) : "";
    }),
  };
}

/** @param {Element} root @param {() => Child[]} view */
export function mount(root, view) {
  draw = () => {
    isDue = false;
    patchChildren(root, h("", {}, ...view()).children);
    const due = afterwards;
    afterwards = [];
    for (const call of due) call();
  };
  draw();
}

export function redraw() {
  if (!isDue) requestAnimationFrame(() => draw());
  isDue = true;
}

/** Before a key is acted on, so that it sees what the key before it did. */
export function redrawNow() {
  if (isDue) draw();
}

/** @param {Element} parent @param {(Made | string)[]} children */
function patchChildren(parent, children) {
  const wanted = new Set(children.map((child) => typeof child !== "string" && child.props.key));
  /** @type {Map<unknown, ChildNode>} */
  const keyed = new Map();
  const plain = [];
  for (const node of [...parent.childNodes]) {
    const key = madeFrom.get(node)?.props.key;
    if (key === undefined) plain.push(node);
    else if (wanted.has(key)) keyed.set(key, node);
    else node.remove();
  }
  let next = 0;
  /** @type {ChildNode | null} */
  let last = null;
  for (const child of children) {
    const key = typeof child === "string" ? undefined : child.props.key;
    const old = key === undefined ? plain[next++] : keyed.get(key);
    const node = patch(old, child);
    if (old && old !== node) old.remove();
    /** @type {ChildNode | null} */
    const place = last ? last.nextSibling : parent.firstChild;
    if (place !== node) parent.insertBefore(node, place);
    last = node;
  }
  for (const node of plain.slice(next)) node.remove();
}

/** @param {ChildNode | undefined} old @param {Made | string} made @returns {ChildNode} */
function patch(old, made) {
  if (typeof made === "string") {
    const text = made.replace(CONTROLS, escaped);
    if (!(old instanceof Text)) return new Text(text);
    if (old.data !== text) old.data = text;
    return old;
  }
  const before = old && madeFrom.get(old);
  const isKept = before?.tag === made.tag;
  const element = /** @type {HTMLElement} */ (isKept ? old : create(made.tag));
  madeFrom.set(element, made);
  patchChildren(element, made.children);
  const was = isKept ? before.props : {};
  for (const name of Object.keys({ ...was, ...made.props })) {
    if (made.props[name] !== was[name] || name === "checked")
      setProp(element, name, made.props[name]);
  }
  if (made.props.after) afterwards.push(() => made.props.after(element));
  return element;
}

/** @param {string} tag */
function create(tag) {
  if (SVG_TAGS.has(tag)) return document.createElementNS("http://www.w3.org/2000/svg", tag);
  return document.createElement(tag);
}

/** @param {HTMLElement & Props} element @param {string} name @param {any} value */
function setProp(element, name, value) {
  if (name === "key" || name === "after") return;
  if (name.startsWith("on")) {
    element[name] =
      value &&
      ((/** @type {Event} */ event) => {
        value(event);
        redraw();
      });
  } else if (name === "style") {
    element.removeAttribute("style");
    for (const [key, text] of Object.entries(value ?? {})) element.style.setProperty(key, text);
  } else if (name === "value" || name === "checked") {
    if (element[name] !== value) element[name] = value ?? "";
  } else if (
    value === undefined ||
    value === null ||
    (value === false && !name.startsWith("aria-"))
  ) {
    element.removeAttribute(name);
  } else {
    element.setAttribute(name, String(value));
  }
}

/** @param {string} character */
function escaped(character) {
  const code = character.charCodeAt(0).toString(16);
  return code.length > 2 ? `\\u${code}` : `\\x${code.padStart(2, "0")}`;
}

/** A handler for a field. @param {(value: string) => void} take */
export const withValue = (take) => (/** @type {Event} */ event) => {
  take(/** @type {HTMLInputElement} */ (event.target).value);
};
