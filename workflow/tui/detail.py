"""All about the selection: why it is as it is, its job, and the end of a failed job's stderr."""

from __future__ import annotations

from functools import partial

from rich.text import Text
from textual.dom import DOMNode
from textual.geometry import Size

from workflow.base.states import FAILED_STATES, JobState, RunMode
from workflow.client import Explanation, Job, JobSummary, LiveView, Row, RowState, Subject
from workflow.client.live.nodes import resources_text
from workflow.tui import look
from workflow.tui.lookup import Lookup
from workflow.tui.text import Line, labelled, line, paragraphs, wrap

_STDERR_LINES = 12
_LEAST_STDERR_ROWS = 4
_LONGEST_LINE = 300
_DEEPEST = 5
_MOST_JOBS = 20
_TIMES_SECONDS = 5.0


class Detail:
    """What the view holds is there at once, and the rest as it arrives."""

    def __init__(self, page: DOMNode, view: LiveView) -> None:
        self._view = view
        self._why: Lookup[Explanation] = Lookup(page, every=1.0)
        self._jobs: Lookup[list[Job]] = Lookup(page)
        self._stderr: Lookup[list[str]] = Lookup(page)
        self._times: Lookup[dict[str, str]] = Lookup(page, every=_TIMES_SECONDS)
        self._size = Size()

    def lines(self, subject: Subject, size: Size) -> list[Line]:
        """`size` is that of the pane, in which the end of a failure's stderr must be."""
        if not self._view.status.seq:
            return []
        self._size = size
        task = subject.without_job
        row = self._view.row(task)
        lines: list[Line] = []
        if not subject.task:
            lines += _progress(row, len(self._view.cycles)) if row else []
            self._add_why(lines, subject, None)
            self._add_times(lines, subject, None)
            return lines
        jobs = self._jobs.get(task, partial(self._view.jobs, task), row and row.job) or []
        submit = subject.submit or (row.submit if row else len(jobs))
        job = next((each for each in jobs if _submit_of(each) == submit), None)
        # The row's is the fresher.
        summary = row.job if row and row.job and row.job.submit == submit else job
        if row:
            is_job = subject.submit and summary
            lines.append(look.job_line(submit, summary) if is_job else _headline(row, summary))
        if job and job.note and job.state in FAILED_STATES and job.cause not in look.PLAIN_EXITS:
            lines += paragraphs(job.note, "red")
        has_failed = summary is not None and summary.state == JobState.FAILED
        if has_failed:
            self._add_stderr(lines, Subject(task.cycle, task.task, submit), "job.err")
        if not subject.submit:
            self._add_why(lines, subject, row, with_stderr=not has_failed)
            self._add_times(lines, subject, row)
        if job:
            lines += [line(), look.heading(f"Job {submit:02d}"), *_facts(job)]
        if others := [each for each in reversed(jobs) if each is not job][:_MOST_JOBS]:
            lines += [line(), look.heading("Other jobs")]
            lines += [look.job_line(_submit_of(each), each) for each in others]
        return lines

    def _add_why(
        self, lines: list[Line], subject: Subject, task: Row | None, with_stderr: bool = True
    ) -> None:
        status = self._view.status
        # A question that is stuck at a frozen scheduler is dropped once that shows.
        about, stamp = (subject, status.is_connected), (task, status.state, status.version)
        answer = self._why.get(about, partial(self._view.why, subject), stamp)
        self._add_gap(lines)
        lines.append(look.heading("Why"))
        if answer is None:
            lines += paragraphs(self._why.error or "…", look.FAINT)
            return
        if subject.task and task is None:
            lines.append(line(answer.summary))
        for reason in answer.reasons:
            depth = min(reason.depth, _DEEPEST)
            indent = "  " * depth + ("└ " if depth else "· ")
            first, *rest = reason.message.split("\n")
            lines.append(labelled((indent, look.FAINT), (first, "red" if reason.job else "")))
            lines += [labelled(" " * (len(indent) + 2), (each, look.FAINT)) for each in rest]
        failed = [reason.job for reason in answer.reasons if reason.job]
        if failed and with_stderr:
            cycle, name, submit = failed[-1].split("/")
            self._add_stderr(lines, Subject(cycle, name, int(submit)), f"job.err of {failed[-1]}")
        if answer.attention:
            self._add_gap(lines)
            lines.append(look.heading("Needs attention"))
            lines += [line(look.concern(each)) for each in answer.attention]
        if answer.advice:
            self._add_gap(lines)
        for advice in answer.advice:
            lines += [
                look.remark(f"To {advice.purpose}:"),
                labelled("  ", (advice.command, "cyan")),
            ]

    def _add_times(self, lines: list[Line], subject: Subject, task: Row | None) -> None:
        stamp = (task and task.state, self._view.status.state)
        if facts := self._times.get(subject, partial(self._view.time_facts, subject), stamp):
            self._add_gap(lines)
            lines.append(look.heading("Times"))
            for label, text in facts.items():
                lines.append(look.fact(label, text, "red" if text.endswith(" late") else ""))

    def _add_stderr(self, lines: list[Line], job: Subject, title: str) -> None:
        found = self._stderr.get(job, partial(self._view.stderr, job, last=_STDERR_LINES))
        self._add_gap(lines)
        if not found:
            state = self._stderr.error or ("…" if found is None else "is empty")
            lines.append(line((title, "bold"), (f"  {state}", look.FAINT)))
            return
        lines.append(look.heading(title))
        width, height = self._size
        room = height - sum(len(wrap(each, width)) for each in lines)
        # A tall pane keeps half of itself for what follows.
        room = max(min(room, max(height // 2 - 2, 2 * _LEAST_STDERR_ROWS)), _LEAST_STDERR_ROWS)
        rows: list[Line] = []
        for text in reversed(found):
            more = wrap(line(text[:_LONGEST_LINE]), width - 2)
            if rows and len(rows) + len(more) > room:
                break
            rows[:0] = [line(("│ ", "red"), row) for row in more]
        lines += rows

    def _add_gap(self, lines: list[Line]) -> None:
        if lines and self._size.height > _STDERR_LINES:
            lines.append(line())


def _submit_of(job: Job) -> int:
    return int(job.id.rpartition("/")[2])


def _progress(group: Row, cycles: int) -> list[Line]:
    done = group.counts.get(RowState.SUCCEEDED, 0)
    size = sum(count for state, count in group.counts.items() if state is not RowState.HELD)
    text = f" {done:,} of {size:,} succeeded"
    if not group.subject.cycle:
        text += f" in {look.counted(cycles, 'cycle')}"
    return [line(look.bar(done, size, 16, "green"), text)] if size else []


def _headline(task: Row, job: JobSummary | Job | None) -> Text:
    word, (sign, style) = look.shown_state(task)
    made = line((f"{sign} {word}", style), look.flags(task))
    if task.flows != (1,) and task.state is not RowState.REMOVED:
        made += look.remark(f"  flow {','.join(map(str, task.flows)) or 'none'}")
    return line(made, f"  job {task.submit:02d}  ", look.outcome(job)) if job else made


def _facts(job: Job) -> list[Line]:
    runner = " ".join(filter(None, (job.runner, job.runner_id)))
    place = ", ".join(dict.fromkeys(filter(None, (job.platform, job.host, runner))))
    moments = {"submitted": job.submitted_at, "started": job.started_at, "ended": job.finished_at}
    facts = {
        "where": place,
        **{name: look.clock(moment) for name, moment in moments.items() if moment},
        "try": job.try_number if job.try_number > 1 else None,
        "mode": job.mode if job.mode != RunMode.LIVE else None,
        "resources": resources_text(job),
        "request": job.request,
    }
    return [look.fact(name, str(value)) for name, value in facts.items() if value]
