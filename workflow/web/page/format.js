// Numbers, times and subjects as text. Times are in UTC, as cycle points mostly are.

import { now } from "./live.js";

/** @import {Job, JobSummary, Span, Subject} from "./types.js" */

/** @type {[number, string][]} */
const UNITS = [
  [86400, "d"],
  [3600, "h"],
  [60, "min"],
  [1, "s"],
];
// These causes say no more than the exit code.
export const PLAIN_EXITS = ["ERR", "EXIT"];
const NUMBERS = new Intl.NumberFormat("en");

/** @param {number} count */
export const number = (count) => NUMBERS.format(count);

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** In its two largest units. @param {number} seconds */
export function span(seconds) {
  if (seconds < 9.95) return `${+Math.max(seconds, 0).toFixed(1)} s`;
  let left = Math.round(seconds);
  const parts = UNITS.slice(UNITS.findIndex(([size]) => left >= size))
    .slice(0, 2)
    .map(([size, unit]) => {
      const count = Math.floor(left / size);
      left %= size;
      return count ? `${count} ${unit}` : "";
    });
  return parts.join(" ").trim();
}

/** With the date, unless it is today's. @param {number} time */
export function clock(time) {
  const [then, today] = [time, now()].map((each) => new Date(each * 1000).toISOString());
  if (then.slice(0, 10) === today.slice(0, 10)) return then.slice(11, 19);
  return `${then.slice(0, 10)} ${then.slice(11, 16)}`;
}

/** @param {number} time */
export function ago(time) {
  const seconds = Math.round(now() - time);
  return seconds < 0 ? `in ${span(-seconds)}` : seconds < 2 ? "just now" : `${span(seconds)} ago`;
}

/** @param {number} size */
export function bytes(size) {
  const power = Math.min(Math.floor(Math.log2(Math.max(size, 1)) / 10), 4);
  return `${+(size / 1024 ** power).toFixed(1)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** So far, if it is running. @param {Span & {state: string}} job */
export function secondsRun(job) {
  const end = job.finished_at ?? (job.state === "running" ? now() : null);
  if (job.started_at === null || end === null) return null;
  return Math.max(job.finished_at ? end - job.started_at : Math.floor(end - job.started_at), 0);
}

/** @param {Span & {state: string}} job */
export function runTime(job) {
  const seconds = secondsRun(job);
  return seconds === null ? "" : span(seconds);
}

/** @param {Job | JobSummary} job */
export function failure(job) {
  if (!job.state.endsWith("failed")) return "";
  const cause = PLAIN_EXITS.includes(job.cause ?? "") ? null : job.cause;
  return [job.exit_code !== null && `exit ${job.exit_code}`, cause].filter(Boolean).join(", ");
}

/** @param {number} submit */
export const twoDigits = (submit) => String(submit).padStart(2, "0");

/** As in links: `1`, `1/a`, `1/a/02`, or `1/FAMILY/`. The run's is empty. @param {Subject} subject */
export function keyOf({ cycle, task, submit, family }) {
  if (family) return `${cycle}/${family}/`;
  return [cycle, task, submit && twoDigits(submit)].filter(Boolean).join("/");
}

/** @param {string} key @returns {Subject} */
export function subjectOf(key) {
  const [cycle, name = "", last] = key.split("/"),
    isFamily = last === "";
  return {
    cycle,
    task: isFamily ? "" : name,
    submit: Number(last) || null,
    family: isFamily ? name : "",
  };
}

/** As commands take it. For a job, that of its task. @param {string} key */
export const idOf = (key) => key.split("/").slice(0, 2).join("/") || "*";
