"""All about the selection: why it is as it is, its job, and the end of a failed job's stderr."""

from __future__ import annotations

import json
import time
from functools import partial
from typing import Any

from platforms.model import Resources
from platforms.wording import counted
from workflow.pool.model.rows import JobRow
from workflow.rundir.paths import RunDir
from workflow.tui import look, stored
from workflow.tui.background import Lookup
from workflow.tui.board import Brief, Group, Subject, Task
from workflow.tui.text import Line, Span, paragraphs, wrap
from workflow.tui.watched import Watched

_STDERR_LINES = 12
_LEAST_STDERR_ROWS = 4
_LONGEST_LINE = 300
_DEEPEST = 5
# The shell traps that report an ordinary exit: the code says it all.
_PLAIN_EXITS = ("ERR", "EXIT")
_MOST_JOBS = 20
_TAGS = {"held": look.STATES["held"][1], "queued": "", "runahead": look.FAINT}


def tags(task: Task) -> list[Span]:
    return [(f" {name}", style) for name, style in _TAGS.items() if getattr(task.row, name)]


def outcome(job: Brief) -> list[Span]:
    """As in `exit 3  12s  host`."""
    spans: list[Span] = []
    if job.state in look.FAILURES:
        how = [] if job.exit_code is None else [f"exit {job.exit_code}"]
        how += [job.cause] if job.cause and job.cause not in _PLAIN_EXITS else []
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
        # By whether there is a link: questions stuck at a frozen scheduler must not hold up others.
        self._why = {each: Lookup[dict[str, Any]](post, every=1.0) for each in (True, False)}
        self._jobs: Lookup[list[JobRow]] = Lookup(post)
        self._stderr: Lookup[list[str]] = Lookup(post)
        self._explained: object = None
        self._size = 0, 0

    def lines(self, subject: Subject, size: tuple[int, int]) -> list[Line]:
        """`size` is that of the view, in which the end of a failure's stderr must be."""
        if not self._watched.standing.seq:
            return []
        self._size = size
        node = self._watched.board.find(subject.whole)
        if subject.kind != "task":
            lines = _progress(node) if isinstance(node, Group) else []
            self._explain(lines, subject)
            return lines
        task = node if isinstance(node, Task) else None
        fetch = partial(stored.jobs_of, self._watched.run, subject)
        jobs = self._jobs.get(subject.whole, fetch, task and (task.row.submit, task.job)) or []
        submit = subject.submit or (task.row.submit if task else len(jobs))
        job = next((each for each in jobs if each.submit == submit), None)
        brief = Brief.of(job) if job else None
        brief = task.job if task and task.job and task.job.submit == submit else brief
        lines = [_headline(task, brief, is_job=bool(subject.submit))] if task else []
        has_failed = brief is not None and brief.state == "failed"
        if job and job.note and job.state in look.FAILURES and job.cause not in _PLAIN_EXITS:
            lines += paragraphs(job.note, "red")
        if has_failed:
            self._add_stderr(lines, f"{subject.id}/{submit:02d}", "job.err")
        if not subject.submit:
            self._explain(lines, subject, with_stderr=not has_failed)
        if job:
            lines += [[], look.heading(f"Job {job.submit:02d}"), *_facts(job)]
        if others := [each for each in reversed(jobs) if each is not job][:_MOST_JOBS]:
            lines += [[], look.heading("Other jobs")]
            lines += [job_line(each.submit, Brief.of(each)) for each in others]
        return lines

    def _explain(self, lines: list[Line], subject: Subject, with_stderr: bool = True) -> None:
        watched, standing = self._watched, self._watched.standing
        task, why = watched.task(subject), self._why[standing.is_linked]
        # Its own change is news at once; what goes on elsewhere can wait.
        if (state := (task and task.row, standing.condition, standing.version)) != self._explained:
            self._explained = state
            why.expire()
        answer = why.get(subject, partial(watched.why, subject, standing.is_linked))
        self._add_gap(lines)
        lines.append(look.heading("Why"))
        if answer is None:
            lines += paragraphs(why.error or "…", look.FAINT)
            return
        if subject.kind == "task" and task is None:
            lines.append([(answer["summary"], "")])
        for reason in answer["reasons"]:
            depth = min(reason["depth"], _DEEPEST)
            indent = "  " * depth + ("└ " if depth else "· ")
            first, *rest = reason["message"].split("\n")
            lines.append([(indent, look.FAINT), (first, "red" if reason["job"] else "")])
            lines += [[(" " * (len(indent) + 2), ""), (each, look.FAINT)] for each in rest]
        failed = [reason["job"] for reason in answer["reasons"] if reason["job"]]
        if failed and with_stderr:
            self._add_stderr(lines, failed[-1], f"job.err of {failed[-1]}")
        if answer["advice"]:
            self._add_gap(lines)
        for advice in answer["advice"]:
            lines.append(look.remark(f"To {advice['purpose']}:"))
            lines.append([("  ", ""), (advice["command"], "cyan")])

    def _add_stderr(self, lines: list[Line], job: str, title: str) -> None:
        found = self._stderr.get(job, partial(_read_stderr, self._watched.run, job), None)
        self._add_gap(lines)
        if not found:
            state = self._stderr.error or ("…" if found is None else "is empty")
            lines.append([(title, "bold"), (f"  {state}", look.FAINT)])
            return
        lines.append(look.heading(title))
        width, height = self._size
        room = height - sum(len(wrap(line, width)) for line in lines)
        # A tall view keeps half of itself for what follows.
        room = max(min(room, max(height // 2 - 2, 2 * _LEAST_STDERR_ROWS)), _LEAST_STDERR_ROWS)
        rows: list[Line] = []
        for text in reversed(found):
            more = wrap([(text[:_LONGEST_LINE], "")], width - 2)
            if rows and len(rows) + len(more) > room:
                break
            rows[:0] = [[("│ ", "red"), *row] for row in more]
        lines += rows

    def _add_gap(self, lines: list[Line]) -> None:
        if lines and self._size[1] > _STDERR_LINES:
            lines.append([])


def job_line(submit: int, job: Brief | None) -> Line:
    if job is None:
        return [(f"job {submit:02d}", "")]
    mark, style = look.labelled(job.state)
    return [(f"job {submit:02d}  ", ""), (f"{mark}  ", style), *outcome(job)]


def _read_stderr(run: RunDir, job_id: str) -> list[str]:
    from workflow.client.job_hosts.job_logs import find_job, last_stderr_lines

    cycle, name, submit = job_id.split("/")
    job = find_job(run, cycle, name, int(submit))
    return last_stderr_lines(run, job, _STDERR_LINES) if job else []


def _progress(group: Group) -> list[Line]:
    done, size = group.counts.get("succeeded", 0), group.size
    text = f" {done:,} of {size:,} succeeded"
    if group.subject.kind == "run":
        text += f" in {counted(len(group.groups), 'cycle')}"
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
    facts = {
        "where": place,
        **{name: look.clock(moment) for name, moment in moments.items() if moment},
        "try": job.try_number if job.try_number > 1 else None,
        "mode": job.mode if job.mode != "live" else None,
        "resources": job.resources and _resources(json.loads(job.resources)),
        "request": job.request,
    }
    return [look.fact(name, str(value)) for name, value in facts.items() if value]


def _resources(asked: dict[str, Any]) -> str:
    from platforms.resources import hostlist, wording

    nodes = [share["node"] for share in asked.pop("granted", ())]
    amounts = wording.amounts(Resources(**asked))
    return f"{amounts}: {hostlist.fold(nodes)}" if nodes else amounts
