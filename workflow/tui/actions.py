"""The keys that change tasks. An action that asks first returns its dialog."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial

from workflow.base.states import ACTIVE_STATES
from workflow.client import LiveView, Result, RowState, Subject
from workflow.tui import look
from workflow.tui.dialogs import Choice, Dialog
from workflow.tui.reports import Reports
from workflow.tui.text import Line, line
from workflow.tui.widgets import Prompt, Question

Command = Callable[..., Awaitable[Result]]

_MOST_LISTED = 8


@dataclass
class Targets:
    subjects: Sequence[Subject]
    # As in "3 marked".
    label: str
    on_sent: Callable[[], object] = lambda: None


def name_of(view: LiveView, subject: Subject) -> str:
    if not subject.cycle:
        return view.run.id
    return f"{subject.id}/{subject.submit:02d}" if subject.submit else subject.id


@dataclass
class TaskActions:
    """On what was selected when the key was pressed, however the tree moves after that."""

    view: LiveView
    reports: Reports
    prompt: Prompt
    targets: Targets

    def poll(self) -> None:
        self._send("poll", self.view.run.poll)

    def kill(self) -> Dialog:
        note = "It has no active job, as far as this screen knows."
        if active := self._count(*map(RowState, ACTIVE_STATES)):
            jobs = look.counted(active, "active job")
            note = f"{jobs} will be killed. A task that is due a retry is then held."
        return self._confirm("kill", note, self.view.run.kill)

    def trigger(self) -> Dialog | None:
        first, *others = self.targets.subjects
        if others or not first.task:
            note = "Every task in it will run, in the graph's order, even if it has run before."
            return self._confirm("trigger", note, self.view.run.trigger)
        self._send("trigger", self.view.run.trigger)
        return None

    def hold(self) -> None:
        """Or release, if all of it is held."""
        in_pool = sum(row.in_pool for row in map(self.view.row, self.targets.subjects) if row)
        if not in_pool:
            self._send("hold or release", self._toggle_future_hold)
        elif self._count(RowState.HELD) == in_pool:
            self.release()
        else:
            self._send("hold", self.view.run.hold)

    def release(self) -> None:
        self._send("release", self.view.run.release)

    def remove(self) -> Dialog:
        note = "It leaves the pool and its flows' history, and any active job is killed."
        return self._confirm("remove", note, self.view.run.remove)

    def set(self) -> Dialog:
        required = partial(self._set, "required outputs")
        failed = partial(self._set, "failed", outputs="failed")
        satisfied = partial(self._set, "all prerequisites", prerequisites="all")
        outputs = partial(self._ask, "outputs", "succeeded, expired, or a custom output's name")
        prerequisites = partial(self._ask, "prerequisites", "1/model:succeeded, or xtrigger/LABEL")
        choices = [
            Choice("y", "complete its required outputs", required, "complete"),
            Choice("f", "mark it failed", failed, "failed"),
            Choice("o", "complete outputs that you name", outputs, "outputs"),
            Choice("a", "satisfy all prerequisites", satisfied),
            Choice("p", "satisfy prerequisites that you name", prerequisites),
        ]
        return Dialog(f"Set {self.targets.label}", self._listing(), choices)

    def _count(self, *states: RowState) -> int:
        rows = filter(None, map(self.view.row, self.targets.subjects))
        return sum(row.counts.get(state, 0) for row in rows for state in states)

    async def _toggle_future_hold(self, *tasks: str) -> Result:
        # No row says that a task outside the pool is held.
        result = await self.view.run.hold(*tasks)
        was_held = result.unchanged and not result.changed
        return await self.view.run.release(*tasks) if was_held else result

    def _set(self, what: str, outputs: str = "", prerequisites: str = "") -> None:
        command = partial(
            self.view.run.set, outputs=_words(outputs), prerequisites=_words(prerequisites)
        )
        self._send(f"set {what} of", command)

    def _ask(self, what: str, examples: str) -> None:
        def enter(text: str) -> None:
            # To `set`, no name at all means the required outputs.
            if _words(text):
                self._set(text, **{what: text})

        self.prompt.ask(Question(f"{what}:", f"as in: {examples}", enter))

    def _confirm(self, verb: str, note: str, command: Command) -> Dialog:
        yes = Choice("y", verb, partial(self._send, verb, command), verb)
        title = f"{verb.title()} {self.targets.label}?"
        return Dialog(title, [*self._listing(), line(), line(note)], [yes])

    def _listing(self) -> list[Line]:
        lines: list[Line] = []
        for subject in self.targets.subjects[:_MOST_LISTED]:
            name, row = look.heading(f"{name_of(self.view, subject)}  "), self.view.row(subject)
            if row and row.state:
                name += line(look.signed(row.state))
            elif row:
                name += look.tally(look.STATES, row.counts, words=True)
            lines.append(name)
        if (more := len(self.targets.subjects) - len(lines)) > 0:
            lines.append(look.remark(f"and {more:,} more"))
        return lines

    def _send(self, verb: str, command: Command) -> None:
        ids = (subject.id for subject in self.targets.subjects)
        self.reports.perform(f"{verb} {self.targets.label}", partial(command, *ids))
        self.targets.on_sent()


def _words(text: str) -> list[str]:
    return text.replace(",", " ").split()
