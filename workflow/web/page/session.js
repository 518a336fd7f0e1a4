// The token, and requests that carry it. It is no cookie, since cookies are shared between ports.

import { redraw } from "./dom.js";

const KEY = `weir-token ${location.pathname}`;

export const session = {
  token: localStorage.getItem(KEY) ?? "",
  /** @type {{name: string, role: string, release: string} | null} */
  user: null,
  // Why the last token was turned away.
  problem: "",
};

export const maySteer = () => Boolean(session.user) && session.user?.role !== "viewer";

/** @param {string} token */
export function signIn(token) {
  if (token !== session.token) Object.assign(session, { token, user: null, problem: "" });
  localStorage.setItem(KEY, token);
  redraw();
}

export function signOut(problem = "") {
  if (localStorage.getItem(KEY) === session.token) localStorage.removeItem(KEY);
  Object.assign(session, { token: "", user: null, problem });
  redraw();
}

/** @param {string} path @param {RequestInit} options @returns {Promise<any>} */
async function send(path, options) {
  const headers = { "Weir-Token": session.token };
  const response = await fetch(`api/v1/${path}`, { ...options, headers }).catch(() => {
    const doubt = options.method ? "; the command may have been applied all the same" : "";
    throw new Error(`the server did not answer${doubt}`);
  });
  const answer = await response
    .json()
    .catch(() => ({ error: `the server said ${response.status}` }));
  // A command that was refused in part still has a result.
  if (!response.ok && response.status !== 422) throw new Error(answer.error);
  return answer;
}

/** @param {string} path @param {Record<string, string | number | undefined>} params */
export function get(path, params) {
  const given = Object.entries(params).filter(([, value]) => value !== undefined);
  return send(
    `${path}?${new URLSearchParams(given.map(([name, value]) => [name, `${value}`]))}`,
    {},
  );
}

/** @param {string} path @param {unknown} body */
export const post = (path, body) => send(path, { method: "POST", body: JSON.stringify(body) });

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));
