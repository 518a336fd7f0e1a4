"""A job's log files or, for anything but a task, the scheduler's log."""

from __future__ import annotations

from dataclasses import replace

from rich.text import Text

from workflow.base.errors import WeirError
from workflow.client import LiveView, RowState, Subject
from workflow.tui import look
from workflow.tui.actions import name_of
from workflow.tui.keys import KeyGroup
from workflow.tui.screens.page import Session
from workflow.tui.screens.stream import MOST_LINES, StreamPage
from workflow.tui.text import line

_FILES = ("job.out", "job.err", "job.status", "job", "job-activity.log")
# Longer lines are split, so that no file can take much memory or time to draw.
_LONGEST_LINE = 1000


class LogPage(StreamPage):
    """It moves on to a task's next job by itself, unless the user has chosen one."""

    BINDINGS = [
        KeyGroup.LOGS.key("tab,right", "other_file(1)", "next file", "file"),
        KeyGroup.LOGS.key("left,shift+tab", "other_file(-1)", "previous file"),
        KeyGroup.LOGS.key("[", "other_job(-1)", "earlier job", "earlier job"),
        KeyGroup.LOGS.key("]", "other_job(1)", "later job", "later"),
    ]

    def __init__(self, session: Session, view: LiveView, subject: Subject) -> None:
        super().__init__(session, view, subject)
        row = view.row(subject.without_job)
        self._file = "job.err" if row and row.state is RowState.FAILED else "job.out"
        self._chosen_submit = subject.submit
        self._source: object = None

    def caption(self) -> Text:
        if not self.subject.task:
            return look.heading("The scheduler's log") + self.following_caption()
        names = _FILES if self.size.width >= 100 else [self._file]
        tabs = [(f" {name} ", "reverse" if name == self._file else look.FAINT) for name in names]
        return line((f"{name_of(self.view, self._job)}  ", "bold"), *tabs, self.following_caption())

    def draw_body(self) -> None:
        row = self.view.row(self.subject.without_job)
        # Until a job is submitted, nobody knows which host has its files.
        source = self._job, self._file, bool(row and row.state is RowState.PREPARING)
        if source != self._source:
            self._source = source
            self.start_reading()
        super().draw_body()

    async def read(self) -> None:
        if (row := self.view.row(self.subject)) and row.subject.task and not row.submit:
            raise WeirError(f"{self.subject.id} has had no job yet; w says why.")
        unfinished = ""
        async for text in self.view.log(self._job, self._file, last=MOST_LINES):
            if unfinished:
                self.remove_last()
            *ended, rest = (unfinished + text).split("\n")
            lines = [part for each in ended for part in _parts(each.removesuffix("\r"))]
            *full, unfinished = _parts(rest)
            lines += [*full, unfinished] if unfinished else full
            await self.add(map(line, lines[-MOST_LINES:]), "Nothing has been written to it.")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        is_offered = bool(self.subject.task) or action not in ("other_file", "other_job")
        return is_offered and super().check_action(action, parameters)

    def action_other_file(self, step: int) -> None:
        self._file = _FILES[(_FILES.index(self._file) + step) % len(_FILES)]

    def action_other_job(self, step: int) -> None:
        submit = max((self._job.submit or 1) + step, 1)
        self._chosen_submit = submit if submit < self._latest_submit else None

    @property
    def _latest_submit(self) -> int:
        row = self.view.row(self.subject.without_job)
        return row.submit if row else 0

    @property
    def _job(self) -> Subject:
        return replace(self.subject, submit=self._chosen_submit or self._latest_submit or None)


def _parts(text: str) -> list[str]:
    return [text[at : at + _LONGEST_LINE] for at in range(0, len(text) or 1, _LONGEST_LINE)]
