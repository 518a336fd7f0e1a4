"""All about the selection: why it is as it is, its job, and the end of a failed job's stderr."""

from __future__ import annotations

import json
import time
from functools import partial
from typing import Any

from workflow.pool.records import JobRow
from workflow.runs.paths import RunDir
from workflow.tui import look, stored
from workflow.tui.background import Lookup
from workflow.tui.board import Brief, Group, Subject, Task
from workflow.tui.text import Line, Span, paragraphs
from workflow.tui.watched import Watched

_STDERR_LINES = 12
_LONGEST_LINE = 400
_MOST_JOBS = 20
_TAGS = {"held": look.STATES["held"][1], "queued": "", "runahead": look.FAINT}


def tags(task: Task) -> list[Span]:
    return [(f" {name}", style) for name, style in _TAGS.items() if getattr(task.row, name)]


def outcome(job: Brief) -> list[Span]:
    """As in `exit 3  12s  host`."""
    spans: list[Span] = []
    if job.state in look.FAILURES:
        how = [] if job.exit_code is None else [f"exit {job.exit_code}"]
        how += [job.cause] if job.cause and job.cause != "exit" else []
        spans += [(f"{', '.join(how)}  ", "red")] if how else []
    if job.started_at:
        seconds = (job.finished_at or time.time()) - job.started_at
        spans.append((f"{look.duration(seconds)}  ", look.FAINT))
    if job.host and job.host != "localhost":
        spans.append((job.host, look.FAINT))
    return spans


class Detail:
    """What the board knows is there at once, and the rest as it arrives."""

    def __init__(self, watched: Watched) -> None:
        self._watched = watched
        post = watched.desk.post
        self._why: Lookup[dict[str, Any]] = Lookup(post, every=1.0)
        self._jobs: Lookup[list[JobRow]] = Lookup(post)
        self._stderr: Lookup[list[str]] = Lookup(post)
        self._about: object = None

    def lines(self, subject: Subject, room: int) -> list[Line]:
        """`room` is the rows in view: a failure's cause must be among them."""
        node = self._watched.board.find(subject.whole)
        if not self._watched.standing.seq and not node_has_tasks(node):
            return []
        if subject.kind != "task":
            head = _progress(node) if isinstance(node, Group) else []
            return [*head, *self._explanation(subject, None, room)]
        task = node if isinstance(node, Task) else None
        fetch = partial(stored.jobs_of, self._watched.run, subject)
        jobs = self._jobs.get(subject.whole, fetch, task and (task.row.submit, task.job)) or []
        submit = subject.submit or (task.row.submit if task else len(jobs))
        job = next((each for each in jobs if each.submit == submit), None)
        brief = (
            task.job if task and task.job and task.job.submit == submit else job and Brief.of(job)
        )
        lines = [_headline(task, brief, is_job=bool(subject.submit))] if task else []
        told = None
        if job and job.state in look.FAILURES:
            told = f"{subject.id}/{job.submit:02d}"
            lines += paragraphs(job.note, "red") if job.note else []
            lines += self._errors(told, room - len(lines) - 2) if job.state == "failed" else []
        if not subject.submit:
            lines += self._explanation(subject, told, room)
        if job:
            lines += [[], look.heading(f"Job {job.submit:02d}"), *_facts(job)]
        if others := [each for each in reversed(jobs) if each is not job][:_MOST_JOBS]:
            lines += [[], look.heading("Other jobs")]
            lines += [job_line(each.submit, Brief.of(each)) for each in others]
        return lines

    def _explanation(self, subject: Subject, told: str | None, room: int) -> list[Line]:
        watched, standing = self._watched, self._watched.standing
        task = watched.task(subject)
        about = subject, standing.is_linked
        # Its own change is news at once; what goes on elsewhere can wait a second.
        state = task and task.row, standing.condition
        if state != self._about:
            self._about = state
            self._why.expire()
        stamp = ... if standing.is_linked and task else (state, standing.seq)
        answer = self._why.get(about, partial(watched.why, subject, standing.is_linked), stamp)
        lines: list[Line] = [[]] if room > _STDERR_LINES else []
        lines.append(look.heading("Why"))
        if answer is None:
            return [*lines, *paragraphs(self._why.error or "…", look.FAINT)]
        if subject.kind == "task" and task is None:
            lines.append([(answer["summary"], "")])
        failed_job = None
        for reason in answer["reasons"]:
            indent = "  " * max(min(reason["depth"], 6) - 1, 0) + ("└ " if reason["depth"] else "")
            first, *rest = reason["message"].split("\n")
            lines.append([(indent, look.FAINT), (first, "red" if reason["job"] else "")])
            lines += [[(" " * (len(indent) + 2), ""), (each, look.FAINT)] for each in rest]
            failed_job = reason["job"] or failed_job
        if failed_job and not told:
            lines += self._errors(failed_job, max(room - len(lines) - 3, 3), is_named=True)
        for advice in answer["advice"]:
            lines += [
                look.remark(f"To {advice['purpose']}:"),
                [("  ", ""), (advice["command"], "cyan")],
            ]
        return lines

    def _errors(self, job: str, room: int, is_named: bool = False) -> list[Line]:
        found = self._stderr.get(job, partial(_read_stderr, self._watched.run, job), None)
        title = [(f"{job} job.err" if is_named else "job.err", "bold")]
        if not found:
            state = self._stderr.error or ("…" if found is None else "is empty")
            return [[*title, (f"  {state}", look.FAINT)]]
        shown = found[-max(room, 2) :]
        return [title, *([("│ ", "red"), (line[:_LONGEST_LINE], "")] for line in shown)]


