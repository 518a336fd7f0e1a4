// What the server sends. docs/api.md describes the records.

/**
 * @typedef {{cycle: string, task: string, submit: number | null, family: string}} Subject
 * @typedef {Record<string, number>} Counts
 * @typedef {{started_at: number | null, finished_at: number | null}} Span
 * @typedef {Span & {submit: number, state: string, host: string | null, exit_code: number | null,
 *   cause: string | null}} JobSummary
 * @typedef {Span & {id: string, state: string, platform: string | null, host: string | null,
 *   runner: string | null, runner_id: string | null, exit_code: number | null, cause: string | null,
 *   note: string | null, mode: string, request: string | null}} Job
 * @typedef {{subject: Subject, depth: number, is_open: boolean, counts: Counts, in_pool: number,
 *   state: string | null, held: boolean, queued: boolean, runahead: boolean, skipped: boolean,
 *   flows: number[], submit: number, job: JobSummary | null}} Row
 * @typedef {{kind: string, message: string, command: string, count: number}} Concern
 * @typedef {{state: string | null, note: string, version: number, seq: number, is_loaded: boolean,
 *   is_connected: boolean, can_start: boolean, as_of: number | null, attention: Concern[]}} LiveStatus
 * @typedef {{task: string, deadline: number, expected: number | null, earliest: number | null,
 *   blocked_by: string | null, at_risk: boolean}} Deadline
 * @typedef {{id: string, status: LiveStatus, root: Row, failed: Subject[],
 *   deadline: Deadline | null}} Heading
 * @typedef {{kind: string, task: string | null, message: string, depth: number,
 *   job: string | null}} Reason
 * @typedef {{state: string, summary: string, reasons: Reason[], attention: Concern[],
 *   advice: {purpose: string, command: string}[]}} Explanation
 * @typedef {{command?: string, request?: string | null, changed?: string[], notes?: string[],
 *   unchanged?: {task: string, reason: string}[], unmatched?: {pattern: string, hint: string}[],
 *   error?: string | null, data?: {warnings?: string[],
 *   broadcasts?: [string, string, string[], string][]}}} Result
 * @typedef {{name: string, body: Record<string, unknown>}} Command
 */

export {};
