// The socket. A view calls `watch` as it draws, and what no view has asked for is dropped.
// workflow/web/sockets.py describes the messages.

import { redraw } from "./dom.js";
import { session, signOut } from "./session.js";

/**
 * While the answer to new arguments is on its way, the last one stays, and is not `fresh`.
 * @template Data, Item
 * @typedef {{data: Data | null, rows: Item[], error: string | null, fresh: boolean}} Answer
 */
/**
 * @typedef {{answer: Answer<any, any>, request: string, about: string, serial: number,
 *   isSent: boolean, isUsed: boolean}} Slot
 */

const SILENCE_MS = 6000,
  LONGEST_RETRY_MS = 3000,
  SEND_MS = 50;
const OWN_CODES = 4000,
  UNAUTHORIZED = 4401;

export const connection = {
  isOpen: false,
  hasFailed: false,
  // What the server gave as its reason for closing.
  reason: "",
  // By this machine's clock, in milliseconds.
  heardAt: 0,
};

/** @type {Map<string, Slot>} */
const slots = new Map();
/** @type {WebSocket | null} */
let socket = null;
let token = "",
  seq = 0,
  serial = 0,
  failures = 0,
  retryAt = 0,
  triedAt = 0,
  sentAt = 0,
  skew = 0;

/** By the server's clock, in seconds. */
export const now = () => Date.now() / 1000 + skew;

/**
 * @param {string} topic @param {Record<string, unknown>} args
 * @param {unknown} [about] The last answer stays only while this is the same. By default, never.
 * @returns {Answer<any, any>}
 */
export function watch(topic, args, about = args) {
  const request = JSON.stringify(args),
    key = JSON.stringify(about);
  let slot = slots.get(topic);
  if (slot?.request !== request) {
    const kept = slot?.about === key ? slot.answer : { data: null, rows: [] };
    const answer = { ...kept, error: null, fresh: false };
    slot = { answer, request, about: key, serial: ++serial, isSent: false, isUsed: true };
    slots.set(topic, slot);
  }
  slot.isUsed = true;
  return slot.answer;
}

/** Call it after each drawing. */
export function settle() {
  if (token !== session.token) {
    token = session.token;
    slots.clear();
    drop();
    Object.assign(connection, { hasFailed: false, heardAt: 0 });
    retryAt = 0;
  }
  if (token && !socket && Date.now() >= retryAt) connect();
  const mayAsk = Date.now() >= sentAt + SEND_MS;
  for (const [topic, slot] of slots) {
    if (!slot.isUsed) {
      slots.delete(topic);
      if (connection.isOpen) socket?.send(JSON.stringify({ slot: topic }));
    } else if (!slot.isSent && connection.isOpen) {
      if (mayAsk) ask(topic, slot);
      else setTimeout(redraw, SEND_MS);
    }
    slot.isUsed = false;
  }
}

/** @param {string} topic @param {Slot} slot */
function ask(topic, slot) {
  const args = JSON.parse(slot.request);
  socket?.send(JSON.stringify({ slot: topic, serial: slot.serial, topic, arguments: args }));
  slot.isSent = true;
  sentAt = Date.now();
}

function connect() {
  const url = new URL("socket", location.href);
  url.protocol = url.protocol.replace("http", "ws");
  socket = new WebSocket(url);
  [seq, triedAt] = [0, Date.now()];
  socket.onopen = () => socket?.send(JSON.stringify({ token }));
  socket.onmessage = (event) => take(JSON.parse(event.data));
  socket.onclose = (event) => {
    drop(event.code >= OWN_CODES ? event.reason : "");
    if (event.code === UNAUTHORIZED) signOut(event.reason);
  };
}

function drop(reason = "") {
  if (socket) socket.onopen = socket.onmessage = socket.onclose = null;
  socket?.close();
  socket = null;
  Object.assign(connection, { isOpen: false, hasFailed: true, reason });
  for (const slot of slots.values()) slot.isSent = false;
  const delay = Math.min(200 * 2 ** failures++, LONGEST_RETRY_MS);
  retryAt = Date.now() + delay;
  setTimeout(redraw, delay);
  redraw();
}

/** @param {{seq: number, time: number, hello?: any, updates?: any[]}} message */
function take(message) {
  if (message.seq !== ++seq) return drop();
  connection.heardAt = Date.now();
  skew = message.time - Date.now() / 1000;
  if (message.hello) {
    // The server has been upgraded, and has a page of its own.
    if (session.user && session.user.release !== message.hello.release) location.reload();
    session.user = message.hello;
    Object.assign(connection, { isOpen: true, hasFailed: false, reason: "" });
    failures = 0;
    for (const [topic, slot] of slots) ask(topic, slot);
  }
  for (const { slot: topic, serial: asked, data, rows, error } of message.updates ?? []) {
    const slot = slots.get(topic);
    if (!slot || slot.serial !== asked) continue;
    const last = slot.answer.rows;
    const whole = rows.map((/** @type {unknown} */ row) =>
      typeof row === "number" ? last[row] : row,
    );
    slot.answer = { data, rows: whole, error, fresh: true };
  }
  redraw();
}

// A tunnel that has broken may never close the socket. This also keeps the times on the page going.
setInterval(() => {
  if (socket && Date.now() > Math.max(connection.heardAt, triedAt) + SILENCE_MS) drop();
  redraw();
}, 1000);
