"""A job's log files or, for anything but a task, the scheduler's log."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from workflow.base.errors import WeirError
from workflow.rundir.logs import follow
from workflow.rundir.paths import RunDir
from workflow.tui import look
from workflow.tui.board import Subject
from workflow.tui.keys import Key, Keys
from workflow.tui.pages.page import Size
from workflow.tui.pages.stream import MOST_LINES, StreamPage
from workflow.tui.scrolling import Frame
from workflow.tui.tail import Tail
from workflow.tui.text import Line
from workflow.tui.watched import Watched

_FILES = ("job.out", "job.err", "job.status", "job", "job-activity.log")


class LogPage(StreamPage):
    """It moves on to a task's next job by itself, unless the user has chosen one."""

    def __init__(self, watched: Watched, subject: Subject) -> None:
        super().__init__(watched, subject)
        task = watched.task(subject)
        self._file = "job.err" if task and task.status == "failed" else "job.out"
        self._chosen_submit = subject.submit
        self._tail: Tail | None = None
        self._source: object = None
        self._has_open_line = False

    def title(self) -> Line:
        if self.subject.kind != "task":
            return [("The scheduler's log", "bold"), *self.status()]
        job = f"{self.subject.id}/{self._submit:02d}" if self._submit else self.subject.id
        tabs = [(f" {name} ", "reverse" if name == self._file else look.FAINT) for name in _FILES]
        if self.desk.width < 100:
            tabs = [tabs[_FILES.index(self._file)]]
        return [(f"{job}  ", "bold"), *tabs, *self.status()]

    def draw(self, size: Size) -> Frame:
        task = self.watched.task(self.subject)
        # Until a job is submitted, nobody knows which host has its files.
        source = self._submit, self._file, bool(task and task.status == "preparing")
        if source != self._source:
            self._source = source
            self.close()
            self._begin("Reading…")
            chunks = partial(_chunks, self.watched.run, self.subject, self._submit, self._file)
            self._tail = Tail(self.desk.post, chunks, self._take, self._begin)
        return super().draw(size)

    def keys(self) -> Keys:
        if self.subject.kind != "task":
            return super().keys()
        own = [
            Key("tab right", "next file", partial(self._turn, 1), "file", 0),
            Key("left shift+tab", "previous file", partial(self._turn, -1)),
            Key("[", "earlier job", partial(self._step, -1), "earlier job", 2),
            Key("]", "later job", partial(self._step, 1), "later", 2),
        ]
        return {"Logs": own, **super().keys()}

    def close(self) -> None:
        if self._tail:
            self._tail.close()

    @property
    def _latest_submit(self) -> int | None:
        task = self.watched.task(self.subject)
        return task.row.submit if task else None

    @property
    def _submit(self) -> int | None:
        return self._chosen_submit or self._latest_submit

    def _turn(self, step: int) -> None:
        self._file = _FILES[(_FILES.index(self._file) + step) % len(_FILES)]

    def _step(self, step: int) -> None:
        submit = max((self._submit or 1) + step, 1)
        self._chosen_submit = submit if submit < (self._latest_submit or 0) else None

    def _begin(self, void: str) -> None:
        self.restart(void)
        self._has_open_line = False

    def _take(self, lines: list[str], rest: str) -> None:
        self.void = "Nothing has been written to it."
        if self._has_open_line:
            self.retract()
        self._has_open_line = bool(rest)
        self.extend([(line, "")] for line in [*lines, *filter(None, [rest])][-MOST_LINES:])


def _chunks(run: RunDir, subject: Subject, submit: int | None, name: str) -> Iterator[bytes]:
    from workflow.client.job_hosts.job_logs import find_job, job_file

    if subject.kind != "task":
        return follow(run.scheduler_log, MOST_LINES)
    if (job := find_job(run, subject.cycle, subject.name, submit or None)) is None:
        raise WeirError(f"{subject.id} has had no job yet; w says why.")
    return job_file(run, job, name).follow(MOST_LINES)