def node_has_tasks(node: Group | Task | None) -> bool:
    return isinstance(node, Task) or bool(node and node.size)


def job_line(submit: int, job: Brief | None) -> Line:
    if job is None:
        return [(f"job {submit:02d}", "")]
    mark, style = look.labelled(job.state)
    return [(f"job {submit:02d}  ", ""), (f"{mark}  ", style), *outcome(job)]


def _read_stderr(run: RunDir, job_id: str) -> list[str]:
    from workflow.runs.job_logs import find_job, last_stderr_lines

    cycle, name, submit = job_id.split("/")
    job = find_job(run, cycle, name, int(submit))
    return last_stderr_lines(run, job, _STDERR_LINES) if job else []


def _progress(group: Group) -> list[Line]:
    done, size = group.counts.get("succeeded", 0), group.size
    text = f" {done:,} of {size:,} succeeded"
    if group.subject.kind == "run":
        text += f" in {look.counted(len(group.groups), 'cycle')}"
    return [[*look.bar(done, size, 16, "green"), (text, "")]] if size else []


def _headline(task: Task, job: Brief | None, is_job: bool) -> Line:
    if is_job and job:
        return job_line(job.submit, job)
    line = [look.labelled(task.status), *tags(task)]
    if task.row.flows != "1" and task.status != "removed":
        line.append((f"  flow {task.row.flows or 'none'}", look.FAINT))
    return [*line, (f"  job {job.submit:02d}  ", ""), *outcome(job)] if job else line


def _facts(job: JobRow) -> list[Line]:
    runner = " ".join(filter(None, (job.runner, job.runner_id)))
    place = ", ".join(dict.fromkeys(filter(None, (job.platform, job.host, runner))))
    moments = {"submitted": job.submitted_at, "started": job.started_at, "ended": job.finished_at}
    granted = json.loads(job.resources or "{}")
    facts = {
        "where": place,
        **{name: look.clock(moment) for name, moment in moments.items() if moment},
        "try": job.try_number if job.try_number > 1 else None,
        "mode": job.mode if job.mode != "live" else None,
        "resources": ", ".join(f"{key} {value}" for key, value in granted.items() if value),
        "request": job.request,
    }
    return [look.fact(name, str(value)) for name, value in facts.items() if value]
