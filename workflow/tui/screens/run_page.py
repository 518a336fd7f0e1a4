"""What the pages of one run share: its header, the actions, and the keys to its other pages."""

from __future__ import annotations

from collections.abc import Callable
from itertools import groupby

from rich.text import Text

from workflow.base.states import RunState
from workflow.client import LiveView, RowState, Subject
from workflow.tui import look
from workflow.tui.actions import Targets, TaskActions, name_of
from workflow.tui.dialogs import Dialog
from workflow.tui.keys import KeyGroup
from workflow.tui.reports import Verdict
from workflow.tui.run_dialogs import ReloadDialog, start_dialog, stop_dialog
from workflow.tui.screens.page import Page, Session
from workflow.tui.text import fit, line

# The header's rows for what needs attention, on a screen of at least this many.
_ATTENTION_ROWS, _LEAST_ROWS = 3, 20
_KEYS = [
    KeyGroup.SELECTION.key("p", "tasks('poll')", "poll", "poll"),
    KeyGroup.SELECTION.key("K", "tasks('kill')", "kill", "kill"),
    KeyGroup.SELECTION.key("t", "tasks('trigger')", "trigger", "trigger"),
    KeyGroup.SELECTION.key("h", "tasks('hold')", "hold, or release", "hold"),
    KeyGroup.SELECTION.key("H", "tasks('release')", "release whatever is held"),
    KeyGroup.SELECTION.key("s", "tasks('set')", "set, as with `weir set`", "set"),
    KeyGroup.SELECTION.key("x", "tasks('remove')", "remove", "remove"),
    KeyGroup.SELECTION.key("l", "app.show('logs')", "logs", "logs"),
    KeyGroup.SELECTION.key("w", "app.show('why')", "why, in full", "why"),
    KeyGroup.SELECTION.key("e", "app.show('events')", "events", "events"),
    KeyGroup.SELECTION.key("n", "app.neighbours", "neighbours in the graph", "neighbours"),
    KeyGroup.RUN.key("R", "reload", "reload from the source", "reload"),
    KeyGroup.RUN.key("P", "resume", "pause, or resume", "resume"),
    KeyGroup.RUN.key("P", "pause", "pause, or resume", "pause"),
    KeyGroup.RUN.key("S", "start", "stop, or restart", "start"),
    KeyGroup.RUN.key("S", "stop", "stop, or restart", "stop"),
    KeyGroup.RUN.key("L", "app.show('logs', True)", "the scheduler's log"),
    KeyGroup.RUN.key("W", "app.show('why', True)", "what it waits for"),
    KeyGroup.RUN.key("E", "app.show('events', True)", "all events"),
    KeyGroup.RUN.key("r", "app.resources", "resources", "resources"),
]


class RunPage(Page):
    BINDINGS = _KEYS

    def __init__(self, session: Session, view: LiveView, subject: Subject) -> None:
        super().__init__(session)
        self.view = view
        self._subject = subject

    @property
    def subject(self) -> Subject:
        """What the page is about, or what is selected in it."""
        return self._subject

    def targets(self) -> Targets:
        task = self.subject.without_job
        return Targets([task], name_of(self.view, task))

    def on_mount(self) -> None:
        self.run_worker(self._draw_changes())

    def header(self, width: int) -> list[Text]:
        status, run_id = self.view.status, self.view.run.id
        words, style = look.condition(status.state)
        badge = line((f" {words} ", f"bold reverse {style}"))
        if len(run_id) + 2 + badge.cell_len >= width:
            run_id = f"…{run_id[badge.cell_len + 4 - width :]}"
        version = f" version {status.version}" * (status.version > 1)
        left = line((f" {run_id} ", "bold"), badge, (version, look.FAINT))
        counts = row.counts if (row := self.view.row()) else {}
        for right in (look.tally(look.STATES, counts, words) for words in (True, False)):
            if left.cell_len + right.cell_len < width:
                left = fit(left, width - right.cell_len) + right
                break
        notes = [status.note] if status.note else []
        if status.state is RunState.DISCONNECTED and status.as_of:
            notes.append(f"showing it as at {look.clock(status.as_of)}")
        if status.can_start:
            notes.append("S restarts it" if status.seq else "S starts it")
        lines = [left, line(" ", (" · ".join(notes), style))] if notes else [left]
        return lines + self._attention()

    def _attention(self) -> list[Text]:
        """In the header, since what it names may be far off the screen."""
        status, room = self.view.status, _ATTENTION_ROWS if self.size.height >= _LEAST_ROWS else 1
        by_kind = groupby(status.attention, key=lambda each: each.kind)
        shown = [(kind, look.concern(next(found))) for kind, found in by_kind]
        # The note of a stalled run has named them.
        if self.view.failed and status.state is not RunState.STALLED:
            names = ", ".join(task.id for task in self.view.failed)
            sign, style = look.STATES[RowState.FAILED]
            shown.insert(0, (RowState.FAILED, (f"{sign} failed: {names}", style)))
        lines = [line(" ", part) for _, part in shown]
        if len(lines) > room:
            kinds = ", ".join(kind for kind, _ in shown[room - 1 :])
            lines[room - 1 :] = [line(" ", (f"! {kinds} · W says more", "yellow"))]
        return lines

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        status = self.view.status
        is_offered = {"resume": status.state is RunState.PAUSED, "start": status.can_start}
        return is_offered.get(action, True) and super().check_action(action, parameters)

    async def action_tasks(self, verb: str) -> None:
        """`verb` names a method of TaskActions."""
        reports, targets = self.session.reports, self.targets()
        if not targets.subjects:
            reports.tell("nothing done", Verdict.UNCHANGED, "no task is selected")
            return
        act: Callable[[TaskActions], Dialog | None] = getattr(TaskActions, verb)
        if dialog := act(TaskActions(self.view, reports, self.prompt, targets)):
            await self.app.push_screen(dialog)

    async def action_reload(self) -> None:
        await self.app.push_screen(ReloadDialog(self.view, self.session.reports))

    async def action_pause(self) -> None:
        if self.view.status.can_start:
            await self.action_start()
        else:
            self.session.reports.perform("pause", self.view.run.pause)

    def action_resume(self) -> None:
        self.session.reports.perform("resume", self.view.run.resume)

    async def action_start(self) -> None:
        await self.app.push_screen(start_dialog(self.view, self.session.reports))

    async def action_stop(self) -> None:
        await self.app.push_screen(stop_dialog(self.view, self.session.reports))

    async def _draw_changes(self) -> None:
        async for _ in self.view.changes():
            self.on_redraw()
